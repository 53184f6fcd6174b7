"""Trains stock PPO and MaskablePPO on a team game: `python -m benchmarks.stock_ppo battle`."""

import sys
import time
from itertools import product

import gymnasium as gym
import pandas as pd
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

import agent_zoo
import opponent_envs
from agent_zoo.runs.config import game_id
from benchmarks import RESULTS

SEEDS, TEST_GAMES = (0, 1, 2), 1000
SETTINGS = {"gamma": 0.9, "learning_rate": 2e-3, "n_epochs": 4}
# How to make the env, the rollouts' shape, and the budget in steps of one row.
APIS = {
    "gym.make": (gym.make, {"n_steps": 1024, "batch_size": 256}, 30_720),
    "make_vec_env, per_agent": (
        lambda game: opponent_envs.make_vec_env(game, 32, per_agent=True),
        {"n_steps": 32, "batch_size": 512},
        512_000,
    ),
}


def scored(player, game, **labels):
    score = agent_zoo.evaluate(player, game, TEST_GAMES, deterministic=False)
    return labels | {"mean_reward": score.mean_reward, "win_rate": score.win_rate}


def rows(game):
    yield scored("random", game, learner="random play", api="-", seed=0, steps=0, cpu_seconds=0)
    for algorithm, api, seed in product((PPO, MaskablePPO), APIS, SEEDS):
        make, rollout, steps = APIS[api]
        model = algorithm("MlpPolicy", make(game), seed=seed, **rollout, **SETTINGS)
        started = time.process_time()
        model.learn(steps)
        run = {"learner": algorithm.__name__, "api": api, "seed": seed}
        run["steps"] = model.num_timesteps // getattr(model.env, "rows_per_game", 1)
        yield scored(model, game, **run, cpu_seconds=time.process_time() - started)


if __name__ == "__main__":
    torch.set_num_threads(1)
    table = pd.DataFrame(rows(game_id(sys.argv[1]))).round(4)
    table.to_csv(RESULTS / sys.argv[1] / "ppo.csv", index=False)
    print(table.to_string(index=False))
