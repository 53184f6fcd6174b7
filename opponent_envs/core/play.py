"""How one game is played under any rules: its matches, players, turns and fog."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from opponent_envs.core.fog import detects, in_sight
from opponent_envs.core.game import Rules
from opponent_envs.core.jit import copy_record, fill, rule
from opponent_envs.core.players import (
    adapt,
    draw_players,
    is_new,
    is_policy,
    is_script,
    maybe_switch,
)
from opponent_envs.core.record import LEFT, NO_ACTION, RIGHT, RUNNING, TRUNCATED, Record, Tables
from opponent_envs.core.streams import integer, peek, start_streams, uniform


class Play(NamedTuple):
    """Rules over one record, which the CPU's loops and a GPU's threads both call."""

    begin_match: Callable[..., None]
    play: Callable[..., None]
    take_turns: Callable[..., None]
    reply: Callable[..., bool]
    show: Callable[..., None]
    show_turn: Callable[..., None]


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
def draw_allowed(g: Record, side: int, mask: np.ndarray) -> int:
    allowed = 0
    for flag in mask:
        allowed += flag != 0
    skip, chosen = integer(g, side, 0, allowed - 1), 0
    for flag in mask:  # With no early exit, which the CPU could not foresee.
        skip -= flag != 0
        chosen += skip >= 0
    return chosen if allowed else 0


@cache
def build_play(rules: Rules) -> Play:
    """Bind them to one game."""
    start_match, start_game, script, advance, remember, observe = rules[:6]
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
                g["actions"][side, member] = draw_allowed(g, side, allowed)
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
    def reply(
        g: Record, tables: Tables, lineup: np.ndarray, kept: np.ndarray, given: Any, asked: bool
    ) -> bool:
        """Let the side that does not decide move on, and tell whether a policy must be asked."""
        if g["decides"][mover(g)]:
            return False
        take_turns(g, tables, lineup, kept, given, asked)
        return g["status"] == RUNNING and not g["decides"][mover(g)]

    @rule
    def show(g: Record, tables: Tables, side: int, member: int, row: Any, allowed: Any) -> None:
        """Write into zeroed rows. A game without masks leaves that one alone."""
        observe(g, tables, side, member, row)
        if masked:
            mask(g, tables, side, member, allowed)

    @rule
    def show_turn(
        g: Record, side: int, member: int, numbers: Any, starts: Any, draws: Any, row: int
    ) -> None:
        """Write a player's game, its type (-1 unless it acts), what has begun, and a draw."""
        acts = g["status"] == RUNNING and (not takes_turns or mover(g) == side)
        numbers[0, row], numbers[1, row] = g["number"], g["type"][side] if acts else -1
        starts[0, row] = not g["has_moved"][side] if takes_turns else g["steps"] == 0
        starts[1, row] = is_new(g, side)
        draws[row] = peek(g, side, member)

    return Play(
        begin_match=begin_match,
        play=play,
        take_turns=take_turns,
        reply=reply,
        show=show,
        show_turn=show_turn,
    )
