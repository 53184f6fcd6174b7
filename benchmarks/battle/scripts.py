"""Plays the battle's scripts against each other: `python -m benchmarks.battle.scripts`."""

from itertools import product

import pandas as pd

from benchmarks import RESULTS
from benchmarks.matches import match
from opponent_envs.battle.game import Battle
from opponent_envs.battle.units import RACES

GAME, GAMES = "opponent_envs/Battle-v0", 4000

if __name__ == "__main__":
    pairs = pd.DataFrame(
        match(GAME, left, GAMES, opponent=right, scenario=f"{race}_5_vs_5", starts=starts)
        for starts, race in product(("mixed", "reflected"), RACES)
        for left, right in product((*Battle.scripts, "random"), Battle.scripts)
        if starts == "mixed" or left == right
    )
    scenarios = pd.DataFrame(
        match(GAME, left, GAMES // 4, opponent="attack_closest", scenario=scenario)
        for scenario, left in product(Battle.scenarios, Battle.scripts)
    )
    for name, table in (("scripts", pairs), ("scenarios", scenarios)):
        table.round(4).to_csv(RESULTS / "battle" / f"{name}.csv", index=False)
