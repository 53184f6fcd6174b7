"""Rewrites each `<!-- table: NAME -->` block of the docs from the committed raw results."""

import re
from pathlib import Path

from benchmarks import soccer_tables
from benchmarks.speed import tables as speed_tables

DOCS = Path(__file__).parents[1] / "docs"
BLOCK = re.compile(r"(<!-- table: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
SOURCES = (soccer_tables, speed_tables)


def filled_pages():
    """Return what each page's text should be."""
    tables = {name: table for source in SOURCES for name, table in source.tables()}
    return {
        page: BLOCK.sub(lambda m: f"{m[1]}{tables[m[2]]}\n{m[3]}", page.read_text(encoding="utf-8"))
        for page in DOCS.rglob("*.md")
    }


if __name__ == "__main__":
    for page, text in filled_pages().items():
        page.write_text(text, encoding="utf-8")
