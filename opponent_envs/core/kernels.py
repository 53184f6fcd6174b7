"""The loops that run any game's rules over a batch of records."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from opponent_envs.core.fog import detects, in_sight
from opponent_envs.core.game import Rules
from opponent_envs.core.jit import copy_record, fill, kernel, rule, source_digest
from opponent_envs.core.players import (
    adapt,
    draw_players,
    is_new,
    is_policy,
    is_script,
    maybe_switch,
)
from opponent_envs.core.record import (
    LEFT,
    NO_ACTION,
    RIGHT,
    RUNNING,
    TERMINATED,
    TRUNCATED,
    Record,
    Tables,
)
from opponent_envs.core.streams import integer, peek, start_streams, uniform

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
def _allow_all(g: Record, tables: Tables, side: int, member: int, row: np.ndarray) -> None:
    fill(row, 1)


@rule
def _nowhere(g: Record, side: int, member: int) -> tuple[float, float]:
    return 0.0, 0.0


@rule
def _always_left(g: Record) -> int:
    return LEFT


@rule
def _draw_allowed(g: Record, side: int, mask: np.ndarray) -> int:
    allowed = 0
    for flag in mask:
        allowed += flag != 0
    skip, chosen = integer(g, side, 0, allowed - 1), 0
    for flag in mask:  # With no early exit, which the CPU could not foresee.
        skip -= flag != 0
        chosen += skip >= 0
    return chosen if allowed else 0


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
def build_kernels(rules: Rules, dtype: np.dtype) -> Kernels:
    """Bind the loops to one game. Each compiles when first called."""
    start_match, start_game, script, advance, remember, observe_member, whole_state = rules[:7]
    mask, masked = rules.mask or _allow_all, rules.mask is not None
    position = rules.position or _nowhere
    mover, takes_turns = rules.mover or _always_left, rules.mover is not None

    @rule
    def look(g: Record, side: int) -> None:
        for member in range(g["team_size"][side]):
            x, y = position(g, side, member)
            for other_side in range(2):
                for other in range(g["team_size"][other_side]):
                    other_x, other_y = position(g, other_side, other)
                    g["sees"][side, member, other_side, other] = in_sight(
                        g, side, other_x - x, other_y - y
                    ) and (other_side == side or detects(g, side, member, other))

    @rule
    def perceive(g: Record, tables: Tables) -> None:
        for side in range(2):
            if g["fogged"][side] and not is_script(g, side):
                look(g, side)
        remember(g, tables)

    @rule
    def begin_game(g: Record, tables: Tables) -> None:
        g["steps"] = g["outcome"] = 0
        g["follows_truncation"] = False
        if takes_turns:
            g["has_moved"][LEFT] = g["has_moved"][RIGHT] = False
        start_game(g, tables)
        perceive(g, tables)

    @rule
    def begin_match(g: Record, tables: Tables, lineup: np.ndarray) -> None:
        start_streams(g)
        g["games_played"] = g["match_steps"] = g["match_score"] = 0
        g["status"] = RUNNING
        draw_players(g, lineup)
        for side in range(2):
            g["last_type"][side] = g["type"][side]
            g["reward"][side] = g["match_reward"][side] = 0.0
            fill(g["actions"][side], NO_ACTION)
        start_match(g, tables)
        begin_game(g, tables)

    @rule
    def choose(g: Record, tables: Tables, side: int, given: np.ndarray) -> None:
        if is_script(g, side):
            script(g, tables, side)
            return
        for member in range(g["team_size"][side]):
            if g["player"][side] == g["script_count"]:
                allowed = g["mask_scratch"][: g["action_count"][side]]
                fill(allowed, 0)
                mask(g, tables, side, member, allowed)
                g["actions"][side, member] = _draw_allowed(g, side, allowed)
            else:
                g["actions"][side, member] = given[member]

    @rule
    def begin_step(g: Record) -> None:
        g["steps"] += 1
        g["match_steps"] += 1
        for side in range(2):
            g["reward"][side], g["last_type"][side] = 0.0, g["type"][side]

    @rule
    def move(g: Record, tables: Tables, opponents: np.ndarray, kept: np.ndarray) -> None:
        """Apply the actions, and go on to the match's next game if they end this one."""
        earlier = g["reward"][LEFT], g["reward"][RIGHT]
        status = advance(g, tables)
        perceive(g, tables)
        for side in range(2):
            g["match_reward"][side] += g["reward"][side] - earlier[side]
        if status != RUNNING:
            g["match_score"] += g["outcome"]
            if g["games_played"] + 1 < g["match_length"]:
                if status == TRUNCATED:
                    copy_record(kept[g["number"]], g)
                g["games_played"] += 1
                if g["adaptive"]:
                    adapt(g, opponents)
                maybe_switch(g, opponents, g["switch_per_game"])
                begin_game(g, tables)
                g["follows_truncation"] = status == TRUNCATED
            else:
                g["status"] = status

    @rule
    def end_step(g: Record, opponents: np.ndarray) -> None:
        if g["status"] == RUNNING:
            if g["steps"] > 0:
                maybe_switch(g, opponents, g["switch_per_step"])
            if g["match_steps"] >= g["step_limit"]:
                g["status"] = TRUNCATED

    @rule
    def take_turns(
        g: Record, tables: Tables, lineup: np.ndarray, kept: np.ndarray, given: Any, is_given: bool
    ) -> None:
        """Move until a side that decides is to move, or a policy that has not yet been asked."""
        opponents = lineup[g["lineup"]]
        while g["status"] == RUNNING:
            side = mover(g)
            if not is_given and g["decides"][side]:
                end_step(g, opponents)
            if not is_given and (g["decides"][side] or is_policy(g, side)):
                return
            is_given, label = False, g["actions"][side, 0]
            # The label of a side that does not decide is its first reply within the game.
            is_label = g["decides"][side] or (label == NO_ACTION and g["steps"] > 0)
            choose(g, tables, side, given[side])
            if g["decides"][side]:
                g["actions"][1 - side, 0] = NO_ACTION
                g["took_over"][1 - side] += is_new(g, 1 - side)
                begin_step(g)
            if is_policy(g, side):
                uniform(g, side)  # Or a second move within the step would get the same draw.
            g["took_over"][side], g["has_moved"][side] = -1, True
            move(g, tables, opponents, kept)
            if not is_label:
                g["actions"][side, 0] = label

    @rule
    def play(g: Record, tables: Tables, lineup: np.ndarray, kept: np.ndarray, given: Any) -> None:
        if takes_turns:
            take_turns(g, tables, lineup, kept, given, True)
            return
        for side in range(2):
            choose(g, tables, side, given[side])
        begin_step(g)
        move(g, tables, lineup[g["lineup"]], kept)
        end_step(g, lineup[g["lineup"]])

    @rule
    def show(
        g: Record, tables: Tables, side: int, observations: np.ndarray, masks: np.ndarray, row: int
    ) -> None:
        for member in range(g["team_size"][side]):
            fill(observations[row + member], 0)
            observe_member(g, tables, side, member, observations[row + member])
            if masked:
                mask(g, tables, side, member, masks[row + member])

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
            g = records[index]
            if not g["decides"][mover(g)]:
                take_turns(g, tables, lineup, kept, actions[:, index], asked)
                waiting += g["status"] == RUNNING and not g["decides"][mover(g)]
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
        """For each player: its game, its type (-1 unless it acts), what has begun, a draw."""
        row = 0
        for index in range(len(records)):
            g = records[index]
            for member in range(g["team_size"][side]):
                numbers[0, row] = index
                acts = g["status"] == RUNNING and (not takes_turns or mover(g) == side)
                numbers[1, row] = g["type"][side] if acts else -1
                starts[0, row] = not g["has_moved"][side] if takes_turns else g["steps"] == 0
                starts[1, row] = is_new(g, side)
                draws[row] = peek(g, side, member)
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

    digest = source_digest(filter(None, rules), f"{rules.advance.__module__} {dtype}")
    loops = (restart, accepts, step, results, observe, state, turn, cycle, reply)
    return Kernels(*(kernel(loop, digest) for loop in loops))
