"""Each expected value is worked out from the units' statistics, in the comment beside it."""

import math

import numpy as np
import pytest
from pytest import approx

from tests.battle.scenes import ATTACK, EAST, NORTH, SOUTH, STOP, WEST, Scene, life, spot


def duel(attacker, victim, distance, **options):
    return Scene([(attacker, 10, 16)], [(victim, 10 + distance, 16)], **options)


def attack_times(scene, steps=150):
    """Attack until the game ends, and return when each attack was released."""
    times = set()
    while scene.env.agents and scene.g["steps"] < steps:
        scene.step([ATTACK])
        times.add(float(scene.left[0]["fired_at"]))
    return sorted(time for time in times if time >= 0)


@pytest.mark.parametrize(
    ("attacker", "victim", "distance", "attacks"),
    [
        ("marine", "marine", 4, 8),  # 45 / 6
        ("marine", "marauder", 4, 25),  # 125 / (6 - 1)
        ("marauder", "marine", 5, 5),  # 45 / 10
        ("marauder", "marauder", 5, 7),  # 125 / (10 + 10 - 1)
        ("stalker", "zealot", 5, 17),  # 5 for the shield, then 100 / (10 - 1)
        ("stalker", "stalker", 5, 12),  # 6 x 14 leave 77, then 77 / 13
        ("zealot", "zealot", 1.05, 11),  # 7 blows leave 95, then 95 / 7: 21 blows
        ("zealot", "stalker", 1.2, 11),  # 10 blows, then 80 / 7: 22 blows
        ("colossus", "zealot", 6, 4),  # 3 beams leave 91, then 91 / 19: 8 beams
        ("hydralisk", "zergling", 4, 3),  # 36 against 35 and 0.5 regained
        ("hydralisk", "hydralisk", 4, 7),  # 84 against 80 and 1.4 regained
        ("zergling", "zergling", 0.8, 8),  # 7 x 5 is 35, but it regains a little
    ],
)
def test_attacks_to_kill(attacker, victim, distance, attacks):
    scene = duel(attacker, victim, distance)
    assert len(attack_times(scene)) == attacks
    assert scene.outcome == 1


@pytest.mark.parametrize(
    ("attacker", "victim", "distance", "wind_up", "cooldown"),
    [
        ("marine", "marauder", 4, 0.05, 0.8608),
        ("marauder", "marauder", 5, 0, 1.5),
        ("stalker", "colossus", 5, 0.167, 1.44),
        ("zealot", "colossus", 1.5, 0, 1.2),
        ("colossus", "colossus", 6, 0.083, 2.2),
        ("zergling", "hydralisk", 1.05, 0.167, 0.696),
        ("hydralisk", "hydralisk", 4, 0.208, 0.83),
    ],
)
def test_wind_up_and_cooldown(attacker, victim, distance, wind_up, cooldown):
    offsets = []
    for seed in range(8):
        times = attack_times(duel(attacker, victim, distance, seed=seed))
        assert times[0] == approx(wind_up)
        offsets += list(np.diff(times) - cooldown)
    assert -0.0625 <= min(offsets) < -0.03 and 0.09 < max(offsets) <= 0.125
    assert np.mean(offsets) == approx(0.03125, abs=0.025)


@pytest.mark.parametrize(
    ("name", "speed"),
    [
        ("stalker", 2.9531),
        ("zealot", 2.25),
        ("colossus", 2.25),
        ("marine", 2.25),
        ("marauder", 2.25),
        ("zergling", 2.9531),
        ("hydralisk", 2.25),
        ("baneling", 2.5),
    ],
)
def test_a_step_is_half_a_second_of_walking(name, speed):
    scene, walk = duel(name, name, 15), speed / 2
    moves = [(NORTH, 0, walk), (EAST, walk, walk), (SOUTH, walk, 0), (WEST, 0, 0), (STOP, 0, 0)]
    for action, dx, dy in moves:
        scene.step([action], [action])
        assert spot(scene.left[0]) == approx((10 + dx, 16 + dy))
        assert spot(scene.right[0]) == approx((25 - dx, 16 + dy))


def test_a_medivac_accelerates_and_coasts():
    scene = Scene([("medivac", 5, 16), ("marine", 2, 2)], [("marine", 30, 30)])
    # 2.3125 t^2 / 2 after one second.
    assert spot(scene.step([EAST], times=2).left[0]) == approx((5 + 1.15625, 16))
    start = spot(scene.step([EAST]).left[0])[0]
    assert spot(scene.step([EAST]).left[0])[0] - start == approx(2.75 / 2)
    # 2.75^2 / (2 x 2.3125) to stop.
    assert spot(scene.step(times=4).left[0])[0] - start == approx(1.375 + 1.635, abs=0.1)


@pytest.mark.parametrize(
    ("chaser", "victim", "first_shot"),
    [
        ("zealot", "stalker", (20 - 0.1 - 0.5 - 0.625) / 2.25),
        ("zergling", "hydralisk", (20 - 0.1 - 0.375 - 0.625) / 2.9531 + 0.167),
        ("marine", "marauder", (20 - 5 - 0.375 - 0.5625) / 2.25 + 0.05),
        ("colossus", "zealot", (20 - 6 - 1 - 0.5) / 2.25 + 0.083),
    ],
)
def test_time_to_close_twenty_cells(chaser, victim, first_shot):
    scene = Scene([(victim, 5, 16)], [(chaser, 25, 16)], opponent="attack_closest")
    while scene.right[0]["fired_at"] < 0:
        scene.step()
    assert scene.right[0]["fired_at"] == approx(first_shot, abs=0.01)


@pytest.mark.parametrize(
    ("runner", "chaser", "caught"),
    [("stalker", "zealot", False), ("zealot", "zealot", False), ("hydralisk", "zergling", True)],
)
def test_only_a_faster_unit_catches_a_runner(runner, chaser, caught):
    scene = Scene([(runner, 4, 16)], [(chaser, 2.5, 16)], opponent="attack_closest")
    assert (scene.step([EAST], times=12).right[0]["fired_at"] >= 0) == caught


def test_units_never_attack_unless_told_to():
    scene = duel("marine", "marine", 2).step(times=10)
    assert life(scene.left) == life(scene.right) == [45]


def test_walking_off_cancels_a_wind_up_at_no_cost():
    scene = duel("stalker", "stalker", 5)
    scene.left[0]["ready_at"] = 0.45  # So it winds up across the end of the step.
    assert life(scene.step([ATTACK]).step([NORTH]).step().right) == [160]
    assert scene.step([ATTACK]).left[0]["fired_at"] == approx(1.5 + 0.167)


def test_a_missile_takes_time_and_outlives_its_shooter():
    scene = Scene([("marauder", 10, 16), ("marine", 2, 2)], [("marine", 15, 16)])
    scene.left[0]["health"], scene.left[0]["ready_at"], scene.right[0]["ready_at"] = 1, 0.4, 0.4
    scene.step([ATTACK], [ATTACK])
    assert life(scene.left) == [0, 45] and life(scene.right) == [45]
    assert life(scene.step().right) == [35]  # At 0.4 + 5 / 18.75 seconds.


def test_units_that_fire_together_fall_together():
    scene = duel("marine", "marine", 4)
    scene.left["health"] = scene.right["health"] = 6
    scene.step([ATTACK], [ATTACK])
    assert life(scene.left) == life(scene.right) == [0]
    assert scene.terminated and scene.outcome == 0


def test_armour_leaves_half_a_point_of_damage():
    scene = duel("stalker", "zealot", 3)
    scene.right[0]["shield"] = 9.5
    assert life(scene.step([ATTACK]).right) == [99.5]


def test_shields_return_ten_seconds_after_a_hit():
    scene = duel("stalker", "zealot", 3).step([ATTACK])  # Hit at 0.167 + 3 / 18.75 seconds.
    assert life(scene.step(times=19).right) == [140]
    assert life(scene.step(times=4).right) == approx([140 + 2 * (12 - 10.327)], abs=0.25)
    assert life(scene.step(times=20).right) == [150]


def test_zerg_regain_health():
    scene = duel("hydralisk", "hydralisk", 15)
    scene.left[0]["health"] = 10
    scene.step(times=20)
    assert life(scene.left) == approx([12.734]) and life(scene.right) == [80]


def test_a_medivac_heals_nine_a_second_while_its_energy_lasts():
    scene = Scene([("medivac", 5, 16), ("marauder", 8, 16)], [("marine", 30, 30)])
    medivac, marauder = scene.left
    marauder["health"] = 20
    scene.step([ATTACK + 1], times=4)
    assert marauder["health"] == approx(38)
    assert medivac["energy"] == approx(50 - 18 * 0.33 + 2 * 0.5625)
    medivac["energy"] = 0.33
    assert scene.step([ATTACK + 1]).left[1]["health"] == approx(39)
    marauder["health"], medivac["energy"] = 124, 200
    assert scene.step([ATTACK + 1]).left[1]["health"] == 125
    assert scene.step(times=3).left[0]["energy"] == 200


@pytest.mark.parametrize(("attacker", "left"), [("marine", 145), ("marauder", 150)])
def test_only_anti_air_weapons_hurt_a_medivac(attacker, left):
    scene = Scene([(attacker, 10, 16)], [("medivac", 13, 16), ("marine", 30, 30)])
    assert scene.mask()[ATTACK] == 1
    assert life(scene.step([ATTACK]).right)[0] == left


def test_colossus_beams_sweep_across_the_line_of_fire():
    # The strip is 1.4 + 0.5 to either side of a zealot's centre, and 0.15 + 0.5 deep.
    zealots = [(16, 16), (16, 17.85), (16, 14.05), (17.05, 16), (16.6, 16.92)]
    scene = Scene(
        [("colossus", 10, 16), ("zealot", 16, 15.01)], [("zealot", *at) for at in zealots]
    )
    scene.step([ATTACK])
    assert life(scene.right) == [110, 110, 150, 150, 110]
    assert life(scene.left) == [350, 150]


def test_a_baneling_dies_and_hurts_every_enemy_near_it():
    # The blast reaches 2.2 to a body's edge: 2.575 to a zergling's centre.
    enemies = [("hydralisk", 11.2, 16), ("zergling", 10, 18.5), ("zergling", 10, 13.35)]
    scene = Scene([("baneling", 10, 16), ("zergling", 9, 16)], enemies).step([ATTACK])
    assert life(scene.left) == [0, 35]
    assert life(scene.right) == approx([80 - 35 + 0.1367, 0, 35])


def test_a_killed_baneling_explodes_and_can_set_off_another():
    left = [("hydralisk", 6, 16), ("baneling", 12, 16)]
    right = [("baneling", 10, 16), ("zergling", 14, 16), ("hydralisk", 30, 30)]
    scene = Scene(left, right)
    scene.right[0]["health"], scene.left[1]["health"] = 12, 20
    scene.step([ATTACK])
    assert life(scene.left) == [80, 0] and life(scene.right) == [0, 0, 80]


@pytest.mark.parametrize(
    ("walker", "stander", "passes"),
    [("zealot", "stalker", False), ("colossus", "stalker", True), ("medivac", "marine", True)],
)
def test_who_blocks_whom(walker, stander, passes):
    scene = Scene([(walker, 10, 16), (stander, 2, 2)], [(stander, 13, 16)]).step([EAST], times=8)
    assert spot(scene.right[0]) == (13, 16)
    x = spot(scene.left[0])[0]
    assert x > 16 if passes else x == approx(13 - 0.5 - 0.625)


def test_a_unit_walks_round_one_obstacle_but_not_through_a_wall():
    scene = Scene([("zergling", 10, 16.1)], [("hydralisk", 13, 16)]).step([EAST], times=5)
    assert spot(scene.left[0])[0] > 15
    wall = [("hydralisk", 13, 16 + 1.25 * row) for row in range(-3, 4)]
    for y in np.linspace(16, 17.25, 11):
        assert spot(Scene([("zergling", 10, y)], wall).step([EAST], times=20).left[0])[0] < 13


def test_stacked_units_spread_out():
    scene = Scene([("marine", 0, 0)] * 4, [("marine", 0, 0)] * 2).step(times=10)
    spots = [spot(unit) for unit in (*scene.left, *scene.right)]
    assert min(math.dist(a, b) for i, a in enumerate(spots) for b in spots[:i]) > 0.7


def test_the_edge_stops_a_body_and_masks_the_move():
    scene = Scene([("marine", 1.2, 31.5)], [("marine", 20, 16)])
    assert scene.mask()[:ATTACK] == [0, 1, 0, 1, 1, 1]
    assert spot(scene.step([WEST]).left[0]) == (0.375, 31.5)
    assert scene.mask()[:ATTACK] == [0, 1, 0, 1, 1, 0]
    assert spot(scene.step([NORTH]).left[0]) == (0.375, 31.5)
