"""The tables of docs/speed.md, from benchmarks/results/speed."""

import json
from collections import defaultdict
from functools import partial

from agent_zoo.runs.report import markdown_table
from benchmarks import RESULTS
from benchmarks.speed import contest_tables


def _ratios(rows, digits=1):
    cells = [
        [
            r["case"],
            f"{r['ours']:,}",
            r["peer"],
            f"{r['theirs']:,}",
            f"{r['ours'] / r['theirs']:.{digits}f}x",
        ]
        for r in rows
    ]
    return markdown_table(["Case", "Ours", "Beside", "Its rate", "Ratio"], cells)


def _startup(rows):
    cells = [[row["game"], f"{row['warm']:.1f} s", f"{row['cold']:.1f} s"] for row in rows]
    return markdown_table(["Game", "Warm cache", "Cold cache"], cells)


def _scaling(rows):
    cells = [
        [
            f"{row['units']} v {row['units']}",
            *(f"{row[name]:,}" for name in ("size", "rate", "observed", "record")),
            f"{4e9 / row['rate'] / row['observed']:.1f}",
        ]
        for row in rows
    ]
    header = ["Teams", "Batch", "Steps a second", "Observed bytes", "Game bytes", "ns a feature"]
    return markdown_table(header, cells)


def _rates(rows):
    cells = [[row["case"], row["game"], *(f"{rate:,}" for rate in row["rates"])] for row in rows]
    return markdown_table(["Agent", "Game", "Small", "Large"], cells)


def _interfaces(rows):
    games = list(rows[0]["rates"])
    cells = [
        [row["case"], f"{row['size']:,}"]
        + [f"{row['rates'][game] / 1000:,.1f}" if game in row["rates"] else "" for game in games]
        for row in rows
    ]
    return markdown_table(["Through", "Games", *games], cells)


def _commands(rows):
    return markdown_table(["Command", "Seconds"], [row.values() for row in rows])


def _memory(rows):
    cells = [
        [row["agent"], row["preset"], row["scenario"], f"{row['bytes'] / 1e9:.1f} GB"]
        for row in rows
    ]
    return markdown_table(["Agent", "Preset", "Scenario", "Peak memory"], cells)


def tables():
    special = {"startup": _startup, "scaling": _scaling}
    special |= {"learners": _rates, "team_memory": _memory}
    special |= {"interfaces": _interfaces, "commands": _commands}
    special |= contest_tables.RENDERERS
    special["arrays"] = partial(_ratios, digits=2)
    sections = defaultdict(list)
    for path in sorted((RESULTS / "speed").glob("*.json")):
        name = "races" if path.stem.startswith("race_") else path.stem
        sections[name] += json.loads(path.read_text())["rows"]
    for name, rows in sections.items():
        yield f"speed-{name}", special.get(name, _ratios)(rows)
