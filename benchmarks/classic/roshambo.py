"""The bots' own rows, and learning against some of them: `python -m benchmarks.classic.roshambo`.

`bots` scores some bots that have a published row. `splits` trains on 33 to meet the other 10.
"""

import json
import sys

import numpy as np
import torch

from agent_zoo.benchmark.scoring import against_each, play_matches
from agent_zoo.common.seeds import Purpose, env_seed
from agent_zoo.registry import find_task
from agent_zoo.runs.config import plan
from agent_zoo.runs.training import build_model
from benchmarks import RESULTS
from opponent_envs.rps.roshambo import bots

TASK = find_task("rps-roshambo-v0")
# Return and exploitability, from the cross-table of Lanctot et al. (2023).
PUBLISHED = {
    "greenberg": (288.15, 3.65),
    "iocainebot": (255.00, 5.01),
    "biopic": (196.37, 36.67),
    "phasenbott": (232.25, 111.71),
    "randbot": (0.23, 1.20),
    "rockbot": (-610.12, 1000),
}
EPISODES, REPLAYED, SPLITS, SPLIT_STEPS = 100, 3, range(5, 10), 2_000_000  # 0 to 4 were for tuning.
_FEWER = TASK.model_copy(update={"matches": EPISODES})


def _summary(results):
    return [round(float(results.mean()), 3), round(float(results.var(ddof=1)) / results.size, 4)]


def _against(agent, opponent):
    """Return the mean against each member, with the variance of that mean."""
    return {name: _summary(each) for name, each in against_each(agent, _FEWER, opponent).items()}


def bot_rows():
    """A maximum of noisy means is too high, so the worst opponents are met again, in full."""
    for name in PUBLISHED:
        bot = f"roshambo:{name}"
        means = _against(bot, "roshambo")
        worst = sorted(means, key=means.get)[:REPLAYED]
        seeds = (env_seed(Purpose.EVALUATION, 1, part) for part in range(REPLAYED))
        again = {
            rival: _summary(play_matches(bot, TASK, TASK.matches, seed, opponent=rival).results)
            for rival, seed in zip(worst, seeds)
        }
        yield {"bot": name, "against": means, "again": again}


def split_rows():
    for seed in SPLITS:
        names = np.random.default_rng(seed).permutation(list(bots())).tolist()
        changes = {"opponent": dict.fromkeys(names[10:], 1), "seed": seed, "steps": SPLIT_STEPS}
        model = build_model(plan(TASK.name, "predictor-bank", changes=changes))
        model.learn(SPLIT_STEPS, log_interval=None)
        yield {"seed": seed, "against": _against(model, dict.fromkeys(names[:10], 1))}


if __name__ == "__main__":
    torch.set_num_threads(1)
    for part in sys.argv[1:] or ("bots", "splits"):
        rows = []
        for row in {"bots": bot_rows, "splits": split_rows}[part]():
            rows.append(json.dumps(row))
            (RESULTS / "classic" / f"{part}.json").write_text("[\n" + ",\n".join(rows) + "\n]\n")
