"""Trains MAPPO with a perfect forecast: how the enemies that an agent sees will change next.

Usage: python -m benchmarks.teams.foresight [SEEDS]. Run it again to finish what is left.
"""

import copy
import sys
from itertools import product

import numpy as np
import pandas as pd
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnvWrapper

import agent_zoo
from agent_zoo.common.encoding import decode
from agent_zoo.common.seeds import Purpose, env_seed
from agent_zoo.runs.config import plan
from benchmarks import RESULTS
from opponent_envs import make_vec_env
from opponent_envs.battle.orders import STOP
from opponent_envs.toolkit import LEFT, enemy_rows

FILE = RESULTS / "teams" / "foresight.csv"
CASES = {
    "protoss_5_vs_5": {"scenario": "protoss_5_vs_5"},
    # Each game's enemy hunts one type of unit, which only its moves give away.
    "hunters": {
        "scenario": "terran_3_vs_3",
        "unit_weights": [1, 1, 0],
        "starts": "reflected",
        "opponent": "hunters-v1/train",
    },
}


class Foresight(VecEnvWrapper):
    """Appends what a copy of the game does to the enemies' columns while the team stands still.

    The copy has the game's random stream, so its enemies give the orders that the real ones will.
    """

    def __init__(self, venv, blank=False):
        self._columns, self._blank = np.array(enemy_rows(venv.observation_space)[0]), blank
        width = venv.observation_space.shape[0] + self._columns.size
        super().__init__(venv, spaces.Box(-2, 2, (width,)))

    def _with_forecast(self, observations):
        changes = np.zeros((len(observations), *self._columns.shape), np.float32)
        if not self._blank:
            # As bytes: NumPy would copy field by field.
            self.ahead.records.view(np.uint8)[:] = self.venv.batch.records.view(np.uint8)
            self.ahead.actions[LEFT] = STOP
            self.ahead.step()
            now, then = (
                observations[:, self._columns],
                self.ahead.observe(LEFT)[0][:, self._columns],
            )
            changes = (then - now) * (now.any(2) & then.any(2))[..., None]
        return np.hstack([observations, changes.reshape(len(changes), -1)])

    def reset(self):
        observations = self.venv.reset()
        self.ahead = copy.deepcopy(self.venv.batch)
        return self._with_forecast(observations)

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        for info in (infos[row] for row in np.flatnonzero(dones)):
            info["terminal_observation"] = np.pad(
                info["terminal_observation"], (0, self._columns.size)
            )
        return self._with_forecast(observations), rewards, dones, infos


def _win_rate(model, venv):
    """Count each slot's first game alone, so that short games are not favoured."""
    observations, wins = venv.reset(), {}
    while len(wins) < venv.num_envs:
        actions = model.predict(observations, None, None, True, venv.action_masks())[0]
        observations, _, dones, infos = venv.step(actions)
        for row in np.flatnonzero(dones):
            wins.setdefault(row, infos[row]["is_success"])
    return np.mean([*wins.values()])


def row(case, forecast, seed, **changes):
    config = plan("battle-v1", "mappo", changes=changes)

    def games(count, games_seed):
        venv = make_vec_env(config.game, count, games_seed, per_agent=True, **CASES[case])
        return Foresight(venv, blank=forecast == "blank")

    settings = {name: decode(value, name) for name, value in config.arguments.items()}
    model = agent_zoo.MAPPO(config.policy, games(config.n_envs, None), seed=seed, **settings)
    model.env.seed(env_seed(Purpose.TRAINING, seed))
    model.learn(config.steps)
    wins = _win_rate(model, games(config.final_games, env_seed(Purpose.EVALUATION, 0)))
    run = {"case": case, "forecast": forecast, "seed": seed}
    return run | {"steps": config.steps, "win_rate": round(wins, 4)}


if __name__ == "__main__":
    torch.set_num_threads(1)
    rows = pd.read_csv(FILE).to_dict("records") if FILE.exists() else []
    for seed, case, forecast in product(
        range(int(*sys.argv[1:] or [5])), CASES, ("perfect", "blank")
    ):
        if not any((r["case"], r["forecast"], r["seed"]) == (case, forecast, seed) for r in rows):
            rows.append(row(case, forecast, seed))
            pd.DataFrame(rows).to_csv(FILE, index=False)
