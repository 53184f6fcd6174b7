"""The tables and curves of docs/results/teams.md, from results/teams and results/fidelity."""

from functools import cache

import numpy as np
import pandas as pd

from agent_zoo.runs.grouping import group_runs
from agent_zoo.runs.over_seeds import with_margin
from agent_zoo.runs.report import curves, markdown_table
from benchmarks import RESULTS
from benchmarks.soccer.tables import REWARDS
from benchmarks.summaries import PERCENT, budget, final_scores

# The win rates of Bui, Mai and Nguyen (2024), on the real games.
COLUMNS = ("mappo", "ippo", "qmix", "qplex", "sup-mappo", "imax-gail", "imax-inq")
PUBLISHED = {
    "protoss_5_vs_5": (58.0, 54.6, 70.2, 53.3, 71.8, 68.1, 78.7),
    "protoss_10_vs_10": (58.3, 58.0, 69.0, 53.7, 67.3, 59.6, 79.8),
    "protoss_10_vs_11": (18.2, 20.3, 42.5, 22.8, 36.7, 21.3, 48.7),
    "protoss_20_vs_20": (38.1, 44.5, 69.7, 27.2, 71.1, 76.3, 80.6),
    "protoss_20_vs_23": (5.1, 4.1, 16.5, 4.8, 21.9, 11.8, 24.2),
    "terran_5_vs_5": (52.0, 56.2, 58.4, 70.0, 55.8, 53.3, 69.9),
    "terran_10_vs_10": (58.1, 57.3, 65.8, 66.1, 54.1, 58.4, 72.2),
    "terran_10_vs_11": (28.6, 31.0, 39.4, 41.4, 26.9, 28.4, 53.9),
    "terran_20_vs_20": (52.8, 49.6, 57.6, 23.9, 38.6, 35.9, 65.4),
    "terran_20_vs_23": (11.2, 10.0, 10.0, 7.0, 11.2, 4.7, 17.7),
    "zerg_5_vs_5": (41.0, 37.2, 37.2, 47.8, 52.5, 48.6, 55.0),
    "zerg_10_vs_10": (39.1, 49.4, 40.8, 41.6, 57.4, 50.6, 57.6),
    "zerg_10_vs_11": (31.2, 26.0, 28.0, 31.1, 38.1, 34.8, 41.5),
    "zerg_20_vs_20": (31.9, 31.2, 30.4, 15.8, 44.3, 26.7, 43.3),
    "zerg_20_vs_23": (15.8, 8.3, 10.1, 6.7, 13.6, 8.2, 21.3),
    "goldminer_easy": (48.9, 49.3, 57.2, 59.8, 47.1, 54.5, 61.8),
    "goldminer_medium": (40.6, 39.5, 47.3, 50.4, 39.4, 39.3, 55.0),
    "goldminer_hard": (31.2, 31.2, 41.7, 43.5, 31.3, 29.7, 49.8),
    "3_vs_1_with_keeper": (88.0, 82.7, 8.1, 90.2, 96.1, 96.4, 98.1),
    "counterattack_easy": (87.8, 84.1, 16.0, 94.9, 89.7, 64.1, 95.0),
    "counterattack_hard": (77.4, 70.9, 3.2, 95.1, 10.7, 15.2, 97.3),
}
AGENTS = (*COLUMNS, "imax-untrained")
# SMACv2's own MAPPO runs, at 2, 5 and 10 million steps.
REAL_MAPPO = {"protoss": (34, 49, 57), "terran": (38, 48, 51), "zerg": (27, 37, 45)}


@cache
def _sweeps():
    """Return each task's groups of runs by agent, in the published order."""
    folders = (RESULTS / "teams" / task for task in (*PUBLISHED, "partialsoccer"))
    return {f.name: {g.config.agent: g for g in group_runs(f)} for f in folders if f.exists()}


def _wins(group):
    return 100 * group.final("win_rate")


def _matrices():
    sweeps = {task: groups for task, groups in _sweeps().items() if task in PUBLISHED}
    rows = [
        [
            task,
            "/".join(sorted({f"{group.config.steps / 1e6:g}M" for group in groups.values()})),
            *(
                with_margin(_wins(groups[agent]), 1, PERCENT) if agent in groups else ""
                for agent in AGENTS
            ),
        ]
        for task, groups in sweeps.items()
    ]
    yield "teams", markdown_table(["Task", "Steps", *AGENTS], rows)
    yield (
        "teams-published",
        markdown_table(["Task", *COLUMNS], ([t, *PUBLISHED[t]] for t in sweeps)),
    )


def _relative_error(groups):
    ratios = [
        each["imitator/error"] / each["imitator/error_if_nothing_moves"]
        for group in groups
        for each in group.final("diagnostics")
        if each
    ]
    return f"{np.mean(ratios):.2f}" if ratios else ""


def _beside_mappo():
    full = [groups for groups in _sweeps().values() if set(AGENTS) <= groups.keys()]
    battles = [groups for groups in full if "Battle" in groups["mappo"].config.game]
    mines = [groups for groups in full if "GoldMiner" in groups["mappo"].config.game]

    def row(agent):
        gains = np.concatenate([_wins(each[agent]) - _wins(each["mappo"]) for each in battles])
        gold = np.concatenate([each[agent].final() for each in mines])
        errors = (_relative_error(each[agent] for each in some) for some in (battles, mines))
        seconds = np.mean([each[agent].column("cpu_seconds")[:, -1] for each in battles])
        gain = "" if agent == "mappo" else with_margin(gains, 1)
        return [agent, gain, with_margin(gold, 2), *errors, f"{seconds:.0f}"]

    header = ["Agent", "Battles: points over mappo", "Gold Miner: reward"]
    header += ["Forecast error: battles", "Forecast error: Gold Miner", "CPU s a battle run"]
    return markdown_table(header, map(row, AGENTS))


def _fidelity_rows(race):
    yield [f"{race}_5_vs_5", "SMACv2", *REAL_MAPPO[race], ""]
    for version in ("v1", "v0"):
        (group,) = group_runs(RESULTS / "fidelity" / f"battle-{version}" / f"{race}_5_vs_5")
        tests = 100 * group.column("win_rate").mean(0)  # One every half a million steps.
        ours = tests[2:5].mean(), tests[8:11].mean(), _wins(group).mean()
        seeds = ", ".join(f"{each:.1f}" for each in _wins(group))
        yield ["", f"Battle-{version}", *(f"{each:.0f}" for each in ours), seeds]


def _fidelity():
    header = ["Scenario", "Game", "2M", "5M", "10M", "10M, by seed"]
    rows = (row for race in REAL_MAPPO for row in _fidelity_rows(race))
    yield "teams-fidelity", markdown_table(header, rows)
    fitted = pd.read_csv(RESULTS / "fidelity" / "candidates.csv").itertuples()
    rows = ([each.opponent, f"{100 * each.win_rate:.0f}"] for each in fitted)
    yield "teams-candidates", markdown_table(["Enemy", "Wins, %"], rows)
    probes = pd.read_csv(RESULTS / "fidelity" / "probes.csv", index_col=0)
    rows = (100 * probes).round().astype(int).itertuples()
    yield "teams-probes", markdown_table(["Played", *probes.columns], rows)


def tables():
    yield from _matrices()
    yield "teams-beside-mappo", _beside_mappo()
    links = (f"[{task}](../images/teams-{task}.png)" for task, _ in _with_curves())
    yield "teams-curves", f"Learning curves: {', '.join(links)}."
    yield from _fidelity()
    blind = pd.read_csv(RESULTS / "teams" / "blind.csv").groupby(["scenario", "steps"]).win_rate
    rows = [
        [name, f"{steps:,}", len(w), with_margin(100 * w, 1, PERCENT)] for (name, steps), w in blind
    ]
    yield "teams-blind", markdown_table(["Scenario", "Steps", "Seeds", "Wins, %"], rows)
    soccer = list(_sweeps()["partialsoccer"].values())
    yield "teams-soccer", f"{final_scores(soccer, REWARDS)}\n\n{budget(soccer[::-1])}"


def _with_curves():
    return [(task, groups) for task, groups in _sweeps().items() if len(groups["mappo"].runs) > 1]


def figures():
    for task, groups in _with_curves():
        yield f"teams-{task}", curves(list(groups.values()))
