"""The exact baselines on the poker tasks: `python -m benchmarks.classic.poker`."""

import json

import numpy as np

from agent_zoo.benchmark.scoring import play_matches
from agent_zoo.evaluation.scores import margin, seated
from agent_zoo.registry import find_task
from benchmarks import RESULTS
from opponent_envs.poker import BayesianPlayer, RestrictedNash
from opponent_envs.toolkit import LEFT, find

TASKS = ("kuhn-pace-v0", "leduc-archetypes-v0")
CONFIDENCES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)
MATCHES, WATCHED = 5000, 200


def _mean_exploitability(player, task):
    """Over the hands of some matches against the held-out set."""
    batch = seated(player, task.game, WATCHED, **task.options, opponent=task.opponent("held-out"))
    batch.reset(0)
    (policy,), hands = batch.seats[LEFT].policies.values(), []
    while not batch.status.all():
        begins = (batch.records["steps"] == 0) & (batch.status == 0)
        batch.step_running()
        hands.append(player.exploitability(policy.state)[begins])
    return np.concatenate(hands).mean()


def _row(task, kind, confidence, player, exploitability):
    row = {"task": task.name, "kind": kind, "confidence": confidence}
    for which, opponent in task.opponents.items():
        results = play_matches(player, task, MATCHES, opponent=opponent).results.mean(1)
        row[which] = [round(float(results.mean()), 5), round(margin(results), 5)]
    return row | {"exploitability": round(float(exploitability), 5) + 0.0}


def rows(task):
    game, prior = find(task.game).setup(**task.options).game, task.opponent("train")
    yield _row(task, "equilibrium", 0, "equilibrium", 0)
    for confidence in CONFIDENCES:
        fixed, bayes = (kind(game, prior, confidence) for kind in (RestrictedNash, BayesianPlayer))
        yield _row(task, "restricted Nash", confidence, fixed, fixed.exploitability)
        yield _row(task, "Bayesian", confidence, bayes, _mean_exploitability(bayes, task))


if __name__ == "__main__":
    lines = [json.dumps(row) for name in TASKS for row in rows(find_task(name))]
    (RESULTS / "classic" / "poker.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
