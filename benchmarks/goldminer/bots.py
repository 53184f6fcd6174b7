"""Plays Gold Miner's scripts against each other: `python -m benchmarks.goldminer.bots`."""

from itertools import product

import pandas as pd

from benchmarks import RESULTS
from benchmarks.matches import match

GAME, GAMES = "opponent_envs/GoldMiner-v0", 10_000
TEAMS = ("random", "easy", "medium", "hard")

if __name__ == "__main__":
    rows = (match(GAME, left, GAMES, opponent=right) for left, right in product(TEAMS, TEAMS))
    pd.DataFrame(rows).round(4).to_csv(RESULTS / "goldminer" / "bots.csv", index=False)
