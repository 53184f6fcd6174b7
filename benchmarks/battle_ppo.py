"""Trains stock PPO and MaskablePPO on the battle: `python benchmarks/battle_ppo.py`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import pandas as pd
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

import agent_zoo
import opponent_envs

GAME, SEED, TEST_GAMES = "opponent_envs/Battle-v0", 0, 1000
OUT = Path(__file__).parent / "results" / "battle" / "ppo.csv"
SHARED: dict[str, Any] = {"learning_rate": 2e-3, "gamma": 0.9, "n_epochs": 4, "seed": SEED}
# How to make the env, its rollouts' shape, and the budget in steps of one row.
SETUPS: dict[str, tuple[Callable[[], Any], dict[str, Any], int]] = {
    "gym.make": (lambda: gym.make(GAME), {"n_steps": 1024, "batch_size": 256}, 20_480),
    "make_vec_env": (
        lambda: opponent_envs.make_vec_env(GAME, 32, per_agent=True),
        {"n_steps": 32, "batch_size": 640},
        512_000,
    ),
}


def scored(player: Any, **labels: Any) -> dict[str, Any]:
    score = agent_zoo.evaluate(player, GAME, TEST_GAMES, deterministic=False)
    margin = score.interval[1] - score.mean_reward
    return labels | {"mean_reward": score.mean_reward, "margin": margin, "wins": score.win_rate}


def main() -> None:
    torch.set_num_threads(1)
    rows = [scored("random", algorithm="random")]
    for algorithm in (PPO, MaskablePPO):
        for name, (make, rollout, budget) in SETUPS.items():
            model = algorithm("MlpPolicy", make(), **rollout, **SHARED)
            start = time.process_time()
            model.learn(budget)
            seconds = time.process_time() - start
            run = {"algorithm": algorithm.__name__, "env": name, "steps": budget}
            rows.append(scored(model, **run, cpu_seconds=seconds))
    pd.DataFrame(rows).round(3).to_csv(OUT, index=False)
    print(OUT.read_text())


if __name__ == "__main__":
    main()
