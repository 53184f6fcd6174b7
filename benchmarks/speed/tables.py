"""The tables of docs/speed.md, from benchmarks/results/speed."""

import json
from pathlib import Path

from agent_zoo.evaluation.report import markdown_table

RESULTS = Path(__file__).parents[1] / "results" / "speed"


def _ratios(rows):
    cells = [
        [
            r["case"],
            f"{r['ours']:,}",
            r["peer"],
            f"{r['theirs']:,}",
            f"{r['ours'] / r['theirs']:.1f}x",
        ]
        for r in rows
    ]
    return markdown_table(["Case", "Ours", "Beside", "Its rate", "Ratio"], cells)


def _startup(rows):
    cells = [[row["game"], f"{row['warm']:.1f} s", f"{row['cold']:.1f} s"] for row in rows]
    return markdown_table(["Game", "Warm cache", "Cold cache"], cells)


def _learning(rows):
    def cell(row, library):
        if row[library] is None:
            return f"not within {row['limit']:.0f} s"
        ratio = f" ({row[library] / row['ours']:.1f}x)" if row["ours"] and library != "ours" else ""
        return f"{row[library]:.0f} s{ratio}"

    cells = [[row["seed"], *(cell(row, name) for name in ("ours", "sb3", "sbx"))] for row in rows]
    return markdown_table(["Seed", "OpponentDQN", "SB3 DQN", "sbx DQN"], cells)


def tables():
    for path in sorted(RESULTS.glob("*.json")):
        render = {"startup": _startup, "learning": _learning}.get(path.stem, _ratios)
        yield f"speed-{path.stem}", render(json.loads(path.read_text())["rows"])
