"""Chasing, shooting, splash, healing and regeneration."""

import math

import numpy as np

from opponent_envs.battle.orders import hold
from opponent_envs.battle.units import (
    AIR,
    BEAM_DELAY,
    BEAM_LENGTH,
    BEAM_WIDTH,
    BEAMS,
    BLADES,
    BLAST,
    BLAST_RADIUS,
    COOLDOWN_NOISE,
    ENERGY_PER_HEALTH,
    ENERGY_RATE,
    HEAL_RATE,
    MAX_ENERGY,
    MIN_DAMAGE,
    MISSILE,
    MISSILE_SPEED,
    SECOND_BLADE_DELAY,
    SHIELD_DELAY,
    SHIELD_RATE,
)
from opponent_envs.battle.world import (
    NEVER,
    STEP_SECONDS,
    TICK_SECONDS,
    Kind,
    Unit,
    army,
    squared_distance,
)
from opponent_envs.core.jit import rule
from opponent_envs.core.record import Field, Record, Tables
from opponent_envs.core.streams import uniform

_CLOSING_IN = 0.02  # A chase ends this far inside the range, clear of rounding.

FIELDS: list[Field] = [("explosives", "?")]  # Whether the race has banelings.


@rule
def _close_in(unit: Unit, kind: Kind, target: Unit, free: bool) -> float:
    """Stride toward a target if free to, and return how many seconds it takes to get in range."""
    # Aim where a walker will be, or a chaser could hit one that it can never catch.
    dx = target["x"] + target["walk_x"] - unit["x"]
    dy = target["y"] + target["walk_y"] - unit["y"]
    distance = math.sqrt(dx * dx + dy * dy)
    chasing = free & (squared_distance(unit, target) > unit["reach"] * unit["reach"])
    gap = chasing * max(distance - unit["reach"] + _CLOSING_IN, 0.0)
    share = min(gap, kind["speed"] * TICK_SECONDS) / max(distance, _CLOSING_IN)
    unit["stride_x"], unit["stride_y"] = share * dx, share * dy
    return gap / kind["speed"]


@rule
def _fire(unit: Unit, kind: Kind, target: Unit, luck: float) -> None:
    now, weapon, (low, high) = unit["fires_at"], kind["weapon"], COOLDOWN_NOISE
    unit["ready_at"] = now - kind["wind_up"] + kind["cooldown"] + low + (high - low) * luck
    unit["fired_at"], unit["fires_at"], unit["victim"] = now, NEVER, unit["target"]
    unit["lands_at"], unit["blows"] = now, 2 if weapon == BLADES else 1
    if weapon == MISSILE:
        unit["lands_at"] += math.sqrt(squared_distance(unit, target)) / MISSILE_SPEED
    elif weapon == BEAMS:
        unit["lands_at"] += BEAM_DELAY


@rule
def _stand_down(unit: Unit) -> None:
    unit["walk_x"] = unit["walk_y"] = unit["stride_x"] = unit["stride_y"] = 0.0
    hold(unit)


@rule
def attack(g: Record, kinds: Tables, unit: Unit, now: float) -> None:
    """Spend the tick that begins `now` on an attack order."""
    kind, target, end = kinds[unit["kind"]], g["units"][unit["target"]], now + TICK_SECONDS
    if target["health"] <= 0:
        _stand_down(unit)
        return
    between_blows = (kind["weapon"] == BLADES) & (unit["blows"] > 0)
    free = (unit["fires_at"] == NEVER) & (not between_blows)
    start = max(now + _close_in(unit, kind, target, free), unit["ready_at"])
    if free & (start < end):
        unit["fires_at"] = start + kind["wind_up"]
    if unit["fires_at"] < end:
        _fire(unit, kind, target, uniform(g, unit["side"]))


@rule
def heal(g: Record, kinds: Tables, unit: Unit, now: float) -> None:
    """Spend the tick that begins `now` on a healing order."""
    patient = g["units"][unit["target"]]
    patient_kind = kinds[patient["kind"]]
    wound = patient_kind["health"] - patient["health"]
    if patient["health"] <= 0:
        hold(unit)
    elif wound > 0 and squared_distance(unit, patient) <= unit["reach"] * unit["reach"]:
        amount = min(HEAL_RATE * TICK_SECONDS, wound, unit["energy"] / ENERGY_PER_HEALTH)
        patient["health"] = min(patient["health"] + amount, patient_kind["health"])
        unit["energy"] = max(unit["energy"] - amount * ENERGY_PER_HEALTH, 0.0)
        unit["fired_at"], unit["victim"] = now, unit["target"]


@rule
def _kill(unit: Unit, kind: Kind, now: float) -> None:
    unit["health"] = unit["shield"] = 0.0
    unit["hurt_at"] = now
    _stand_down(unit)
    if kind["weapon"] == BLAST and unit["fired_at"] < 0:
        unit["fired_at"], unit["lands_at"], unit["blows"] = now, now, 1


@rule
def _strike(kinds: Tables, kind: Kind, victim: Unit, now: float) -> None:
    """Land one blow. Shields take it first, and armour lessens what reaches the health."""
    if victim["health"] <= 0:
        return
    body = kinds[victim["kind"]]
    damage = kind["damage"] + kind["bonus"] * (body["build"] == kind["bonus_against"])
    absorbed = min(damage, victim["shield"])
    victim["shield"] -= absorbed
    victim["hurt_at"] = now
    if damage > absorbed:
        victim["health"] -= max(damage - absorbed - body["armour"], MIN_DAMAGE)
        if victim["health"] <= 0:
            _kill(victim, body, now)


@rule
def _under_beams(unit: Unit, centre: Unit, other: Unit, radius: float) -> bool:
    """Tell whether a body touches the strip through `centre`, across the line of fire."""
    fire_x, fire_y = centre["x"] - unit["x"], centre["y"] - unit["y"]
    dx, dy = other["x"] - centre["x"], other["y"] - centre["y"]
    along, across, length = dx, dy, math.sqrt(fire_x * fire_x + fire_y * fire_y)
    if length > 0:
        along, across = (dx * fire_x + dy * fire_y) / length, (dy * fire_x - dx * fire_y) / length
    along, across = max(abs(along) - BEAM_WIDTH / 2, 0.0), max(abs(across) - BEAM_LENGTH / 2, 0.0)
    return along * along + across * across <= radius * radius


@rule
def _splash(kinds: Tables, unit: Unit, centre: Unit, enemies: np.ndarray, now: float) -> None:
    kind = kinds[unit["kind"]]
    for other in enemies:
        body = kinds[other["kind"]]
        if kind["weapon"] == BEAMS:
            blows = 2 * _under_beams(unit, centre, other, body["radius"])
        else:
            reach = BLAST_RADIUS + body["radius"]
            blows = 1 * (squared_distance(unit, other) <= reach * reach)
        for _ in range(blows if body["level"] != AIR else 0):
            _strike(kinds, kind, other, now)


@rule
def _land(g: Record, kinds: Tables, unit: Unit, now: float) -> None:
    kind, victim = kinds[unit["kind"]], g["units"][unit["victim"]]
    weapon = kind["weapon"]
    unit["blows"] -= 1
    unit["lands_at"] = unit["lands_at"] + SECOND_BLADE_DELAY if unit["blows"] else NEVER
    if weapon == BLAST:
        _kill(unit, kind, now)
    if (weapon == BLAST) | (weapon == BEAMS):
        _splash(kinds, unit, victim, g["units"][army(g, 1 - unit["side"])], now)
    # A zealot that falls in this very tick still lands its blow: all blows are simultaneous.
    elif weapon != BLADES or unit["health"] > 0 or unit["hurt_at"] == now:
        _strike(kinds, kind, victim, now)


@rule
def land_blows(g: Record, kinds: Tables, busy: int, now: float) -> None:
    """Deal the damage that is due in this tick, and set off the banelings that it kills."""
    again = True
    while again:
        again = False
        for place in range(busy):
            unit = g["units"][g["busy"][place]]
            if unit["lands_at"] < now + TICK_SECONDS:
                _land(g, kinds, unit, now)
                again = g["explosives"]


@rule
def recover(unit: Unit, kind: Kind, now: float) -> None:
    """Give a living unit what it regained in the step that ends `now`."""
    rested = min(max(now - unit["hurt_at"] - SHIELD_DELAY, 0.0), STEP_SECONDS)
    unit["shield"] = min(unit["shield"] + SHIELD_RATE * rested, kind["shield"])
    unit["health"] = min(unit["health"] + kind["regeneration"] * STEP_SECONDS, kind["health"])
    unit["energy"] = min(unit["energy"] + ENERGY_RATE * STEP_SECONDS, MAX_ENERGY)
