import numpy as np
import pytest

from opponent_envs.core.drawing import BANNER_HEIGHT, SIDE_COLOURS
from tests.battle.scenes import ATTACK, Scene

CELL = 22


def colour_at(scene, x, y):
    frame = scene.env.render()
    return tuple(frame[BANNER_HEIGHT + round((32 - y) * CELL), round(x * CELL)].tolist())


def test_units_stand_where_they_are_and_fog_dims_the_unseen():
    enemies = [("stalker", 14, 20), ("stalker", 18, 20), ("stalker", 25, 5)]
    for sight, lit in ((None, [True, True, False]), (5, [True, False, False])):
        scene = Scene([("stalker", 10, 20)], enemies, render_mode="rgb_array", sight=sight)
        assert colour_at(scene, 10, 20) == SIDE_COLOURS[0]
        assert [colour_at(scene, x, y) == SIDE_COLOURS[1] for _, x, y in enemies] == lit


@pytest.mark.parametrize("pool", ["health", "shield"])
def test_bars_show_health_and_shield(pool):
    scene = Scene([("stalker", 10, 16)], [("zealot", 14, 16)], render_mode="rgb_array")
    full = scene.env.render()
    scene.left[0][pool] = 40
    rows, columns = np.nonzero((scene.env.render() != full).any(axis=2))
    assert columns.min() >= 10 * CELL - 1 and rows.max() < BANNER_HEIGHT + 16 * CELL


@pytest.mark.parametrize(
    ("left", "right", "marked"),
    [
        ([("marine", 10, 16)], [("marine", 14, 16)], (12, 16)),
        ([("colossus", 10, 16)], [("zealot", 16, 16)], (16, 14.8)),
        ([("baneling", 10, 16), ("zergling", 7, 12)], [("hydralisk", 11.2, 16)], (10, 14.2)),
        ([("marine", 10, 16), ("medivac", 10, 12)], [("marine", 30, 30)], (10, 14)),
    ],
)
def test_shots_splash_and_healing_show_for_one_step(left, right, marked):
    scene = Scene(left, right, render_mode="rgb_array")
    scene.left[0]["health"] = 20
    ground = colour_at(scene, *marked)
    assert colour_at(scene.step([ATTACK] * len(left)), *marked) != ground
    assert colour_at(scene.step(), *marked) == ground


def test_text():
    scene = Scene([("stalker", 10, 16)], [("zealot", 13, 16)], render_mode="ansi").step([ATTACK])
    assert scene.env.render().splitlines() == [
        "step 1 of 200",
        "left_0    stalker   at 10.0, 16.0  health  80  shield  80  attacks right_0",
        "right_0   zealot    at 13.0, 16.0  health 100  shield  40",
    ]
