import sys

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import opponent_envs
from opponent_envs.core.layout import enemy_rows
from opponent_envs.core.screen import frame
from tests.football.scenes import BOTTOM, DEFENDER, Scene


def test_the_first_observation_is_the_real_engines():
    left = [-1.01103, 0, 0.60662, 0, 0.70772, 0.20325, 0.70772, -0.20325]
    expected = [*left, *[-1] * 14, *[0] * 8, *[-1] * 14]
    expected += [1.01103, 0, 0.75827, 0, *[-1] * 18, *[0] * 4, *[-1] * 18]
    expected += [0.62, 0, 0.11, 0, 0, 0, 1, 0, 0, *np.eye(11)[2], *np.eye(7)[0]]
    assert Scene().observations["left_1"] == approx(expected, abs=1e-4)


def test_directions_are_units_a_step():
    seen = Scene(places={DEFENDER: (0, 0)}).step(15, left_1=BOTTOM).observations["left_0"]
    assert seen[26:28] == approx([0, 0.5 / 83.6], abs=1e-7)


@pytest.mark.parametrize(("scenario", "goal_side"), [("easy", 2), ("hard", 3)])
def test_counterattack_line_ups(scenario, goal_side):
    env = opponent_envs.football_v0.parallel_env(
        scenario=f"counterattack_{scenario}", opponent=None
    )
    seen = env.reset(seed=0)[0]
    assert len(env.agents) == 4 + 10
    assert [seen[f"left_{member}"][97:108].argmax() for member in range(4)] == [7, 8, 9, 10]
    assert (seen["left_0"][44:66:2] > seen["left_0"][88]).sum() == goal_side


def test_fog_hides_players_beyond_sight_but_never_the_ball():
    env = opponent_envs.PartialObservability(opponent_envs.football_v0.parallel_env(), sight=10)
    seen = env.reset(seed=0)[0]
    assert enemy_rows(env.observation_space("left_0")) == ([[44, 45, 66, 67], [46, 47, 68, 69]], 0)
    # The defender is 8.25 m from the first attacker and 17.2 m from the second.
    assert seen["left_0"][[0, 2, 4, 44, 46]] == approx([0, 0.60662, 0, 0, 0.75827], abs=1e-4)
    assert seen["left_1"][[2, 4, 46, 88]] == approx([0, 0.70772, 0, 0.62], abs=1e-4)


def test_the_picture_and_the_text_show_the_players():
    scene = Scene(places={DEFENDER: (-20, 10)})
    picture = frame(scene.env.game, scene.g)
    assert picture[44 + 270 + 70, 420 - 140].tolist() == [247, 134, 52]
    text = scene.env.game.describe(scene.g)
    assert text.startswith("step 0 of 400") and text.count("r") == 2


def test_the_real_engine_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "gfootball", None)
    monkeypatch.setitem(sys.modules, "gfootball.env.football_env_core", None)
    with pytest.raises(ImportError, match="make test-grf"):
        gym.make("opponent_envs/GRFootball-v0")
