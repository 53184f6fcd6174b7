"""Plays an agent's matches on a task, game by game."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agent_zoo.benchmark.copies import own_copy
from agent_zoo.benchmark.entries import SWITCH_OFFSETS
from agent_zoo.common.names import distinct
from agent_zoo.common.seeds import Purpose, env_seed
from agent_zoo.evaluation.predictions import Accuracy, predictions
from agent_zoo.evaluation.scores import ExpectedRewards, rounds, scored_step, seated, unstated_way
from agent_zoo.evaluation.seats import cannot_sit_right, unlike_seats
from agent_zoo.learners.base import Learner
from agent_zoo.registry import Task
from opponent_envs.toolkit import LEFT, NO_SWITCHES, RIGHT, RUNNING, Batch, Playing, find

_SWITCH_CHANCE = 0.1  # Where the task itself has none.
_SEED = env_seed(Purpose.EVALUATION, 0)
_CROSS_PLAY_SHARE = 10
_PREDICTED_MATCHES = 100
_FIRST_MEMBER_PART = 3  # The seeds below are the reference runs'.


class Matches(NamedTuple):
    results: np.ndarray  # (match, game)
    types: np.ndarray  # The opponent's, in each of those.
    gates: dict[str, list[float]]  # A Moe agent's mean weights, by the opponent's type.


def _play_out(
    agent: Any, batch: Batch, expected: ExpectedRewards | None, gates: dict[int, Any], side: int
) -> tuple[np.ndarray, np.ndarray]:
    records = batch.records
    rewards = np.zeros((batch.size, batch.episode.match_length))
    types = np.zeros(rewards.shape, int)
    while len(live := np.flatnonzero(batch.status == RUNNING)):
        games, opponents = records["games_played"][live], records["type"][live, RIGHT]
        types[live, games] = opponents
        if hasattr(agent, "gate_weights") and records["match_steps"][live[0]] % 10 == 9:
            weights = agent.gate_weights(batch.observe(LEFT, live)[0])
            for kind in np.unique(opponents).tolist() if weights is not None else ():
                rows = (opponents == kind).repeat(batch.team_sizes[LEFT])
                gates[kind] = gates.get(kind, 0) + weights[rows].sum(0)
        earned = scored_step(batch, live, expected)
        rewards[live, games] += earned if side == LEFT else batch.rewards[live, side]
    return rewards, types


def play_matches(
    agent: Any, task: Task, count: int, seed: int = _SEED, side: int = LEFT, **changes: Any
) -> Matches:
    """Play `count` matches or more. Every agent meets the same, which no training run plays.

    A user's agent may size its memory on its first call, or keep it where no copy reaches, so it
    is always shown as many games at once.

    :param side: whose results are returned. The agent sits on the left.
    """
    parts, options = [], task.options | task.test_options | changes
    gates: dict[int, Any] = {}
    players = (agent, getattr(options["opponent"], "model", options["opponent"]))
    plain = all(isinstance(each, Learner | str | Path) for each in players)
    games = max(count, 2 if plain else task.matches)
    for batch in rounds(own_copy(agent), task.game, games, seed, **options):
        expected = None if task.measure == "wins" else batch.game.expected_rewards(batch)
        parts.append(_play_out(agent, batch, expected, gates, side))
        if len(parts) * batch.size >= count:
            break
    rewards, types = (np.concatenate(column)[:games] for column in zip(*parts))
    names = batch.seats[RIGHT].names
    shares = {names[kind]: (total / total.sum()).tolist() for kind, total in sorted(gates.items())}
    return Matches(1.0 * (rewards > 0) if task.measure == "wins" else rewards, types, shares)


def mean_reward(agent: Any, task: Task, count: int, seed: int = _SEED, **changes: Any) -> float:
    """Return the reward a game, whatever the task's own measure."""
    task = task.model_copy(update={"measure": "reward"})
    return round(float(play_matches(agent, task, count, seed, **changes).results.mean()), 5)


def around_a_switch(matches: Matches) -> list[float | None]:
    """Return the mean result at each offset from a switch, leaving out games past another one."""
    switches = np.diff(matches.types, prepend=matches.types[:, :1]) != 0
    spells, (rows, games) = switches.cumsum(1), switches.nonzero()
    means = []
    for offset in SWITCH_OFFSETS:
        at = (games + offset).clip(0, switches.shape[1] - 1)
        usable = (at == games + offset) & (spells[rows, at] == spells[rows, games] - (offset < 0))
        means.append(float(matches.results[rows, at][usable].mean()) if usable.any() else None)
    return means


def _switching(agent: Any, task: Task, on_train: Matches) -> Matches:
    """Return matches with switches between the train opponents, if the task can have any."""
    probe = {"opponent": task.opponent("train"), "switch_per_game": _SWITCH_CHANCE}
    if task.options.get("switch_per_game"):
        return on_train
    try:
        seated("random", task.game, 1, **task.options | probe)
    except ValueError:
        return on_train
    return play_matches(agent, task, task.matches // 2, **probe)


def against_each(agent: Any, task: Task, opponent: Any) -> dict[str, np.ndarray]:
    """Return (match, game) results against each member of a mixture, for `task.matches` each."""
    seat = seated("random", task.game, 1, **task.options, opponent=opponent).seats[RIGHT]
    results, names = {}, distinct(seat.names)
    for kind in seat.members.tolist():
        name, seed = seat.names[kind], env_seed(Purpose.EVALUATION, 0, _FIRST_MEMBER_PART + kind)
        played = play_matches(
            agent, task, task.matches, seed, opponent=seat.players.get(kind, name)
        )
        results[names[kind]] = played.results
    return results


def _measure_population(agent: Any, task: Task) -> dict[str, Any]:
    sets = {which: against_each(agent, task, each) for which, each in task.opponents.items()}
    return {
        "by_game": {k: np.mean([*v.values()], (0, 1)).round(5).tolist() for k, v in sets.items()},
        "by_opponent": {
            which: {name: round(float(results.mean()), 5) for name, results in members.items()}
            for which, members in sets.items()
        },
        "around_switch": [None] * len(SWITCH_OFFSETS),
        "gates": {},
    }


def measure(agent: Any, task: Task) -> dict[str, Any]:
    """Return what an entry holds of an agent's play against the task's own opponents."""
    if task.measure == "aggregate":
        return _measure_population(agent, task)
    played = {
        which: play_matches(agent, task, task.matches, opponent=opponent)
        for which, opponent in task.opponents.items()
    }
    around = around_a_switch(_switching(agent, task, played["train"]))
    return {
        "by_game": {name: each.results.mean(0).round(5).tolist() for name, each in played.items()},
        "around_switch": [value and round(value, 5) for value in around],
        "gates": {name: np.round(row, 5).tolist() for name, row in played["train"].gates.items()},
    }


def predictions_of(agent: Any, task: Task) -> dict[str, dict[str, Accuracy]]:
    """Return how well the agent's own model, if it has one, predicts each set."""
    count, options = min(task.matches, _PREDICTED_MATCHES), task.options | task.test_options
    found = {
        which: predictions(own_copy(agent), task.game, count, _SEED, **options, opponent=opponent)
        for which, opponent in task.opponents.items()
    }
    for which in found.keys() - {"train"}:  # A stranger may have a known type's name.
        found[which].pop("type", None)
    return {which: each for which, each in found.items() if each}


def no_cross_play(task: Task) -> str | None:
    """Say why agents that trained on the left cannot meet each other, if they cannot."""
    setup = find(task.game).setup(**task.options)
    # In a game of turns, the other seat faces decisions that an agent has never seen.
    return (unlike_seats if setup.game.rules.mover else cannot_sit_right)(setup)


def on_the_right(agent: Any, task: Task) -> Any:
    """An agent that states no way of playing is asked to play as it does on the left."""
    way = unstated_way(task.game)
    return Playing(own_copy(agent), way) if hasattr(agent, "predict") else agent


def cross_play(agent: Any, other: Any, task: Task) -> tuple[float, float]:
    """Return the agent's reward a game on the left against another, and minus the other's."""
    count = max(task.matches // _CROSS_PLAY_SHARE, 1)
    left = mean_reward(agent, task, count, opponent=on_the_right(other, task), **NO_SWITCHES)
    if other is agent:
        return left, -left
    return left, -mean_reward(other, task, count, opponent=on_the_right(agent, task), **NO_SWITCHES)
