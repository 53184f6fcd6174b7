"""Rewrites each `<!-- table: NAME -->` block of the docs, and each plot, from the raw results."""

import re
from pathlib import Path

from benchmarks import layouts, leagues, shipped
from benchmarks.battle import tables as battle
from benchmarks.classic import tables as classic
from benchmarks.football import tables as football
from benchmarks.goldminer import tables as goldminer
from benchmarks.quizbowl import tables as quizbowl
from benchmarks.soccer import tables as soccer
from benchmarks.speed import tables as speed
from benchmarks.tasks import core
from benchmarks.tasks import tables as tasks
from benchmarks.teams import tables as teams

DOCS = Path(__file__).parents[1] / "docs"
BLOCK = re.compile(r"(<!-- table: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def filled_pages():
    """Return what each page's text should be."""
    games = (soccer, quizbowl, battle, goldminer, football, classic)
    sources = (*games, teams, tasks, core, speed, leagues, layouts, shipped)
    tables = {name: table for source in sources for name, table in source.tables()}
    return {
        page: BLOCK.sub(lambda m: f"{m[1]}{tables[m[2]]}\n{m[3]}", page.read_text(encoding="utf-8"))
        for page in DOCS.rglob("*.md")
    }


if __name__ == "__main__":
    for page, text in filled_pages().items():
        page.write_text(text, encoding="utf-8")
    for source in (soccer, quizbowl, classic, teams, tasks):
        for name, figure in source.figures():
            figure.savefig(DOCS / "images" / f"{name}.png")
