"""Draws the games' pictures in docs/images: `python -m benchmarks.pictures`."""

import imageio.v3 as iio
import numpy as np
from PIL import Image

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


def side_by_side(pictures, width=1800):
    """Scale them to one height, so that together they fill the width."""
    height = width / sum(each.shape[1] / each.shape[0] for each in pictures)
    sizes = [(int(np.ceil(p.shape[1] * height / p.shape[0])), round(height)) for p in pictures]
    scaled = [Image.fromarray(p).resize(size, Image.LANCZOS) for p, size in zip(pictures, sizes)]
    return np.hstack(scaled)[:, :width]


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
        "rps": after(40, "markov", "RockPaperScissors", 0, opponent="win_stay"),
        "leduc": after(11, "aggressive", "Leduc", 1, opponent="loose", match_length=100),
    }
    opening = after(9, soccer, "Soccer", 0)
    tiles = [opening, pictures["quizbowl"], battles[0], pictures["goldminer"], pictures["football"]]
    pictures["games"] = side_by_side(tiles)
    for name, picture in pictures.items():
        iio.imwrite(IMAGES / f"{name}.png", picture)
