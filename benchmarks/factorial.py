"""What each part of Liu et al.'s agents adds, from the 2 x 2 x 2 design that the eight form."""

import numpy as np

from agent_zoo.registry import DRON_AGENTS
from agent_zoo.runs.grouping import group_runs
from agent_zoo.runs.over_seeds import with_margin
from agent_zoo.runs.report import markdown_table
from benchmarks import RESULTS

_CELLS = [name for name in DRON_AGENTS if not name.startswith("dqn")]


def _halves(part):
    return [name for name in _CELLS if part in name], [name for name in _CELLS if part not in name]


# The agents with a part, and those without it.
CONTRASTS = {
    "the opponent features": (["dqn-features"], ["dqn"]),
    "Moe, for Fc2": _halves("moe"),
    "dueling": _halves("dual"),
    "the decoupled target": _halves("decouple"),
}


def effects(by_agent):
    """Return each part's effect in each seed, given a value for each seed of each agent."""
    return {
        part: np.subtract(*(np.mean([by_agent[name] for name in half], 0) for half in halves))
        for part, halves in CONTRASTS.items()
    }


def steps_to(goal, steps, rewards):
    """Return each seed's steps at its first test that met the goal, or else at its last."""
    met = rewards >= goal
    first = np.where(met.any(1), met.argmax(1), -1)
    return steps[np.arange(len(steps)), first]


def table(sweep, digits, goal):
    groups = {g.label: g for g in group_runs(RESULTS / sweep) if g.label in DRON_AGENTS}
    finals = effects({name: g.final() / g.match_length for name, g in groups.items()})
    steps = {name: steps_to(goal, g.column("steps"), g.rewards()) for name, g in groups.items()}
    rows = [
        [part, with_margin(finals[part], digits), with_margin(later / 1e6, 2)]
        for part, later in effects(steps).items()
    ]
    reached = np.concatenate([g.best_epoch() >= goal for g in groups.values()])
    return (
        f"{markdown_table(['Adding', 'Final reward', f'Million steps to {goal}'], rows)}\n\n"
        f"Runs that reached {goal}: {reached.sum()} of {len(reached)}. "
        f"Mean steps: {np.mean([*steps.values()]) / 1e6:.2f} million."
    )
