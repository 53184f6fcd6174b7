import numpy as np
import pytest
from pytest import approx

from opponent_envs.battle.game import Battle
from opponent_envs.core.batch import Batch
from tests.battle.scenes import ATTACK, Scene


def test_damage_kills_and_the_win_are_scaled_by_this_games_enemies():
    scale = 20 / (200 + 2 * 10 + 45 + 125)
    scene = Scene([("marine", 10, 16)], [("marine", 13, 16), ("marauder", 13, 18)])
    assert scene.step([ATTACK]).rewards == approx((6 * scale, 0))
    scene.right[0]["health"], scene.left[0]["ready_at"] = 2, 0
    assert scene.step([ATTACK]).rewards == approx(((39 + 10) * scale, 0))
    scene.right[1]["health"], scene.left[0]["ready_at"] = 2, 0
    assert scene.step([ATTACK + 1]).rewards == approx(((125 + 10 + 200) * scale, 0))
    assert scene.terminated and scene.outcome == 1


def test_damage_to_a_shield_that_grew_back_pays_nothing():
    scene, earned = Scene([("stalker", 10, 16)], [("zealot", 13, 16)]), 0
    for clock in range(200):
        earned += scene.step([ATTACK] if clock % 40 == 0 else []).rewards[0]
    assert earned == approx(10 * 20 / (200 + 10 + 150))
    assert scene.truncated and not scene.terminated and scene.outcome == 0


def test_a_win_over_a_side_left_with_medivacs_pays_in_full():
    enemies = [("marine", 13, 16), ("medivac", 25, 25), ("medivac", 25, 5)]
    scene = Scene([("marine", 10, 16)], enemies)
    scene.right[0]["health"] = 6
    assert scene.step([ATTACK]).rewards == approx((20, 0)) and scene.outcome == 1


def test_sparse_rewards():
    scene = Scene([("marine", 10, 16)], [("marine", 13, 16)], reward="sparse")
    rewards = []
    while scene.env.agents:
        rewards.append(scene.step(right=[ATTACK]).rewards)
    assert set(rewards[:-1]) == {(0, 0)} and rewards[-1] == (-1, 1)


@pytest.mark.parametrize("scenario", ["protoss_5_vs_5", "terran_10_vs_11", "zerg_3_vs_2"])
def test_every_win_returns_twenty_and_nothing_else_does(scenario):
    batch = Batch(Battle(scenario=scenario), 400, "mixed", {"mixed": 3, "random": 1})
    batch.reset(0)
    batch.play_out()
    for side in (0, 1):
        won, returns = batch.outcomes(side) == 1, batch.records["match_reward"][:, side]
        assert won.any() and np.allclose(returns[won], 20)
        assert returns[~won].min() >= 0 and returns[~won].max() < 18
