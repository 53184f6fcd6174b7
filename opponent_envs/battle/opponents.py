"""The scripts: one commander that sees the whole map, under four sets of tactics."""

import math

import numpy as np
from pydantic import Field

from opponent_envs.battle.orders import MOVE_DISTANCE, can_hurt, engage, hold, nearest_action, walk
from opponent_envs.battle.targeting import NOBODY, gap, scan
from opponent_envs.battle.units import HEALING
from opponent_envs.battle.world import (
    ATTACK,
    HEAL,
    NEVER,
    STEP_SECONDS,
    Unit,
    army,
    clock,
    first_of,
    reach_of,
    squared_distance,
)
from opponent_envs.core.jit import rule
from opponent_envs.core.options import Options
from opponent_envs.core.record import Record, Tables
from opponent_envs.core.streams import uniform
from opponent_envs.core.styles import POPULATION_SIZE, grid, population

_WHOLE_MAP = 50.0
_MELEE = 1.0  # Weapons with less range than this are melee weapons.
_AUTO_HEAL_RANGE = 6.0
_HEALTH_PER_CELL = 25.0  # Focusing, a unit walks one cell further for a target this much weaker.
_HUDDLE = 2.0  # A waiting unit walks until it is this near its team's centre.


class Tactics(Options):
    """A script's parameters. The defaults are SMACv2's script."""

    # The chance, each step, that a unit between shots reconsiders a target that still lives.
    retarget: float = Field(0.0, ge=0, le=1)
    # 0 picks the closest enemy, 1 the weakest that is in or near range.
    focus: float = Field(0.0, ge=0, le=1)
    # While it reloads, a ranged unit backs away from an enemy within this share of its range.
    spacing: float = Field(0.0, ge=0, le=1)
    # The team gathers and waits unless an enemy is this near to one of its units.
    alert: float = Field(_WHOLE_MAP, ge=0, le=_WHOLE_MAP)
    # A unit that was just hit backs away if it has less than this share of health and shield.
    retreat: float = Field(0.0, ge=0, le=1)
    # While any lives, it attacks only this type of unit, counting the race's three from 1.
    prey: int = Field(0, ge=0, le=3)


class EngineTactics(Tactics):
    """The same, for units that also pick targets by themselves, as StarCraft's do."""

    # The chance that an idle unit picks its own target before the map's script orders one.
    initiative: float = Field(1.0, ge=0, le=1)
    # The chance, each step, that a unit which is out of range of an ordered target is let off it.
    lapse: float = Field(1.0, ge=0, le=1)


STYLES = {
    "attack_closest": Tactics(),
    "focus_fire": Tactics(retarget=1.0, focus=0.5),
    "kite": Tactics(spacing=0.8),
    "defensive": Tactics(alert=8.0, retreat=0.3),
}
SCRIPTS = tuple(STYLES)
RETARGET, FOCUS, SPACING, ALERT, RETREAT, PREY, INITIATIVE, LAPSE = range(
    len(EngineTactics.model_fields)
)
_draws = np.random.RandomState(0)  # NumPy never changes this generator's streams.
_HUNTERS = population(
    "hunters-v1",
    "attack_closest",
    prey=np.resize([1, 2], POPULATION_SIZE),
    focus=_draws.uniform(0.6, 1, POPULATION_SIZE),
    retarget=_draws.uniform(0, 1, POPULATION_SIZE),
)
# A versioned mixture never changes: other members make a new version.
MIXTURES = {
    "mixed": dict.fromkeys(SCRIPTS, 1.0),
    "hunters-v0/train": grid("attack_closest", prey=(1, 2), focus=[1], retarget=(0, 1)),
    "hunters-v0/held-out": grid(
        "attack_closest", prey=(1, 2), focus=[0.8], retarget=[0.3], spacing=(0, 0.4)
    ),
    **_HUNTERS,
    "hunters-v1/new-kinds": {
        **grid("kite", prey=(1, 2), focus=(0.5, 1), spacing=(0.4, 0.6, 0.8)),
        **grid("defensive", prey=(1, 2), focus=(0.5, 1), alert=(8, 12, 50)),
    },
}


@rule
def _choose_target(kinds: Tables, unit: Unit, enemies: np.ndarray, tactics: np.ndarray) -> int:
    kind, best, lowest = kinds[unit["kind"]], NOBODY, math.inf
    for enemy, other in enumerate(enemies):
        other_kind = kinds[other["kind"]]
        if other["health"] > 0 and can_hurt(kind, other_kind):
            distance = math.sqrt(squared_distance(unit, other))
            way = max(distance - reach_of(kind, other_kind), 0.0)
            effort = way + (other["health"] + other["shield"]) / _HEALTH_PER_CELL
            cost = distance + tactics[FOCUS] * (effort - distance)
            cost -= 2 * _WHOLE_MAP * (other["kind"] + 1 == tactics[PREY])
            if cost < lowest:
                best, lowest = enemy, cost
    return best


@rule
def _choose_patient(kinds: Tables, unit: Unit, team: np.ndarray) -> int:
    """Pick the most wounded friend nearby, or else the closest one to follow."""
    best, lowest = NOBODY, math.inf
    for friend, other in enumerate(team):
        other_kind, distance = kinds[other["kind"]], math.sqrt(squared_distance(unit, other))
        if other["health"] > 0 and other_kind["weapon"] != HEALING:
            share = other["health"] / other_kind["health"]
            cost = share if share < 1 and distance <= _AUTO_HEAL_RANGE else 1 + distance
            if cost < lowest:
                best, lowest = friend, cost
    return best


@rule
def _danger(g: Record, kinds: Tables, tactics: np.ndarray, unit: Unit, enemies: np.ndarray) -> int:
    """Return the enemy that the unit should back away from, if there is one."""
    kind, now = kinds[unit["kind"]], clock(g)
    kites = tactics[SPACING] > 0 and kind["weapon_range"] > _MELEE
    frail = tactics[RETREAT] * (kind["health"] + kind["shield"])
    if unit["health"] + unit["shield"] < frail and unit["hurt_at"] >= now - STEP_SECONDS:
        lowest = math.inf
    elif kites and unit["ready_at"] > now + STEP_SECONDS / 2:
        lowest = tactics[SPACING] * kind["weapon_range"]
    else:
        return NOBODY
    closest = NOBODY
    for enemy, other in enumerate(enemies):
        if other["health"] > 0 and kinds[other["kind"]]["weapon"] != HEALING:
            distance = gap(unit, other)
            if distance < lowest:
                closest, lowest = enemy, distance
    return closest


@rule
def _alerted(team: np.ndarray, enemies: np.ndarray, distance: float) -> bool:
    for unit in team:
        for other in enemies:
            near = squared_distance(unit, other) <= distance * distance
            if near and unit["health"] > 0 and other["health"] > 0:
                return True
    return False


@rule
def _centre(team: np.ndarray) -> tuple[float, float]:
    x, y, count = 0.0, 0.0, 0
    for unit in team:
        if unit["health"] > 0:
            x, y, count = x + unit["x"], y + unit["y"], count + 1
    return x / count, y / count


@rule
def _head(unit: Unit, dx: float, dy: float, unless_within: float) -> None:
    distance = math.sqrt(dx * dx + dy * dy)
    if distance > unless_within:
        walk(unit, MOVE_DISTANCE * dx / distance, MOVE_DISTANCE * dy / distance)
    else:
        hold(unit)


@rule
def _picks_by_itself(
    g: Record, kinds: Tables, side: int, tactics: np.ndarray, unit: Unit, chasing: bool
) -> bool:
    """Let the engine's own targeting have its say, and tell whether it has given an order."""
    if tactics[INITIATIVE] == 0 and tactics[LAPSE] == 0:
        return False
    if chasing:
        target = g["units"][unit["target"]]
        if unit["fires_at"] != NEVER or gap(unit, target) <= kinds[unit["kind"]]["weapon_range"]:
            return False
        unit["automatic"] |= uniform(g, side) < tactics[LAPSE]
    else:
        unit["automatic"] = uniform(g, side) < tactics[INITIATIVE]
    if not unit["automatic"]:
        return False
    enemy = scan(g, kinds, unit, g["units"][army(g, 1 - side)], not chasing)
    if enemy == NOBODY:
        unit["automatic"] = chasing  # An idle unit is ordered at the closest enemy.
        return False
    engage(unit, ATTACK, first_of(g, 1 - side) + enemy)
    return True


@rule
def _fight(g: Record, kinds: Tables, side: int, tactics: np.ndarray, unit: Unit) -> None:
    enemies = g["units"][army(g, 1 - side)]
    danger = _danger(g, kinds, tactics, unit, enemies)
    if danger != NOBODY:
        _head(unit, unit["x"] - enemies[danger]["x"], unit["y"] - enemies[danger]["y"], 0.0)
        return
    chasing = unit["order"] == ATTACK and g["units"][unit["target"]]["health"] > 0
    fickle = tactics[RETARGET] > 0 and unit["fires_at"] == NEVER
    if _picks_by_itself(g, kinds, side, tactics, unit, chasing):
        return
    if not chasing or (fickle and uniform(g, side) < tactics[RETARGET]):
        # While the game runs, some enemy is on the ground, and every weapon can hit that.
        enemy = _choose_target(kinds, unit, enemies, tactics)
        engage(unit, ATTACK, first_of(g, 1 - side) + max(enemy, 0))


@rule
def script(g: Record, kinds: Tables, side: int) -> None:
    tactics, team = g["style"][side], g["units"][army(g, side)]
    enemies = g["units"][army(g, 1 - side)]
    waiting = tactics[ALERT] < _WHOLE_MAP and not _alerted(team, enemies, tactics[ALERT])
    centre_x, centre_y = _centre(team) if waiting else (0.0, 0.0)
    for member, unit in enumerate(team):
        if unit["health"] <= 0:
            hold(unit)
        elif kinds[unit["kind"]]["weapon"] == HEALING:
            engage(unit, HEAL, first_of(g, side) + max(_choose_patient(kinds, unit, team), 0))
        elif waiting:
            _head(unit, centre_x - unit["x"], centre_y - unit["y"], _HUDDLE)
        else:
            _fight(g, kinds, side, tactics, unit)
        g["actions"][side, member] = nearest_action(g, side, unit)
