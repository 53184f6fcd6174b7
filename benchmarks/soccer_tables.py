"""Soccer's tables and curves, from the runs in benchmarks/results/soccer."""

from pathlib import Path

from agent_zoo.evaluation.report import curves, group_runs, markdown_table, with_margin

ROOT = Path(__file__).parents[1]
# Tables 1 and 2 of Liu et al. (2023): the best epoch, and the mean of the last ten.
PUBLISHED = {
    "dqn": (0.6658, 0.5479),
    "dron-fc2": (0.6826, 0.6439),
    "dual-fc2": (0.7154, 0.6723),
    "decouple-fc2": (0.7242, 0.6472),
    "decouple-dual-fc2": (0.7116, 0.6590),
    "dron-moe": (0.6764, 0.6286),
    "dual-moe": (0.7022, 0.6206),
    "decouple-moe": (0.7056, 0.6758),
    "decouple-dual-moe": (0.7220, 0.6949),
}


def _table(groups):
    header = ["Agent", "Liu: best", "Liu: last 10", "Best epoch", "Last 10", "Final", "Weights"]
    rows = [
        [
            group.label,
            *(f"{value:.3f}" for value in PUBLISHED.get(group.label, ())),
            *([] if group.label in PUBLISHED else ["", ""]),
            *map(with_margin, (group.best_epoch(), group.last_epochs(), group.final())),
            f"{group.final('parameters')[0]:,}",
        ]
        for group in sorted(groups, key=lambda group: -group.last_epochs().mean())
    ]
    steps = [steps for group in groups for steps in group.column("steps")[:, -1]]
    seeds = sorted({run.config().seed for group in groups for run in group.runs})
    return (
        f"{markdown_table(header, rows)}\n\n"
        f"Seeds {', '.join(map(str, seeds))}; {sum(steps) / len(steps) / 1e6:.1f} million steps a "
        f"run on average; one update for every {groups[0].config.update_interval} steps."
    )


def tables():
    for preset in ("default", "paper-rmsprop", "paper"):
        groups = group_runs(ROOT / "benchmarks" / "results" / "soccer" / preset)
        if preset != "paper":
            curves(groups).savefig(ROOT / "docs" / "images" / f"soccer-{preset}.png")
        yield f"soccer-{preset}", _table(groups)
