"""Who plays a side: drawn from its line-up for each match, and drawn again at a switch."""

import numpy as np

from opponent_envs.core.jit import fill, rule, subroutine
from opponent_envs.core.record import OPEN, RIGHT, STYLE_SIZE, Record
from opponent_envs.core.streams import uniform

# A line-up has a row for each type of player. An open side's weights are all zero.
WEIGHT, PLAYER, TYPE, STYLE = range(4)
LINEUP_COLUMNS = STYLE + STYLE_SIZE
_NONE = -1
_BEST_STANDING = 100


@rule
def is_script(g: Record, side: int) -> bool:
    """Tell whether one of the game's scripts plays this side, straight from the record."""
    return 0 <= g["player"][side] < g["script_count"]


@rule
def is_policy(g: Record, side: int) -> bool:
    """Tell whether a seated player has to be asked in Python."""
    return g["player"][side] > g["script_count"]


@rule
def is_read(g: Record, side: int) -> bool:
    """Tell whether anyone may read this side's observations, so that they must be kept up."""
    return g["labelled"] or not is_script(g, side)


@rule
def is_new(g: Record, side: int) -> bool:
    """Tell whether the side's player has yet to take its first step."""
    return g["took_over"][side] == g["match_steps"]


@rule
def _seat(g: Record, side: int, lineup: np.ndarray, chosen: int) -> None:
    g["lineup_row"][side], g["took_over"][side] = chosen, g["match_steps"]
    g["type"][side] = OPEN if chosen == OPEN else int(lineup[chosen, TYPE])
    g["player"][side] = OPEN if chosen == OPEN else int(lineup[chosen, PLAYER])
    for column in range(STYLE_SIZE if chosen != OPEN else 0):
        g["style"][side, column] = lineup[chosen, STYLE + column]


@rule
def _weight(g: Record, lineup: np.ndarray, kind: int, barred: int, standing: int) -> float:
    """Return a type's weight, or 0 if it is `barred` or its standing is below `standing`."""
    worse = standing > -_BEST_STANDING and g["standings"][kind] < standing
    return 0.0 if kind == barred or worse else lineup[kind, WEIGHT]


@rule
def _draw(
    g: Record, side: int, lineup: np.ndarray, total: float, barred: int, standing: int
) -> None:
    draw, chosen = uniform(g, side) * total, OPEN
    for kind in range(len(lineup)):
        weight = _weight(g, lineup, kind, barred, standing)
        chosen = kind if (weight > 0) & (draw >= 0) else chosen
        draw -= weight
    _seat(g, side, lineup, chosen)


@rule
def draw_players(g: Record, lineups: np.ndarray) -> None:
    g["lineup"] = RIGHT
    for side in range(2):
        _draw(g, side, lineups[side], 1.0, _NONE, -_BEST_STANDING)
    if g["adaptive"]:
        fill(g["standings"], 0)


@subroutine
def _replace_opponent(g: Record, lineup: np.ndarray, standing: int) -> None:
    total, present = 0.0, g["lineup_row"][RIGHT]
    for kind in range(len(lineup)):
        total += _weight(g, lineup, kind, present, standing)
    _draw(g, RIGHT, lineup, total, present, standing)


@rule
def maybe_switch(g: Record, lineup: np.ndarray, chance: float) -> None:
    if chance > 0 and uniform(g, RIGHT) < chance:
        _replace_opponent(g, lineup, -_BEST_STANDING)


@rule
def adapt(g: Record, lineup: np.ndarray) -> None:
    """Note the game's result, and change to a type that has done better, if there is one."""
    standings, present = g["standings"], g["lineup_row"][RIGHT]
    standing = min(max(standings[present] - g["outcome"], -_BEST_STANDING), _BEST_STANDING)
    standings[present] = best = standing
    for kind in range(len(lineup)):
        if lineup[kind, WEIGHT] > 0:
            best = max(best, standings[kind])
    if best > standing:
        _replace_opponent(g, lineup, best)
