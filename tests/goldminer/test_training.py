import gymnasium as gym
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

import opponent_envs

ID = "opponent_envs/GoldMiner-v0"
ENVS = {
    "gym": lambda: gym.make(ID),
    "teams": lambda: opponent_envs.make_vec_env(ID, 2, sight=3),
    "per_agent": lambda: opponent_envs.make_vec_env(ID, 2, per_agent=True),
}


@pytest.mark.parametrize("kind", ENVS)
@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
def test_stock_learners_train_through_an_episodes_end(algorithm, kind):
    model = algorithm("MlpPolicy", ENVS[kind](), n_steps=128, batch_size=128, n_epochs=1, seed=0)
    before = model.policy.action_net.weight.clone()
    model.learn(1)
    assert len(model.ep_info_buffer) == model.n_envs
    after = model.policy.action_net.weight
    assert after.isfinite().all() and not torch.equal(before, after)
