import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pytest import approx

from opponent_envs.battle.game import Battle
from opponent_envs.core.batch import Batch
from tests.battle.scenes import TYPES


def armies(scenario, games=2000, **options):
    batch = Batch(Battle(scenario=scenario, **options), games)
    batch.reset(0)
    left, right = batch.team_sizes
    return batch.records["units"][:, :left], batch.records["units"][:, left : left + right]


def counts(team):
    return (team["kind"][..., None] == np.arange(3)).sum(axis=1)


def centred(team):
    return (np.hypot(team["x"], team["y"]) < 3).all(axis=1)


@pytest.mark.parametrize("race", TYPES)
def test_teams_follow_the_weights_and_are_sorted_by_name_then_x(race):
    left, right = armies(f"{race}_10_vs_10")
    assert counts(left).mean(axis=0) == approx([4.5, 4.5, 1], abs=0.1)
    assert_array_equal(left["kind"], right["kind"])
    for team in left[:50]:
        keys = [(TYPES[race][unit["kind"]], unit["x"]) for unit in team]
        assert keys == sorted(keys)


@pytest.mark.parametrize(("race", "share"), [("protoss", 0.1), ("terran", 0), ("zerg", 0)])
@pytest.mark.parametrize("sizes", ["1_vs_2", "2_vs_1"])
def test_a_lone_draw_is_never_a_medivac_or_a_baneling(race, share, sizes):
    small, large = sorted(map(counts, armies(f"{race}_{sizes}")), key=np.sum)
    extra = large - small
    assert extra.min() == 0
    for draw in (small, extra):
        assert draw[:, 2].mean() == approx(share, abs=0.02 if share else 0)


def test_reflected_starts():
    left, right = armies("protoss_5_vs_5", starts="reflected")
    assert_array_equal(left["x"], -right["x"])
    assert_array_equal(left["y"], right["y"])
    assert left["x"].max() == approx(-1, abs=0.05) and left["x"].mean() == approx(-8.5, abs=0.15)
    assert left["y"].std() == approx(32 / 12**0.5, abs=0.2)
    assert (armies("zerg_2_vs_9", starts="reflected")[1]["x"] >= 0).all()


def test_surrounded_starts():
    left, right = armies("zerg_5_vs_1", starts="surrounded")
    assert centred(left).all()
    x, y = right["x"][:, 0], right["y"][:, 0]
    assert_array_equal(abs(x), abs(y))
    assert np.quantile(abs(x), [0, 0.5]) == approx([2, 9], abs=0.4)
    assert np.bincount(2 * (x > 0) + (y > 0)) / len(x) == approx([0.25] * 4, abs=0.03)

    _, right = armies("zerg_5_vs_23", starts="surrounded", unit_weights=(1, 0, 0))
    corners = [len(set(2 * (team["x"] > 0) + (team["y"] > 0))) for team in right]
    assert np.bincount(corners)[1:] / len(corners) == approx([0.25] * 4, abs=0.04)


@pytest.mark.parametrize(("either", "shares"), [(False, [0.5, 0]), (True, [0.25, 0.25])])
def test_half_of_the_starts_surround_a_team(either, shares):
    teams = armies("terran_5_vs_5", surround_either=either)
    assert [centred(team).mean() for team in teams] == approx(shares, abs=0.03)


@pytest.mark.slow
def test_teams_past_the_standard_sizes():
    env = gym.make("opponent_envs/Battle-v0", scenario="zerg_100_vs_90", starts="surrounded")
    observation, info = env.reset(seed=0)
    assert observation.shape == (100 * (4 + 189 * 8 + 6),)
    while "outcome" not in info:
        observation, *_, info = env.step(np.ones(100, int))
        assert observation in env.observation_space
    assert info["outcome"] == -1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scenario": "3s5z"}, "protoss_5_vs_5.*terran, zerg"),
        ({"scenario": "zerg_0_vs_5"}, "1 to 256 units"),
        ({"scenario": "zerg_5_vs_257"}, "1 to 256 units"),
        ({"unit_weights": (0, 0, 1)}, "10% of the weight"),
        ({"unit_weights": (0, 0, 0)}, "10% of the weight"),
        ({"opponent": "dance(spacing=1)"}, "unknown opponent.*kite"),
        ({"opponent": "kite(spacing=2)"}, "spacing='2'"),
        ({"opponent": "kite(grace=2)"}, "grace"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        gym.make("opponent_envs/Battle-v0", **options)
