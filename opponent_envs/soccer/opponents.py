"""The two scripts of He et al. (2016): four urges, weighted for attack or for defence."""

from opponent_envs.core.jit import rule
from opponent_envs.core.record import Record, Tables
from opponent_envs.core.streams import integer
from opponent_envs.soccer.rules import (
    EAST,
    NORTH,
    SOUTH,
    STAND,
    WEST,
    facing,
    low_goal_row,
    rows_off_goal,
)

SCRIPTS = ("offensive", "defensive")
OFFENSIVE = SCRIPTS.index("offensive")


@rule
def _moves(north: bool, south: bool, west: bool, east: bool) -> int:
    return int(north) << NORTH | int(south) << SOUTH | int(west) << WEST | int(east) << EAST


@rule
def _either(condition: bool, if_true: int, if_false: int) -> int:
    return if_false + int(condition) * (if_true - if_false)


@rule
def favourite_actions(g: Record, side: int) -> int:
    """Return the script's top-scoring actions, one bit each. It plays them equally often."""
    x, y = facing(g, side, g["x"][side]), g["y"][side]
    dx, dy = facing(g, side, g["x"][1 - side]) - x, g["y"][1 - side] - y
    off_goal, low_row = rows_off_goal(g, y), low_goal_row(g)
    advance = _moves(off_goal < 0, off_goal > 0, False, True)
    avoid = _moves(dy <= 0, dy >= 0, dx >= 0, dx <= 0)
    intercept = _either(abs(dx) + abs(dy) == 1, 1 << STAND, _moves(dy > 0, dy < 0, dx < 0, dx > 0))
    guard = _moves(y <= low_row, y > low_row, x > 1, False)
    attack = _either(g["carrier"] == side, advance, intercept)
    defence = _either(g["carrier"] == side, avoid, guard)
    heavier = _either(g["player"][side] == OFFENSIVE, attack, defence)
    # With weights of 0.9 and 0.1, the lighter urge can only break the heavier one's ties.
    return _either(attack & defence != 0, attack & defence, heavier)


@rule
def script(g: Record, tables: Tables, side: int) -> None:
    favourites, count = favourite_actions(g, side), 0
    for action in range(STAND + 1):
        count += favourites >> action & 1
    skip, choice = integer(g, side, 0, count - 1), 0
    for action in range(STAND):
        skip -= favourites >> action & 1
        choice += skip >= 0
    g["actions"][side, 0] = choice
