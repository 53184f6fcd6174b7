"""Random teams, and the reflected and surrounded starts."""

import math

from opponent_envs.battle.units import BLAST, HEALING, START_ENERGY
from opponent_envs.battle.world import (
    EDGE,
    HOLD,
    LONG_AGO,
    NEVER,
    Kind,
    Unit,
    forward,
    head_count,
    put,
    size_of,
)
from opponent_envs.core.jit import rule, subroutine
from opponent_envs.core.record import LEFT, RIGHT, Field, Record, Tables
from opponent_envs.core.streams import GAME, uniform

_CORNERS = 4
_NEAREST_GROUP = 2.0  # From the centre, on each axis.
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_SPIRAL_PITCH = 1.25  # In radii. Neighbours on the spiral then just about touch.

FIELDS: list[Field] = [
    ("kind_thresholds", "f8", (2,)),  # The cumulative chances of the first two types.
    ("surrounded", "f8"),
    ("surround_either", "?"),
]


@rule
def enlist(unit: Unit, kind: Kind, side: int, x: float, y: float) -> None:
    """Put a unit on the map with full health and no orders."""
    unit["radius"], unit["level"], unit["side"] = kind["radius"], kind["level"], side
    unit["health"], unit["shield"], unit["energy"] = kind["health"], kind["shield"], START_ENERGY
    unit["order"], unit["target"], unit["victim"], unit["blows"] = HOLD, 0, 0, 0
    unit["automatic"] = 0
    unit["velocity_x"] = unit["velocity_y"] = unit["ready_at"] = 0.0
    unit["fires_at"] = unit["lands_at"] = NEVER
    unit["fired_at"] = unit["hurt_at"] = LONG_AGO
    put(unit, x, y)


@rule
def _draw_kinds(g: Record, kinds: Tables, first: int, count: int) -> None:
    """Draw until there is a unit that is neither a medivac nor a baneling."""
    viable = count == 0
    while not viable:
        for index in range(first, first + count):
            draw = uniform(g, GAME)
            kind = 1 * (draw >= g["kind_thresholds"][0]) + (draw >= g["kind_thresholds"][1])
            g["units"][index]["kind"], weapon = kind, kinds[kind]["weapon"]
            viable |= (weapon != HEALING) & (weapon != BLAST)


@rule
def _reflect(g: Record, pairs: int) -> None:
    split = size_of(g, LEFT)
    for index in range(head_count(g)):
        side = 1 * (index >= split)
        unit, member = g["units"][index], index - side * split
        if side == RIGHT and member < pairs:
            unit["x"], unit["y"] = -g["units"][member]["x"], g["units"][member]["y"]
        else:
            depth = EDGE - 1 if member < pairs else EDGE
            unit["x"] = forward(side) * (depth * uniform(g, GAME) - EDGE)
            unit["y"] = EDGE * (2 * uniform(g, GAME) - 1)


@rule
def _gather(g: Record, kinds: Tables, group: int, x: float, y: float) -> None:
    """Pack a group round a point, on a sunflower spiral."""
    angle, area = 2 * math.pi * uniform(g, GAME), 0.0
    for index in range(head_count(g)):
        unit = g["units"][index]
        if unit["group"] == group:
            radius = kinds[unit["kind"]]["radius"]
            away = _SPIRAL_PITCH * math.sqrt(area + 1.5 * radius * radius) if area else 0.0
            unit["x"], unit["y"] = x + away * math.cos(angle), y + away * math.sin(angle)
            angle += _GOLDEN_ANGLE
            area += radius * radius


@rule
def _surround(g: Record, kinds: Tables) -> None:
    """Put one team in the centre as group 0, and the other on distinct diagonals."""
    right_inside = g["surround_either"] and uniform(g, GAME) < 0.5
    groups = 1 + int(_CORNERS * uniform(g, GAME))
    for index in range(head_count(g)):
        inside = (index >= size_of(g, LEFT)) == right_inside
        g["units"][index]["group"] = 0 if inside else 1 + int(groups * uniform(g, GAME))
    corners_left = _CORNERS
    while groups >= 0:
        # Each corner in turn takes a group with the chance that makes every set equally likely.
        if groups == 0 or uniform(g, GAME) * corners_left < groups:
            away = _NEAREST_GROUP + (EDGE - _NEAREST_GROUP) * uniform(g, GAME) if groups else 0.0
            _gather(
                g,
                kinds,
                groups,
                away * forward(corners_left & 1),
                away * forward(1 * (corners_left > 2)),
            )
            groups -= 1
        corners_left -= 1


@rule
def _precedes(kinds: Tables, unit: Unit, other: Unit, ahead: float) -> bool:
    if unit["kind"] != other["kind"]:
        return kinds[unit["kind"]]["rank"] < kinds[other["kind"]]["rank"]
    return (
        ahead * unit["x"] < ahead * other["x"]
        if unit["x"] != other["x"]
        else unit["y"] < other["y"]
    )


@rule
def _sort(g: Record, kinds: Tables) -> None:
    """Order each team by type name, then by x and y in its own view."""
    split = size_of(g, LEFT)
    for last in range(head_count(g)):
        side = 1 * (last >= split)
        for place in range(last, side * split, -1):
            unit, other = g["units"][place], g["units"][place - 1]
            if not _precedes(kinds, unit, other, forward(side)):
                break
            unit["kind"], other["kind"] = other["kind"], unit["kind"]
            unit["x"], unit["y"], other["x"], other["y"] = (
                other["x"],
                other["y"],
                unit["x"],
                unit["y"],
            )


@subroutine
def start_game(g: Record, kinds: Tables) -> None:
    """Draw both teams and place them."""
    g["paid"][LEFT] = g["paid"][RIGHT] = 0.0
    left, right = size_of(g, LEFT), size_of(g, RIGHT)
    pairs = min(left, right)
    _draw_kinds(g, kinds, 0, pairs)
    _draw_kinds(g, kinds, pairs if left > right else left + pairs, abs(left - right))
    for member in range(pairs):
        g["units"][left + member]["kind"] = g["units"][member]["kind"]
    if uniform(g, GAME) < g["surrounded"]:
        _surround(g, kinds)
    else:
        _reflect(g, pairs)
    _sort(g, kinds)
    for index in range(left + right):
        unit = g["units"][index]
        enlist(unit, kinds[unit["kind"]], 1 * (index >= left), unit["x"], unit["y"])
