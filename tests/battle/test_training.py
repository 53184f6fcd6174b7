import gymnasium as gym
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

import opponent_envs

ID, OPTIONS = "opponent_envs/Battle-v0", {"scenario": "zerg_3_vs_3"}
ENVS = {
    "gym": lambda: gym.make(ID, **OPTIONS),
    "teams": lambda: opponent_envs.make_vec_env(ID, 2, seed=0, **OPTIONS),
    "agents": lambda: opponent_envs.make_vec_env(ID, 2, seed=0, per_agent=True, **OPTIONS),
}


@pytest.mark.parametrize("kind", ENVS)
@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
def test_stock_ppo_trains_and_can_then_be_the_opponent(algorithm, kind):
    model = algorithm("MlpPolicy", ENVS[kind](), n_steps=128, n_epochs=1, seed=0, device="cpu")
    before = model.policy.action_net.weight.clone()
    model.learn(128)
    assert len(model.ep_info_buffer) > 0
    assert not torch.equal(before, model.policy.action_net.weight)

    env = gym.make(ID, opponent=model, labels=True, **OPTIONS)
    env.reset(seed=0)
    played = {tuple(env.step([1, 1, 1])[4]["opponent_action"]) for _ in range(5)}
    assert len(played) > 1
