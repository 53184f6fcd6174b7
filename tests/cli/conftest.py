import pytest

from agent_zoo.cli.main import main


@pytest.fixture
def cli(capsys):
    """Run a command and return what it printed; with `fails`, its one-line error."""

    def run(*words, fails=False):
        with pytest.raises(SystemExit) as stopped:
            main([str(word) for word in words])
        printed = capsys.readouterr().out
        if not fails:
            assert stopped.value.code == 0
            return printed
        assert stopped.value.code.startswith("error: ") and "\n" not in stopped.value.code
        return stopped.value.code

    return run


@pytest.fixture(scope="session")
def tiny():
    settings = ["epochs=4", "test_games=20", "final_games=50", "learning_starts=500"]
    return ["--steps", "4096", "--width", "9", "--height=6", *(f"--set={s}" for s in settings)]
