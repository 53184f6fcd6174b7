"""Trains the opponents of leduc-networks-v0: `python -m benchmarks.tasks.networks`.

They were made once, and never change. Another CPU may round differently, and so train others.
"""

import itertools

import numpy as np
import torch

from agent_zoo.common.storage import write_archive
from agent_zoo.runs.config import plan
from agent_zoo.runs.population import FILE_NAME, Population
from agent_zoo.runs.sources import PRETRAINED
from agent_zoo.runs.training import build_model, train_in_memory

TARGET = PRETRAINED / "populations" / "leduc-networks-v0"
PPO = "memoryless-ppo", {"width": 16, "n_steps": 4, "n_minibatches": 4, "critic": "local"}
DQN = "dqn", {"policy_kwargs.width": 16, "update_interval": 512, "batch_size": 256}
SETS = {"train": (32, PPO), "validation": (24, PPO), "held-out": (24, PPO), "new-kinds": (24, DQN)}
TASTE = 0.5  # The std, in chips, of what each feature adds to each action's reward.


def member(agent, settings, seed):
    run = {"opponent": {"equilibrium": 2, "archetypes-v0/train": 1, "random": 1}, "seed": seed}
    config = plan("leduc", agent, changes=run | settings | {"steps": 120_000})
    model = build_model(config)
    tastes = np.random.default_rng(seed).normal(0, TASTE, (model.observation_space.shape[0], 3))
    tastes[model.observation_space.layout["history"]] = 0
    tastes -= tastes.mean(1, keepdims=True)
    model.reward_bonus = lambda seen, masks, actions: np.choose(actions, (seen @ tastes).T)
    return train_in_memory(model, config).snapshot().for_playing()


if __name__ == "__main__":
    torch.set_num_threads(1)
    seeds = itertools.count()
    for name, (count, kind) in SETS.items():
        files = [f"{number:02}.zip" for number in range(count)]
        for file in files:
            write_archive(member(*kind, next(seeds)), TARGET / name / file)
        Population(weights=dict.fromkeys(files, 1)).write(TARGET / name / FILE_NAME)
