"""The tables and plots of docs/results/quizbowl.md."""

import json

import pandas as pd
from matplotlib.figure import Figure

from agent_zoo.runs.grouping import group_runs
from agent_zoo.runs.report import curves, markdown_table
from benchmarks import factorial
from benchmarks.quizbowl.references import OPPONENTS, OUT
from benchmarks.summaries import ranking

# Tables 3 and 4 of Liu et al. (2023): the best epoch, and the mean of the last ten.
PUBLISHED = {
    "dqn": (0.7709, -0.2171),
    "dron-fc2": (0.7918, -0.0736),
    "dual-fc2": (0.8788, 0.3426),
    "decouple-fc2": (0.8331, 0.2781),
    "decouple-dual-fc2": (0.7910, 0.4099),
    "dron-moe": (0.7819, 0.5292),
    "dual-moe": (0.8606, 0.6174),
    "decouple-moe": (0.8017, 0.5911),
    "decouple-dual-moe": (0.8307, 0.6346),
}


def _guessers():
    rows = [
        [
            name,
            *(f"{share:.1%}" for share in quality["accuracy"]),
            f"{quality['calibration_error']:.3f}" if "calibration_error" in quality else "",
        ]
        for name, quality in json.loads((OUT / "guessers.json").read_text())["guessers"].items()
    ]
    return markdown_table(["Guesser", "25%", "50%", "75%", "100%", "Calibration error"], rows)


def _references(test):
    rows = [
        [player, *(f"{row.mean_reward:.2f} ± {row.margin:.2f}" for row in each.itertuples())]
        for player, each in test.groupby("player", sort=False)
    ]
    return markdown_table(["Player", *(f"Against {name}" for name in OPPONENTS)], rows)


def _gains():
    rows = [
        [
            *(row.opponent, row.agent, row.over, f"{row.difference:+.2f}"),
            *(f"± {row.margin_over_seeds:.2f}", f"± {row.margin_over_questions:.2f}"),
        ]
        for row in pd.read_csv(OUT / "gains.csv").itertuples()
    ]
    header = ["Opponent", "Chosen agent", "Less", "Points", "Over seeds", "Over questions"]
    return markdown_table(header, rows)


def _buzz_plot():
    buzzes = pd.read_csv(OUT / "buzzes.csv")
    figure = Figure(figsize=(10, 3.4), dpi=110, layout="constrained")
    panels = figure.subplots(1, buzzes["type"].nunique(), sharey=True)
    for axes, (kind, rows) in zip(panels, buzzes.groupby("type", sort=False)):
        plans = rows.query("who == 'opponent' and agent == 'dqn'")
        axes.bar(plans.share, plans.of_games, -0.05, align="edge", color="0.85", label="its plan")
        for name, line in rows.query("who == 'agent'").groupby("agent", sort=False):
            axes.plot(line.share - 0.025, line.of_games, "--" if name == "dqn" else "-", label=name)
        axes.set(title=f"against {kind}", xlabel="share of the question heard")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize="small")
    panels[0].set_ylabel("share of games with a buzz there")
    return figure


def tables():
    yield "quizbowl-guessers", _guessers()
    test = pd.read_csv(OUT / "references.csv").query("split == 'test'")
    yield "quizbowl-references", _references(test)
    yield "quizbowl-gains", _gains()
    rows = ([name, *(f"{value:.3f}" for value in values)] for name, values in PUBLISHED.items())
    yield "quizbowl-published", markdown_table(["Agent", "Best epoch", "Last 10"], rows)
    waiting = test[test.player.str.contains("waiting")].set_index("opponent").mean_reward
    for opponent in OPPONENTS:
        sweep, goal = f"quizbowl/{opponent}", round(waiting[opponent], 2)
        yield f"quizbowl-{opponent}", ranking(sweep, 2)
        yield f"quizbowl-factorial-{opponent}", factorial.table(sweep, 2, goal)


def figures():
    yield "quizbowl-buzzes", _buzz_plot()
    for opponent in OPPONENTS:
        yield f"quizbowl-{opponent}", curves(group_runs(OUT / opponent))
