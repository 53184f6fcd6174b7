"""The novelty bonus, and the differences between coordinates."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

import agent_zoo
from agent_zoo import MAPPO, QMIX, OpponentDQN
from agent_zoo.common.novelty import NoveltyBonus
from agent_zoo.networks.differences import Differences
from opponent_envs import make_vec_env

SOCCER = "opponent_envs/Soccer-v0"


def test_differences_are_within_an_axis_and_in_its_unit():
    box = spaces.Box(0, np.float32([9, 10, 1, 10]))
    found = Differences.of(box, [[1, 3], [2]])(torch.tensor([[7.0, 3, 1, 2]]))
    assert found[0].tolist() == pytest.approx([7, 3, 1, 2, np.tanh(0.6), np.tanh(2.6)])


def test_standardizing_leaves_the_differences_as_they_were(tmp_path):
    env = make_vec_env(SOCCER, 8)
    MAPPO("MlpPolicy", env, standardize=True, n_steps=2).learn(1).save(tmp_path / "a")
    policy, seen = agent_zoo.load(tmp_path / "a.zip").policy, torch.from_numpy(env.reset())
    first = policy.actor.differences(policy.standard_features(seen))[:, seen.shape[1]]
    assert torch.allclose(first, (6 * (seen[:, 0] - seen[:, 2])).tanh(), atol=1e-4)


def test_the_bonus_favours_the_rarer_cell_and_ignores_other_features():
    bonus, going = NoveltyBonus(spaces.Box(0, 1, (2,)), [[0]]), np.zeros(6, bool)
    going[5] = True
    rows = np.float32([[0.5, 0], [0.5, 0.3], [0.5, 0.6], [0.5, 1], [0.1, 0], [0.9, 0]])
    paid = bonus(2.0, rows, going)
    mean = 1 + 0.01 * (4 / 6 - 1)
    assert paid.tolist() == pytest.approx([2 * (0.5 - mean)] * 4 + [2 * (1 - mean), 0], abs=1e-6)


class Corridor(gym.Env):
    """Only its far end pays. One action of four goes on, and the others go back."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        self.place = self.clock = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.place, self.clock = max(self.place + (1 if action == 2 else -1), 0), self.clock + 1
        won = self.place == 16
        return np.float32([self.place / 16]), float(won), won, self.clock == 24, {}


def test_only_the_bonus_leads_down_an_outside_corridor():
    def wins(novelty):
        settings = {"coordinates": [[0]], "novelty": novelty, "n_steps": 48, "n_minibatches": 1}
        model = MAPPO("MlpPolicy", Corridor(), width=16, seed=0, **settings).learn(4000)
        return max(episode["r"] for episode in model.ep_info_buffer)

    assert (wins(0.5), wins(0)) == (1, 0)


@pytest.mark.parametrize("learner", [OpponentDQN, MAPPO, QMIX])
def test_the_bonus_trains_but_is_in_no_reported_reward(learner, tmp_path):
    def trained(novelty):
        quick = {"learning_starts": 64} if learner is OpponentDQN else {"n_steps": 4}
        env = make_vec_env(SOCCER, 16, max_steps=5)
        return learner("MlpPolicy", env, novelty=novelty, seed=0, **quick).learn(640)

    model = trained(None)
    assert {episode["r"] for episode in model.ep_info_buffer} <= {-1, 0, 1}
    assert not torch.equal(*(next(each.policy.parameters()) for each in (model, trained(0))))
    model.save(tmp_path / "a")
    assert learner.load(tmp_path / "a")._novelty.mean == model._novelty.mean < 1


@pytest.mark.parametrize("given", [[0, 2], [[0, 4]], [[]], [[-1]], [["x"]]])
def test_bad_coordinates_are_named(given):
    with pytest.raises(ValueError, match="coordinates"):
        OpponentDQN("MlpPolicy", "CartPole-v1", policy_kwargs={"coordinates": given})


def test_novelty_needs_coordinates():
    with pytest.raises(ValueError, match="names none"):
        MAPPO("MlpPolicy", gym.make("CartPole-v1"), novelty=0.1)
