"""Trains MAPPO with actors that see only the clock, their own number and their mask.

Usage: python -m benchmarks.teams.blind SCENARIO [SCENARIO ...]
"""

import sys

import numpy as np
import pandas as pd
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnvWrapper

import agent_zoo
from agent_zoo.common.encoding import decode
from agent_zoo.runs.config import plan
from benchmarks import RESULTS
from opponent_envs import make_vec_env
from opponent_envs.battle.world import MAX_STEPS

SEEDS = (0, 1, 2)


def blinded(clocks, team_size):
    members = np.eye(team_size)[np.arange(len(clocks)) % team_size]
    # Most battles end within a quarter of the limit, so the clock also comes at a finer scale.
    return np.column_stack([members, clocks / MAX_STEPS, np.tanh(clocks / 20)]).astype(np.float32)


class Blind(VecEnvWrapper):
    def __init__(self, venv):
        super().__init__(venv, spaces.Box(0, 1, (venv.rows_per_game + 2,)))

    def reset(self):
        self.venv.reset()
        self.clocks = np.zeros(self.num_envs)
        return blinded(self.clocks, self.venv.rows_per_game)

    def step_wait(self):
        _, rewards, dones, infos = self.venv.step_wait()
        last = blinded(self.clocks + 1, self.venv.rows_per_game)
        for row in np.flatnonzero(dones):
            infos[row]["terminal_observation"] = last[row]
        self.clocks = (self.clocks + 1) * ~dones
        return blinded(self.clocks, self.venv.rows_per_game), rewards, dones, infos


def row(scenario, seed):
    config = plan("opponent_envs/Battle-v0", "mappo", env_options={"scenario": scenario})
    venv = make_vec_env(config.game, config.n_envs, per_agent=True, scenario=scenario)
    settings = {name: decode(value, name) for name, value in config.arguments.items()}
    model = agent_zoo.MAPPO(config.policy, Blind(venv), seed=seed, **settings).learn(config.steps)
    clock = 0

    def play(turn):
        nonlocal clock  # The games of an evaluation all start together.
        clock = 0 if turn.game_start.all() else clock + 1
        seen = blinded(np.full(len(turn.masks), clock), venv.rows_per_game)
        return model.predict(seen, deterministic=True, action_masks=turn.masks)[0]

    score = agent_zoo.evaluate(play, config.game, config.final_games, scenario=scenario)
    return {"scenario": scenario, "seed": seed, "steps": config.steps, "win_rate": score.win_rate}


if __name__ == "__main__":
    torch.set_num_threads(1)
    table = pd.DataFrame(row(scenario, seed) for scenario in sys.argv[1:] for seed in SEEDS)
    table.to_csv(RESULTS / "teams" / "blind.csv", index=False)
