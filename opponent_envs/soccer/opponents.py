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
def favourite_actions(g: Record, side: int) -> int:
    """Return the script's top-scoring actions, one bit each. It plays them equally often."""
    x, y = facing(g, side, g["x"][side]), g["y"][side]
    dx, dy = facing(g, side, g["x"][1 - side]) - x, g["y"][1 - side] - y
    if g["carrier"] == side:
        off_goal = rows_off_goal(g, y)
        attack = _moves(off_goal < 0, off_goal > 0, False, True)  # Advance.
        defence = _moves(dy <= 0, dy >= 0, dx >= 0, dx <= 0)  # Avoid.
    else:
        adjacent = abs(dx) + abs(dy) == 1
        attack = 1 << STAND if adjacent else _moves(dy > 0, dy < 0, dx < 0, dx > 0)  # Intercept.
        defence = _moves(y <= low_goal_row(g), y > low_goal_row(g), x > 1, False)  # Guard.
    # With weights of 0.9 and 0.1, the lighter urge can only break the heavier one's ties.
    if attack & defence:
        return attack & defence
    return attack if g["player"][side] == OFFENSIVE else defence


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
