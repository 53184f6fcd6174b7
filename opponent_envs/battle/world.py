"""The map, the clock and the armies, as the record holds them.

Positions are measured from the map's centre, so that mirroring the game is exact. `g["units"]`
lists the left side's units, then the right side's. A unit is alive while it has health.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from opponent_envs.core.jit import rule
from opponent_envs.core.record import LEFT, RIGHT, Record

type Unit = Any  # One element of g["units"].
type Kind = Any  # One row of the race's table.
# Numba's `int` keeps a narrow type, and would compile a rule again for each.
to_int: Callable[[Any], Any] = np.int64

MAP_SIZE = 32.0
EDGE = MAP_SIZE / 2
MAX_STEPS = 200
STEP_SECONDS = 0.5
TICKS = 4
TICK_SECONDS = STEP_SECONDS / TICKS
LONGEST_WALK = 1.5  # No unit covers more in a step.
LOOPS_PER_SECOND = 16
LONG_AGO, NEVER = -1e9, 1e9

HOLD, WALK, ATTACK, HEAL = range(4)  # Orders.

UNIT = np.dtype(
    [
        ("x", "f8"),
        ("y", "f8"),
        ("health", "f8"),
        ("shield", "f8"),
        ("radius", "f8"),  # Its type's, kept here for the collision loops.
        ("sweep", "f8"),  # How far from its centre its body can get in this step.
        ("kind", "u1"),
        ("level", "u1"),
        ("side", "u1"),
        ("order", "u1"),
        ("blows", "u1"),  # How many of the present attack's blows have yet to land.
        ("group", "u1"),  # Which of the surrounding groups it started in.
        ("automatic", "u1"),  # Whether it picked its target by itself, and so may drop it.
        ("target", "u2"),  # Of its order.
        ("victim", "u2"),  # Of its last attack.
        ("goal_x", "f8"),
        ("goal_y", "f8"),
        ("walk_x", "f8"),  # How far it walks or flies in each tick of this step.
        ("walk_y", "f8"),
        ("stride_x", "f8"),  # How far it moves in this tick, chasing included.
        ("stride_y", "f8"),
        ("reach", "f8"),  # The distance between centres at which its target is in range.
        ("ready_at", "f8"),
        ("fires_at", "f8"),  # When the wind-up ends.
        ("fired_at", "f8"),
        ("lands_at", "f8"),
        ("hurt_at", "f8"),
        ("energy", "f8"),
        ("velocity_x", "f8"),  # Flyers only.
        ("velocity_y", "f8"),
    ],
    align=True,
)


def fields(capacity: int) -> list[Any]:
    # "busy" is scratch space: the units that may heal or land a blow in this step.
    return [("busy", "u2", (2 * capacity,)), ("units", UNIT, (2 * capacity,))]


@rule
def size_of(g: Record, side: int) -> int:
    # Passing through an unsigned type spares every later index Numba's check for negatives.
    return to_int(np.uint16(g["team_size"][side]))


@rule
def first_of(g: Record, side: int) -> int:
    """Return where the side's units begin in g["units"]."""
    return size_of(g, LEFT) if side else 0


@rule
def unit_of(g: Record, side: int, member: int) -> Unit:
    return g["units"][first_of(g, side) + member]


@rule
def army(g: Record, side: int) -> slice:
    """Return the side's part of g["units"]. A rule cannot return the array itself."""
    first = first_of(g, side)
    return slice(first, first + size_of(g, side))


@rule
def head_count(g: Record) -> int:
    return size_of(g, LEFT) + size_of(g, RIGHT)


@rule
def forward(side: int) -> float:
    """Return the factor that turns an x into or out of the side's own view."""
    return 1.0 - 2.0 * side


@rule
def clock(g: Record) -> float:
    """Return the time at the end of the latest step."""
    return g["steps"] * STEP_SECONDS


@rule
def squared_distance(unit: Unit, other: Unit) -> float:
    dx, dy = other["x"] - unit["x"], other["y"] - unit["y"]
    return dx * dx + dy * dy


@rule
def reach_of(kind: Kind, other_kind: Kind) -> float:
    """Return the distance between centres at which a weapon is just in range."""
    return kind["weapon_range"] + kind["radius"] + other_kind["radius"]


@rule
def put(unit: Unit, x: float, y: float) -> None:
    """Set a unit's position, keeping its body on the map."""
    limit = EDGE - unit["radius"]
    unit["x"], unit["y"] = min(max(x, -limit), limit), min(max(y, -limit), limit)


@rule
def position(g: Record, side: int, member: int) -> tuple[float, float]:
    unit = unit_of(g, side, member)
    return unit["x"], unit["y"]
