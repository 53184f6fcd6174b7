import numpy as np

from tests.goldminer.positions import DIG, FOREST, REST, SWAMP, TRAP, UP, placed, step

ROWS = [[0, FOREST, 400, 0], [TRAP, SWAMP, 0, 900]]
PLACES = [(0, 0), (0, 0), (2, 1), (3, 1)]


def test_text():
    env, _ = placed(ROWS, PLACES, render_mode="ansi", fatal_moves=True)
    step(env, REST, UP, REST, DIG)
    assert env.render().splitlines() == [
        "step 1 of 100",
        "  .a    ^  400    .",
        "   x    ~   .A 850B",
        "a left_0: 0 gold, energy 50",
        "b left_1: 0 gold, out",
        "A right_0: 0 gold, energy 50",
        "B right_1: 50 gold, energy 45",
    ]


def test_the_picture_shows_gold_energy_and_fog():
    def pixels(colour, **options):
        picture = placed(ROWS, PLACES, render_mode="rgb_array", **options)[0].render()
        return np.all(picture[44:] == colour, axis=-1).sum()

    gold, energy = (255, 208, 48), (104, 214, 128)
    assert pixels(gold, sight=1) < pixels(gold) / 4
    assert abs(pixels(energy, energy=25) / pixels(energy) - 0.5) < 0.01
