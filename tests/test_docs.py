"""The docs' examples run, their links lead somewhere, and their tables match the raw results."""

import re
from pathlib import Path

import pytest

import agent_zoo
from agent_zoo.runs.folder import RunFolder
from agent_zoo.runs.sources import locate, shipped_agents
from benchmarks.tables import filled_pages

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"```python\n(.*?)```", re.DOTALL)


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=name)
def test_examples_run(page, tmp_path, monkeypatch, request):
    code = "\n".join(EXAMPLE.findall(page.read_text()))
    monkeypatch.chdir(tmp_path)
    if '"corpus"' in code:
        Path("corpus").symlink_to(request.getfixturevalue("prepared")[0])
    exec(re.sub(r"learn\(\d+_\d{3}_\d{3}", "learn(10_000", code), {})


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_tables_are_current():
    stale = [name(page) for page, text in filled_pages().items() if text != page.read_text()]
    assert not stale, "run `make tables`"


@pytest.mark.parametrize("agent", shipped_agents())
def test_shipped_agents_score_as_recorded(agent):
    run = RunFolder(locate(agent))
    config, recorded = run.config(), run.result()
    score = agent_zoo.evaluate(f"zoo:{agent}", config.game, recorded.games, **config.test_options)
    assert recorded.interval[0] <= score.mean_reward <= recorded.interval[1]
