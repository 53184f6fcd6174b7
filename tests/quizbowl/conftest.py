import pytest

from tests.quizbowl import invented


@pytest.fixture(scope="session")
def prepared(tmp_path_factory):
    """A corpus prepared through the command line, with that command's output."""
    from typer.testing import CliRunner

    from agent_zoo.cli.quizbowl import app

    folder = tmp_path_factory.mktemp("prepared")
    rows = [*invented.questions(), {"text": "A lone question.", "answer": "Rare"}, {"text": "?"}]
    questions = invented.write_lines(folder / "questions.jsonl", rows)
    buzzes = folder / "buzzes.csv"
    lines = [f"q{number},ann,{2 + number // 20},{number // 20 % 2}" for number in range(0, 120, 20)]
    buzzes.write_text("\n".join(["question,user,position,correct", "lost,ann,9,0", *lines]))
    out = folder / "corpus"
    arguments = ["prepare", "--questions", questions, "--buzzes", buzzes, "--out", out]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return out, result.output
