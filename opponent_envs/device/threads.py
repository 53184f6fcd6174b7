"""What one thread does with its game's record. Some are started once for each member of a side."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from opponent_envs.core.game import Rules
from opponent_envs.core.jit import rule
from opponent_envs.core.play import build_play
from opponent_envs.core.record import Record, Tables

# Of `step`: play the given actions, or let the side that does not decide move on, either up to a
# policy's turn or with its answer.
PLAY, REPLY, ANSWER = range(3)


class Threads(NamedTuple):
    restart: Callable[..., None]
    step: Callable[..., None]
    observe: Callable[..., None]
    state: Callable[..., None]
    turn: Callable[..., None]


@cache
def build_threads(rules: Rules) -> Threads:
    """Bind them to one game. Those that take `wanted` skip the games that it does not mark."""
    begin_match, play, _, reply, show, show_turn = build_play(rules)
    whole_state, takes_turns = rules.state, rules.mover is not None

    @rule
    def restart(
        g: Record, game: int, member: int, tables: Tables, lineup: Any, wanted: Any
    ) -> None:
        if wanted[game]:
            begin_match(g, tables, lineup)

    @rule
    def step(
        g: Record,
        game: int,
        member: int,
        tables: Tables,
        lineup: np.ndarray,
        kept: np.ndarray,
        actions: np.ndarray,
        waiting: np.ndarray,
        mode: int,
    ) -> None:
        if takes_turns and mode != PLAY:
            waiting[game] = reply(g, tables, lineup, kept, actions[:, game], mode == ANSWER)
        else:
            play(g, tables, lineup, kept, actions[:, game])

    @rule
    def observe(
        g: Record,
        game: int,
        member: int,
        tables: Tables,
        wanted: np.ndarray,
        side: int,
        observations: np.ndarray,
        masks: np.ndarray,
    ) -> None:
        if wanted[game]:
            row = game * g["team_size"][side] + member
            show(g, tables, side, member, observations[row], masks[row])

    @rule
    def state(
        g: Record, game: int, member: int, tables: Tables, wanted: Any, side: int, states: Any
    ) -> None:
        if wanted[game]:
            whole_state(g, tables, side, states[game])

    @rule
    def turn(
        g: Record, game: int, member: int, side: int, numbers: Any, starts: Any, draws: Any
    ) -> None:
        show_turn(g, side, member, numbers, starts, draws, game * g["team_size"][side] + member)

    return Threads(restart=restart, step=step, observe=observe, state=state, turn=turn)
