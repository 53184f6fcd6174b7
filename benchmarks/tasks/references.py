"""Measures reference scores anew: `python -m benchmarks.tasks.references RUNS [TASK[/SET] ...]`.

A new task's are then copied into agent_zoo/registry/tasks.json, and never change.
"""

import json
import sys
from pathlib import Path

import numpy as np

from agent_zoo.benchmark.references import measure_missing, measured, reference_runs
from agent_zoo.benchmark.scoring import mean_reward
from agent_zoo.registry import CORE_SUITE, Reference, find_task
from benchmarks.tasks.bayesian import bayesian_value
from benchmarks.tasks.memoryless import best_memoryless
from opponent_envs.core.styles import read_style
from opponent_envs.poker import BayesianPlayer
from opponent_envs.soccer.duellists import Duellist
from opponent_envs.soccer.solver import Solver
from opponent_envs.toolkit import find


def _game(task):
    return find(task.game).setup(**task.options).game


def _told(game, opponent):
    return sum(each.weight * each.value for each in game.best_responses(opponent))


def searched(task, which, out):
    game, opponent = _game(task), task.opponent(which)
    solver, switches = Solver(game, opponent), task.options.get("switch_per_game")
    return Reference(
        floor=best_memoryless(solver),
        ceiling=_told(game, opponent),
        attainable=None if switches else bayesian_value(solver, task.match_length),
    )


def against_learners(task, which, out):
    """To a player told its rule, a learner is a keeper of a known lean in each game.

    That lean is even until it has seen enough. To a player with no memory it always is, since each
    member has a twin that covers the other row.
    """
    game, games, values = _game(task), task.match_length, []
    even = _told(game, "keeper")
    for name in game.mixtures[task.opponent(which)]:
        style = dict(zip(Duellist.model_fields, read_style(game, name).values))
        known, blind = _told(game, f"keeper(lean={(1 + style['trust']) / 2})"), 1 + style["order"]
        values.append((blind * even + (games - blind) * known) / games)
    return Reference(floor=even, ceiling=np.mean(values))


def solved(task, which, out):
    game, opponent = _game(task), task.opponent(which)
    attainable = mean_reward(BayesianPlayer(game, opponent), task, task.matches, opponent=opponent)
    return Reference(
        floor=game.best_fixed_value(opponent), ceiling=_told(game, opponent), attainable=attainable
    )


def beside_greenberg(task, which, out):
    """No ceiling is known, so the competition's best bot stands in, on the entries' own matches."""
    best = mean_reward("roshambo:greenberg", task, task.matches, opponent=task.opponent(which))
    return Reference(floor=0, ceiling=best)


def trained(task, which, out):
    runs = reference_runs(task, [which], out)
    for folder, outcome in measure_missing(runs, -1, "cpu"):
        if isinstance(outcome, str):
            sys.exit(f"{folder}: {outcome}")
    return measured(runs)[which]


METHODS = {"soccer-keepers-v1": against_learners, "soccer": searched, "rps": beside_greenberg}
METHODS |= {"kuhn": solved, "leduc": solved}

if __name__ == "__main__":
    out, *names = sys.argv[1:]
    for name, _, only in (each.partition("/") for each in names or CORE_SUITE):
        task = find_task(name)
        method = METHODS.get(name) or METHODS.get(name.partition("-")[0], trained)
        for which in [only] if only else task.opponents:
            found = method(task, which, Path(out)).model_dump(exclude_defaults=True)
            print(json.dumps([name, which, {k: round(v, 4) for k, v in found.items()}]), flush=True)
