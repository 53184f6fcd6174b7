"""The tables of docs/results/battle.md."""

import pandas as pd

from benchmarks import RESULTS
from benchmarks.summaries import learners, win_matrix


def tables():
    games = pd.read_csv(RESULTS / "battle" / "scripts.csv")
    by_race = games[games.starts == "mixed"].groupby("scenario")
    matrices = (win_matrix(pairs, "left", "opponent", scenario) for scenario, pairs in by_race)
    yield "battle-scripts", "\n\n".join(matrices)
    mirrored = games[games.starts == "reflected"]
    yield "battle-mirrored", win_matrix(mirrored, "scenario", "left", "Scenario")
    scenarios = pd.read_csv(RESULTS / "battle" / "scenarios.csv")
    yield "battle-scenarios", win_matrix(scenarios, "scenario", "left", "Scenario")
    yield "battle-learners", learners("battle")
