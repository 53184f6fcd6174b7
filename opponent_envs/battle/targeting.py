"""The targets that StarCraft's units pick by themselves, beside those that the map orders."""

import math

import numpy as np

from opponent_envs.battle.orders import can_hurt
from opponent_envs.battle.units import HEALING
from opponent_envs.battle.world import (
    STEP_SECONDS,
    Unit,
    clock,
    squared_distance,
)
from opponent_envs.core.jit import rule
from opponent_envs.core.record import Record, Tables

NOBODY = -1
_LEAST_SCAN_RANGE = 5.0
_HELP_RANGE = 4.0
_RANK = 100.0  # Further than anything on the map.


@rule
def gap(unit: Unit, other: Unit) -> float:
    """Return the distance between two bodies' edges."""
    return math.sqrt(squared_distance(unit, other)) - unit["radius"] - other["radius"]


@rule
def scan(g: Record, kinds: Tables, unit: Unit, enemies: np.ndarray, answers: bool) -> int:
    """Return the nearest armed enemy in scan range, or else the nearest unarmed one.

    Failing those, a unit that `answers` takes one that has just shot at it or at a friend nearby.
    """
    kind, best, lowest = kinds[unit["kind"]], NOBODY, math.inf
    for enemy, other in enumerate(enemies):
        other_kind, distance = kinds[other["kind"]], gap(unit, other)
        if other["health"] <= 0 or not can_hurt(kind, other_kind):
            continue
        armed = other_kind["weapon"] != HEALING
        if distance <= max(kind["weapon_range"], _LEAST_SCAN_RANGE):
            cost = distance + _RANK * (not armed)
        elif answers and armed and other["fired_at"] >= clock(g) - STEP_SECONDS:
            cost = distance + 2 * _RANK
            cost = cost if gap(unit, g["units"][other["victim"]]) <= _HELP_RANGE else math.inf
        else:
            continue
        if cost < lowest:
            best, lowest = enemy, cost
    return best
