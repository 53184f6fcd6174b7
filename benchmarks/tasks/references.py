"""Measures reference scores anew: `python -m benchmarks.tasks.references RUNS [TASK[/SET] ...]`.

A new task's are then copied into agent_zoo/registry/tasks.json, and never change.
"""

import json
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np

from agent_zoo.benchmark.references import BUDGETS, SEEDS, measure_missing, measured, reference_runs
from agent_zoo.benchmark.scoring import mean_reward, play_matches
from agent_zoo.evaluation.scores import margin
from agent_zoo.registry import CORE_SUITE, Reference, find_task
from agent_zoo.runs.config import plan
from agent_zoo.runs.training import build_model, train_in_memory
from benchmarks.tasks.bayesian import bayesian_value
from benchmarks.tasks.memoryless import best_memoryless
from opponent_envs.core.styles import read_style
from opponent_envs.poker import BayesianPlayer
from opponent_envs.soccer.duellists import Duellist
from opponent_envs.soccer.solver import Solver
from opponent_envs.toolkit import RIGHT, find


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


@cache
def _battler(name, agent, members, budgets):
    changes = {"opponent": dict.fromkeys(members, 1), "steps": budgets * find_task(name).steps}
    config = plan(name, agent, changes=changes | {"seed": SEEDS[0]})
    model = train_in_memory(build_model(config), config)
    model.deterministic = True
    return model


def specialists(task, which, out):
    """A one-hot of dozens of hunters teaches slowly, so the ceiling is an agent for each prey.

    The three sets that are drawn from one population share their reference agents.
    """
    game, sets = _game(task), [which] if which == "new-kinds" else list(task.opponents)[:3]
    members = [name for each in sets for name in game.mixtures[task.opponent(each)]]
    floor = _battler(task.name, "memoryless-ppo", tuple(members), BUDGETS)
    play = partial(play_matches, task=task, count=task.matches, opponent=task.opponent(which))
    floors = play(floor).results.mean(1)
    names = find(task.game).setup(opponent=task.opponent(which)).batch(1).seats[RIGHT].names
    ceilings = np.zeros_like(floors)
    for prey in ("prey=1", "prey=2"):
        played = play(_battler(task.name, "mappo", tuple(m for m in members if prey in m), 1))
        its = np.array([prey in names[kind] for kind in played.types[:, 0]])
        ceilings[its] = played.results.mean(1)[its]
    return Reference(floor=floors.mean(), ceiling=ceilings.mean(), margin=margin(ceilings - floors))


def trained(task, which, out):
    runs = reference_runs(task, [which], out)
    for folder, outcome in measure_missing(runs, -1, "cpu"):
        if isinstance(outcome, str):
            sys.exit(f"{folder}: {outcome}")
    return measured(runs)[which]


METHODS = {"soccer-keepers-v1": against_learners, "soccer": searched, "rps": beside_greenberg}
METHODS |= {"kuhn": solved, "leduc": solved, "battle-hunters-v1": specialists}

if __name__ == "__main__":
    out, *names = sys.argv[1:]
    for name, _, only in (each.partition("/") for each in names or CORE_SUITE):
        task = find_task(name)
        method = METHODS.get(name) or METHODS.get(name.partition("-")[0], trained)
        for which in [only] if only else task.opponents:
            found = method(task, which, Path(out)).model_dump(exclude_defaults=True)
            print(json.dumps([name, which, {k: round(v, 4) for k, v in found.items()}]), flush=True)
