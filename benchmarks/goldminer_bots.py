"""Plays Gold Miner's scripts against each other: `python benchmarks/goldminer_bots.py`."""

from dataclasses import asdict
from itertools import product
from pathlib import Path

import pandas as pd

import agent_zoo

GAME, GAMES = "opponent_envs/GoldMiner-v0", 10_000
TEAMS = ("random", "easy", "medium", "hard")
OUT = Path(__file__).parent / "results" / "goldminer" / "bots.csv"


def main() -> None:
    rows = []
    for left, right in product(TEAMS, TEAMS):
        score = asdict(agent_zoo.evaluate(left, GAME, GAMES, seed=0, opponent=right))
        low, high = score.pop("interval")
        rows.append({"left": left, "right": right, **score, "reward_margin": (high - low) / 2})
    table = pd.DataFrame(rows).round(4)
    table.to_csv(OUT, index=False)
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
