"""Trains stock PPO and MaskablePPO on Gold Miner: `python benchmarks/goldminer_ppo.py`."""

import time
from itertools import product
from pathlib import Path
from typing import Any

import gymnasium as gym
import pandas as pd
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

import agent_zoo
import opponent_envs

GAME, SEED, TEST_GAMES = "opponent_envs/GoldMiner-v0", 0, 2000
STEPS = {"gym.make": 40_960, "make_vec_env": 204_800}
SETTINGS: dict[str, Any] = {"gamma": 0.9, "learning_rate": 1e-3, "batch_size": 256, "n_epochs": 4}
ROLLOUT, N_ENVS = 2048, 64
OUT = Path(__file__).parent / "results" / "goldminer" / "ppo.csv"


def run(algorithm: Any, api: str) -> dict[str, Any]:
    single = api == "gym.make"
    env = gym.make(GAME) if single else opponent_envs.make_vec_env(GAME, N_ENVS)
    n_steps = ROLLOUT if single else ROLLOUT // N_ENVS
    model = algorithm("MlpPolicy", env, n_steps=n_steps, seed=SEED, **SETTINGS)
    started = time.process_time()
    model.learn(STEPS[api])
    seconds = time.process_time() - started
    score = agent_zoo.evaluate(model, GAME, TEST_GAMES, deterministic=False)
    return {
        **{"algorithm": algorithm.__name__, "api": api, "seed": SEED, "steps": STEPS[api]},
        **{"cpu_seconds": seconds, "mean_reward": score.mean_reward, "win_rate": score.win_rate},
        "reward_margin": score.interval[1] - score.mean_reward,
    }


def main() -> None:
    torch.set_num_threads(1)
    table = pd.DataFrame(run(*each) for each in product((PPO, MaskablePPO), STEPS)).round(4)
    table.to_csv(OUT, index=False)
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
