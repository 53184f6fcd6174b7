"""Exact best responses, by backward induction over the clock, the pitch and a script's memory."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from opponent_envs.core.batch import Batch
from opponent_envs.core.jit import kernel
from opponent_envs.core.players import PLAYER, STYLE, WEIGHT
from opponent_envs.core.policies import memoryless_probs
from opponent_envs.core.record import RIGHT, Tables
from opponent_envs.core.responses import NotSolvableError, Response
from opponent_envs.soccer import opponents
from opponent_envs.soccer.board import DIGEST, Board, set_up
from opponent_envs.soccer.duellists import LEARNS
from opponent_envs.soccer.game import Soccer
from opponent_envs.soccer.rules import ACTION_COUNT

_ROWS_AT_ONCE = 8192


class Conduct(NamedTuple):
    """How the right side plays, as (phase, situation, ...) arrays."""

    chances: Callable[[int], np.ndarray]  # Of each action, at this step.
    next_phases: np.ndarray


def _ask_script(
    records: np.ndarray,
    tables: Tables,
    situations: np.ndarray,
    probs: np.ndarray,
    next_phases: np.ndarray,
) -> None:
    g = records[0]
    for phase in range(len(probs)):
        for number in range(len(situations)):
            set_up(g, situations, number)
            g["phase"][RIGHT] = phase
            opponents.state_probs(g, tables, RIGHT, probs[phase, number])
            next_phases[phase, number] = opponents.next_phase(g, RIGHT)


def _back_up(
    following: np.ndarray,
    probs: np.ndarray,
    next_phases: np.ndarray,
    values: np.ndarray,
    action_values: np.ndarray,
    best: np.ndarray,
) -> None:
    """Given the next step's values, write this step's for each action, and for the best."""
    for phase in range(len(probs)):
        for number in range(len(following)):
            later, most = values[next_phases[phase, number]], -np.inf
            for left in range(ACTION_COUNT):
                value = 0.0
                for right in range(ACTION_COUNT):
                    value += probs[phase, number, right] * later[following[number, left, right]]
                action_values[phase, number, left], most = value, max(most, value)
            best[phase, number] = most


_ask_script, back_up = kernel(_ask_script, DIGEST), kernel(_back_up, DIGEST)


class Solver:
    """Solves each type of an opponent, which may be anything that `opponent=` takes."""

    def __init__(self, game: Soccer, opponent: Any) -> None:
        self.board, self._game = Board(game), game
        self.seat = Batch(game, 1, None, opponent).seats[RIGHT]

    def conduct(self, kind: int) -> Conduct:
        if kind in self.seat.policies:
            probs = partial(self._ask_policy, kind)
            return Conduct(probs, np.zeros((1, self.board.count), np.int8))
        row, count = self.seat.lineup[kind], self.board.count
        script = (*opponents.SCRIPTS, "random")[int(row[PLAYER])]
        if opponents.phase_count(script) > 1 and row[STYLE + LEARNS]:
            raise NotSolvableError(f"{self.seat.names[kind]} learns from game to game")
        next_phases = np.zeros((opponents.phase_count(script), count), np.int8)
        records, tables = self._game.template().reshape(1), self._game.tables_for({script})
        records["player"], records["style"] = row[PLAYER], row[STYLE:]

        def ask(step: int) -> np.ndarray:
            records["steps"], weights = step, np.ones((*next_phases.shape, ACTION_COUNT))
            if script != "random":
                _ask_script(records, tables, self.board.situations, weights, next_phases)
            # Two players on one cell, which never happens, may leave a script with no action.
            return weights / weights.sum(2, keepdims=True).clip(1e-300)

        always = ask(0)
        return Conduct(ask if script in opponents.NEED_MINIMAX else lambda _: always, next_phases)

    @cached_property
    def _onlooker(self) -> Batch:
        """A batch to set situations up in, to see what a policy would observe there."""
        batch = Batch(self._game, _ROWS_AT_ONCE)
        batch.reset(0)
        return batch

    def _ask_policy(self, kind: int, step: int) -> np.ndarray:
        model, name = self.seat.players[kind], self.seat.names[kind]
        parts, batch, rng = [], self._onlooker, np.random.default_rng(step)
        for first in range(0, self.board.count, batch.size):
            some = self.board.situations[first : first + batch.size]
            records = batch.records[: len(some)]
            records["carrier"], records["steps"] = some[:, 0], step
            records["x"], records["y"] = some[:, [1, 3]], some[:, [2, 4]]
            records["rival_seen_at"][:, RIGHT, 0] = self._game.width - 1 - some[:, 1]
            records["rival_seen_at"][:, RIGHT, 1] = some[:, 2]
            seen, masks = batch.observe(RIGHT, np.arange(len(some)))
            parts.append(memoryless_probs(model, name, batch.spaces[RIGHT], seen, masks, rng))
        return np.concatenate(parts)[None]

    def backed_up(self, conduct: Conduct) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each step's values and action values, from the last back, in reused arrays."""
        board, (probs, next_phases) = self.board, conduct
        values, earlier = np.tile(board.final_values(), (2, len(next_phases), 1))
        action_values = np.empty((*next_phases.shape, ACTION_COUNT))
        for step in reversed(range(board.steps)):
            back_up(board.following, probs(step), next_phases, values, action_values, earlier)
            values, earlier = earlier, values
            yield values, action_values

    def best_value(self, kind: int) -> float:
        *_, (values, _) = self.backed_up(self.conduct(kind))
        return float(self.board.starts @ values[0, : self.board.count])

    def responses(self) -> list[Response]:
        names, weights = self.seat.names, self.seat.lineup[:, WEIGHT].tolist()
        return [
            Response(names[k], weights[k], self.best_value(k)) for k in self.seat.members.tolist()
        ]
