"""Draws the games' pictures in docs/images: `python -m benchmarks.pictures`."""

import imageio.v3 as iio
import numpy as np

import agent_zoo
from agent_zoo.evaluation.scores import seated
from agent_zoo.evaluation.watch import watch
from benchmarks.football.players import Wing
from benchmarks.tables import DOCS
from opponent_envs.core.screen import frame

IMAGES = DOCS / "images"


def after(steps, player, game, seed, **options):
    batch = seated(player, f"opponent_envs/{game}-v0", 1, **options)
    batch.reset(seed)
    for _ in range(steps):
        batch.step_running()
    return frame(batch.game, batch.record(0))


if __name__ == "__main__":
    soccer = agent_zoo.load("soccer/decouple-dual-moe")
    watch(soccer, "opponent_envs/Soccer-v0", IMAGES / "soccer.gif", games=3, seed=0)
    battles = [
        after(steps, "focus_fire", "Battle", 2, scenario=f"{race}_10_vs_10")
        for race, steps in (("protoss", 12), ("terran", 9), ("zerg", 7))
    ]
    pictures = {
        "battle": np.hstack(battles),
        "goldminer": after(20, "hard", "GoldMiner", 1, opponent="medium", sight=4),
        "football": after(34, Wing(), "Football", 1, scenario="counterattack_hard"),
        "quizbowl": after(200, "zoo:quizbowl/decouple-dual-moe", "QuizBowl", 1),
    }
    for name, picture in pictures.items():
        iio.imwrite(IMAGES / f"{name}.png", picture)
