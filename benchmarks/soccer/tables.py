"""The tables and curves of docs/results/soccer.md."""

from agent_zoo.runs.grouping import group_runs
from agent_zoo.runs.report import curves, markdown_table
from benchmarks import RESULTS, factorial
from benchmarks.summaries import ranking

REWARDS = (-1, 1)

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


def _default_agent():
    (group,) = group_runs(RESULTS / "soccer" / "default" / "decouple-dual-moe")
    rows = [
        [
            run.config().seed,
            f"{run.result().mean_reward:.3f}",
            "{:.3f} to {:.3f}".format(*run.result().interval),
            f"{run.metrics()[-1].seconds:.0f}",
        ]
        for run in group.runs
    ]
    return markdown_table(["Seed", "Final reward", "95% interval over games", "Seconds"], rows)


def tables():
    yield "soccer-default-agent", _default_agent()
    yield "soccer-factorial", factorial.table("soccer/default", 3, 0.9)
    yield "soccer-factorial-unaided", factorial.table("soccer/unaided", 3, 0.9)
    for sweep in (RESULTS / "soccer").iterdir():
        alike = sweep.name != "default" and not sweep.name.endswith("9x6")
        yield (
            f"soccer-{sweep.name}",
            ranking(f"soccer/{sweep.name}", 3, REWARDS, PUBLISHED if alike else None),
        )


def figures():
    yield "soccer-default", curves(group_runs(RESULTS / "soccer" / "default"))
