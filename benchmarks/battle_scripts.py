"""Plays the battle's scripts against each other: `python benchmarks/battle_scripts.py`."""

from dataclasses import asdict
from itertools import product
from pathlib import Path

import pandas as pd

import agent_zoo
from opponent_envs.battle.game import Battle
from opponent_envs.battle.units import RACES

GAME, GAMES, SEED = "opponent_envs/Battle-v0", 4000, 0
OUT = Path(__file__).parent / "results" / "battle"


def row(left: str, right: str, scenario: str, starts: str, games: int) -> dict[str, object]:
    options = {"opponent": right, "scenario": scenario, "starts": starts}
    score = asdict(agent_zoo.evaluate(left, GAME, games, SEED, **options))
    low, high = score.pop("interval")
    return {"left": left, **options, **score, "reward_margin": (high - low) / 2}


def main() -> None:
    players = (*Battle.scripts, "random")
    pairs = pd.DataFrame(
        row(left, right, f"{race}_5_vs_5", starts, GAMES)
        for starts, race in product(("mixed", "reflected"), RACES)
        for left, right in product(players, Battle.scripts)
        if starts == "mixed" or left == right
    )
    scenarios = pd.DataFrame(
        row(left, "attack_closest", scenario, "mixed", GAMES // 4)
        for scenario, left in product(Battle.scenarios, Battle.scripts)
    )
    for name, table in (("scripts", pairs), ("scenarios", scenarios)):
        table.round(4).to_csv(OUT / f"{name}.csv", index=False)
        print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    main()
