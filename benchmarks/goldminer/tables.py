"""The tables of docs/results/goldminer.md."""

import pandas as pd

from benchmarks import RESULTS
from benchmarks.summaries import learners, win_matrix


def tables():
    games = pd.read_csv(RESULTS / "goldminer" / "bots.csv")
    yield "goldminer-bots", win_matrix(games, "left", "opponent", "Left side")
    yield "goldminer-learners", learners("goldminer")
