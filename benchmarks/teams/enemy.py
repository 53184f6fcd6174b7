"""Retrains `mappo` against each candidate for Battle-v1's enemy, on protoss alone."""

import pandas as pd
import torch

from agent_zoo import evaluate
from agent_zoo.runs.config import plan
from agent_zoo.runs.training import build_model, train_in_memory
from benchmarks import RESULTS

CANDIDATES = ("attack_closest", "engine(lapse=0)", "engine(lapse=0.1)", "engine(lapse=1)")


def win_rate(opponent):
    changes = {"seed": 100, "steps": 8_000_000, "opponent": opponent}
    config = plan("battle-v1", "mappo", changes=changes)
    agent = train_in_memory(build_model(config), config)
    return evaluate(agent, config.game, 3000, seed=9, deterministic=True).win_rate


if __name__ == "__main__":
    torch.set_num_threads(1)
    table = pd.DataFrame({"opponent": CANDIDATES, "win_rate": map(win_rate, CANDIDATES)})
    table.round(4).to_csv(RESULTS / "fidelity" / "candidates.csv", index=False)
