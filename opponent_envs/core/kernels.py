"""The loops that run any game's rules over a batch of records."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from opponent_envs.core.game import Rules
from opponent_envs.core.jit import copy_record, fill, kernel, rule, source_digest
from opponent_envs.core.play import build_play
from opponent_envs.core.record import LEFT, RIGHT, RUNNING, TERMINATED, TRUNCATED, Record, Tables

REFUSED = -1
# What a step does with a game whose episode is over.
REFUSE, RESTART, SKIP = range(3)
_BLOCK = 64  # `cycle` steps this many games, then observes them while they are still in the cache.


class Kernels(NamedTuple):
    """A game's loops. A batch binds the first argument of those that play: the ended games."""

    restart: Callable[..., None]
    accepts: Callable[..., bool]
    step: Callable[..., int]
    results: Callable[..., None]
    observe: Callable[..., None]
    state: Callable[..., None]
    turn: Callable[..., None]
    cycle: Callable[..., int]
    reply: Callable[..., int]


@rule
def _acceptable(records: np.ndarray, actions: np.ndarray, if_finished: int) -> bool:
    refused = False
    for index in range(len(records) if if_finished == REFUSE else 0):
        refused |= records[index]["status"] != RUNNING
    for side in range(2):
        count = records[0]["action_count"][side]
        for action in actions[side].flat:
            refused |= (action < 0) | (action >= count)
    return not refused


@cache
def rules_digest(rules: Rules, dtype: np.dtype) -> str | None:
    """Return what a game's compiled loops are cached under."""
    return source_digest(filter(None, rules), f"{rules.advance.__module__} {dtype}")


@cache
def build_kernels(rules: Rules, dtype: np.dtype) -> Kernels:
    """Bind the loops to one game. Each compiles when first called."""
    begin_match, play, take_turns, reply_in, show_member, show_turn = build_play(rules)
    whole_state, masked, takes_turns = rules.state, rules.mask is not None, rules.mover is not None

    @rule
    def show(
        g: Record, tables: Tables, side: int, observations: np.ndarray, masks: np.ndarray, row: int
    ) -> None:
        for member in range(g["team_size"][side]):
            fill(observations[row + member], 0)
            show_member(g, tables, side, member, observations[row + member], masks[row + member])

    def restart(records: np.ndarray, tables: Tables, lineup: np.ndarray, games: np.ndarray) -> None:
        for index in games:
            begin_match(records[index], tables, lineup)

    def accepts(records: np.ndarray, actions: np.ndarray, if_finished: int) -> bool:
        return _acceptable(records, actions, if_finished)

    def step(
        kept: np.ndarray,
        records: np.ndarray,
        tables: Tables,
        lineup: np.ndarray,
        actions: np.ndarray,
        if_finished: int,
    ) -> int:
        """Return how many episodes ended, or REFUSED with nothing changed."""
        if not _acceptable(records, actions, if_finished):
            return REFUSED
        ended = 0
        for index in range(len(records)):
            g = records[index]
            if g["status"] != RUNNING:
                if if_finished == RESTART:
                    begin_match(g, tables, lineup)
                    if takes_turns:
                        take_turns(g, tables, lineup, kept, actions[:, index], False)
                continue
            play(g, tables, lineup, kept, actions[:, index])
            ended += g["status"] != RUNNING
        return ended

    def reply(
        kept: np.ndarray,
        records: np.ndarray,
        tables: Tables,
        lineup: np.ndarray,
        actions: np.ndarray,
        asked: bool,
    ) -> int:
        """Let the side that does not decide move on, and return how many games await a policy."""
        waiting = 0
        for index in range(len(records)):
            waiting += reply_in(records[index], tables, lineup, kept, actions[:, index], asked)
        return waiting

    def results(
        records: np.ndarray, rewards: np.ndarray, status: np.ndarray, outcomes: np.ndarray
    ) -> None:
        for index in range(len(records)):
            g = records[index]
            rewards[index], status[index] = g["reward"][LEFT], g["status"]
            outcomes[index] = np.sign(g["match_score"]) * (g["status"] != RUNNING)

    def observe(
        records: np.ndarray,
        tables: Tables,
        games: np.ndarray,
        sides: int,
        observations: np.ndarray,
        masks: np.ndarray,
    ) -> None:
        row = 0
        masks.fill(not masked)
        for side in range(sides == RIGHT, 1 + (sides != LEFT)):
            for index in games:
                g = records[index]
                show(g, tables, side, observations, masks, row)
                row += g["team_size"][side]

    def state(
        records: np.ndarray, tables: Tables, games: np.ndarray, side: int, states: np.ndarray
    ) -> None:
        for row in range(len(games)):
            fill(states[row], 0)
            whole_state(records[games[row]], tables, side, states[row])

    def turn(
        records: np.ndarray, side: int, numbers: np.ndarray, starts: np.ndarray, draws: np.ndarray
    ) -> None:
        row = 0
        for index in range(len(records)):
            g = records[index]
            for member in range(g["team_size"][side]):
                show_turn(g, side, member, numbers, starts, draws, row)
                row += 1

    def cycle(
        kept: np.ndarray,
        records: np.ndarray,
        tables: Tables,
        lineup: np.ndarray,
        actions: np.ndarray,
        rewards: np.ndarray,
        outcomes: np.ndarray,
        flags: np.ndarray,
        left_rows: np.ndarray | None,
        left_masks: Any,
        right_rows: np.ndarray | None,
        right_masks: Any,
    ) -> int:
        """Step, restart and observe in one pass. A side whose arrays are None is not observed."""
        if not _acceptable(records, actions, SKIP):
            return REFUSED
        ended = 0
        if left_rows is not None:
            left_masks.fill(not masked)
            left = left_rows.reshape(-1, left_rows.shape[-1])
            left_allowed = left_masks.reshape(-1, left_masks.shape[-1]).view(np.int8)
        if right_rows is not None:
            right_masks.fill(not masked)
            right = right_rows.reshape(-1, right_rows.shape[-1])
            right_allowed = right_masks.reshape(-1, right_masks.shape[-1]).view(np.int8)
        for first in range(0, len(records), _BLOCK):
            last = min(first + _BLOCK, len(records))
            for index in range(first, last):
                g = records[index]
                play(g, tables, lineup, kept, actions[:, index])
                status = g["status"]
                outcome = np.sign(g["match_score"]) * (status != RUNNING)
                rewards[LEFT, index], rewards[RIGHT, index] = g["reward"][LEFT], g["reward"][RIGHT]
                outcomes[LEFT, index], outcomes[RIGHT, index] = outcome, -outcome
                if status != RUNNING:
                    copy_record(kept[len(records) + ended], g)
                    ended += 1
                    begin_match(g, tables, lineup)
                    if takes_turns:
                        take_turns(g, tables, lineup, kept, actions[:, index], False)
                flags[0, index], flags[1, index] = status == TERMINATED, status == TRUNCATED
                flags[2, index] = g["steps"] == 0
            for index in range(first, last):
                g = records[index]
                if left_rows is not None:
                    show(g, tables, LEFT, left, left_allowed, index * g["team_size"][LEFT])
                if right_rows is not None:
                    show(g, tables, RIGHT, right, right_allowed, index * g["team_size"][RIGHT])
        return ended

    loops = (restart, accepts, step, results, observe, state, turn, cycle, reply)
    return Kernels(*(kernel(loop, rules_digest(rules, dtype)) for loop in loops))
