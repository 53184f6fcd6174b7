"""Careful players with a habit that shows once a game: a keeper's guess, or an attacker's dash."""

import numpy as np
from pydantic import Field

from opponent_envs.core.jit import fill, rule
from opponent_envs.core.options import Options
from opponent_envs.core.record import Record
from opponent_envs.soccer.heuristics import favourite_actions, moves, narrowed, view
from opponent_envs.soccer.rules import (
    ACTION_COUNT,
    EAST,
    NORTH,
    SOUTH,
    STAND,
    destination,
    direction,
    facing,
    low_goal_row,
)


class Duellist(Options):
    # At the first threat to its goal it covers one row, whichever is threatened:
    guesses: bool = False
    lean: float = Field(0.5, ge=0, le=1)  # the north one with this chance.
    # When it first carries the ball to within two cells of its rival, it dashes sideways:
    dashes: bool = False
    cut: float = Field(0.5, ge=0, le=1)  # north with this chance,
    feint: int = Field(0, ge=-1, le=1)  # after a step north (1) or south (-1), if that is safe.
    # It keeps a running mean, at this rate, of the row that its rival made for at each guess,
    learns: float = Field(0.0, ge=-1, le=1)  # and covers the likelier one; below 0, the other.
    trust: float = Field(1.0, ge=0, le=1)  # The chance that it goes by that, and not by `lean`.
    order: int = Field(0, ge=0, le=1)  # With 1, the mean is of whether the rival repeats its row.


_GUESSES, _LEAN, _DASHES, _CUT, _FEINT, LEARNS, _TRUST, _ORDER = range(len(Duellist.model_fields))
# A phase is the dash's stage, plus _GUESSED once the guess is spent.
_UNSPENT, _FEINTED, _DASHED, _GUESSED = range(4)
PHASES = 2 * _GUESSED


@rule
def _threatened(g: Record, side: int) -> bool:
    """Tell whether the rival can carry the ball into the goal's mouth with its next move."""
    x, y, dx, dy = view(g, side)
    for row in range(low_goal_row(g), low_goal_row(g) + 2):
        if g["carrier"] != side and abs(x + dx - 1) + abs(y + dy - row) == 1:
            return True
    return False


@rule
def _guessing(g: Record, side: int) -> bool:
    unspent = g["style"][side, _GUESSES] > 0 and g["phase"][side] < _GUESSED
    return unspent and _threatened(g, side)


@rule
def _next_stage(g: Record, side: int) -> int:
    stage, (_, _, dx, dy) = g["phase"][side] % _GUESSED, view(g, side)
    if stage != _UNSPENT:
        return _DASHED
    meets = g["carrier"] == side and dx >= 0 and dx + abs(dy) <= 2
    if not (meets and g["style"][side, _DASHES]):
        return _UNSPENT
    return _FEINTED if g["style"][side, _FEINT] else _DASHED


@rule
def next_phase(g: Record, side: int) -> int:
    return _next_stage(g, side) + _GUESSED * (g["phase"][side] >= _GUESSED or _guessing(g, side))


@rule
def _safe_actions(g: Record, side: int) -> int:
    """Return the actions that end where the rival cannot."""
    safe = 0
    for action in range(ACTION_COUNT):
        x, y = destination(g, side, action)
        out_of_reach = abs(x - g["x"][1 - side]) + abs(y - g["y"][1 - side]) > 1
        safe |= int(out_of_reach or facing(g, side, x) == g["width"] - 1) << action
    return safe


@rule
def _to_mouth(g: Record, side: int, row: int) -> int:
    x, y, _, _ = view(g, side)
    return moves(y < row, y > row, x > 1, False) or 1 << STAND


@rule
def _add(actions: int, chance: float, row: np.ndarray) -> None:
    count = 0
    for action in range(ACTION_COUNT):
        count += actions >> action & 1
    for action in range(ACTION_COUNT):
        row[action] += (actions >> action & 1) * chance / count


@rule
def watch(g: Record, side: int) -> None:
    """Before a step: let a learner that is about to guess note its rival's row."""
    if g["style"][side, LEARNS] != 0 and _guessing(g, side):
        g["watched_row"][side] = g["y"][1 - side] + 1


@rule
def learn(g: Record, side: int) -> None:
    """After that step: take in the row that the rival made for, even if it was tackled."""
    y = g["watched_row"][side] - 1 + direction(g["actions"][1 - side, 0])[1]
    row = 1 if y > low_goal_row(g) else -1
    seen = row * g["last_row"][side] if g["style"][side, _ORDER] else row
    g["habit"][side] += abs(g["style"][side, LEARNS]) * (seen - g["habit"][side])
    g["last_row"][side], g["watched_row"][side] = row, 0


@rule
def _lean(g: Record, side: int) -> float:
    style = g["style"][side]
    expected = style[LEARNS] * g["habit"][side] * (g["last_row"][side] if style[_ORDER] else 1)
    if expected == 0:
        return style[_LEAN]
    return style[_LEAN] + style[_TRUST] * ((expected > 0) - style[_LEAN])


@rule
def _defend(g: Record, side: int, row: np.ndarray) -> None:
    low, (_, y, _, dy) = low_goal_row(g), view(g, side)
    if _guessing(g, side):
        lean = _lean(g, side)
        _add(_to_mouth(g, side, low + 1), lean, row)
        _add(_to_mouth(g, side, low), 1 - lean, row)
    else:
        _add(_to_mouth(g, side, min(max(y + dy, low), low + 1)), 1.0, row)


@rule
def state_probs(g: Record, side: int, row: np.ndarray) -> None:
    fill(row, 0)
    if g["carrier"] != side:
        _defend(g, side, row)
        return
    style, stage, safe = g["style"][side], _next_stage(g, side), _safe_actions(g, side)
    if stage == _DASHED and g["phase"][side] % _GUESSED != _DASHED:
        row[NORTH], row[SOUTH] = style[_CUT], 1 - style[_CUT]
        return
    wish = favourite_actions(g, side, True) | 1 << EAST
    if stage == _FEINTED:
        wish = 1 << (NORTH if style[_FEINT] > 0 else SOUTH)
    _add(narrowed(narrowed((1 << ACTION_COUNT) - 1, safe), wish), 1.0, row)
