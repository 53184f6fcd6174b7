"""SMACv2's observation and state, in its order."""

import math

import numpy as np

from opponent_envs.battle.history import HISTORY_FEATURES
from opponent_envs.battle.orders import (
    MOVE_NAMES,
    can_heal,
    in_mask_range,
    open_ways,
)
from opponent_envs.battle.sight import clear_of_fog, is_hindered, may_observe, within_sight
from opponent_envs.battle.units import HEALING, RACES, UNITS
from opponent_envs.battle.world import (
    LOOPS_PER_SECOND,
    MAP_SIZE,
    Unit,
    clock,
    forward,
    size_of,
    to_int,
    unit_of,
)
from opponent_envs.core.fog import blur
from opponent_envs.core.jit import rule
from opponent_envs.core.layout import Feature
from opponent_envs.core.record import Field, Record, Tables

_MOVES, _KINDS, _HISTORY = len(MOVE_NAMES), 3, len(HISTORY_FEATURES)
_BOUNDS = {"dx": (-1.0, 1.0), "dy": (-1.0, 1.0), "cooldown": (0.0, 2.0)}
_STATE_BOUNDS = {**_BOUNDS, "x": (-0.5, 0.5), "y": (-0.5, 0.5)}

FIELDS: list[Field] = [
    ("slots", "i4", (2,)),  # Rows for each team: its size, or with padding the larger size.
    ("shields", "u1"),
]


def _shield_and_types(race: str) -> tuple[list[str], list[str]]:
    shielded = UNITS[RACES[race][0]].shield > 0
    return ["shield"] * shielded, [f"is_{name}" for name in RACES[race]]


def _rows(
    who: str, count: int, names: list[str], bounds: dict[str, tuple[float, float]]
) -> list[Feature]:
    return [
        Feature(f"{who}_{slot}_{name}", *bounds.get(name, (0, 1)), enemy=who == "enemy")
        for slot in range(count)
        for name in names
    ]


def observation_features(race: str, allies: int, enemies: int, history: bool) -> list[Feature]:
    shield, types = _shield_and_types(race)
    seen = ["distance", "dx", "dy", "health", *shield, *types]
    return [
        *(Feature(f"can_move_{move}") for move in MOVE_NAMES),
        *_rows("enemy", enemies, ["attackable", *seen], _BOUNDS),
        *_rows("ally", allies - 1, ["visible", *seen], _BOUNDS),
        *(Feature(f"own_{name}") for name in ("health", *shield, "x", "y", *types)),
        *(HISTORY_FEATURES if history else ()),
    ]


def state_features(race: str, allies: int, enemies: int, actions: int) -> list[Feature]:
    shield, types = _shield_and_types(race)
    return [
        *_rows("ally", allies, ["health", "cooldown", "x", "y", *shield, *types], _STATE_BOUNDS),
        *_rows("enemy", enemies, ["health", "x", "y", *shield, *types], _STATE_BOUNDS),
        *_rows("ally", allies, [f"last_action_{action}" for action in range(actions)], {}),
    ]


@rule
def _write_body(
    kinds: Tables, unit: Unit, shown: float, shields: int, row: np.ndarray, at: int
) -> None:
    """Write the shield, where the race has one, and the type."""
    if shields:
        row[at] = shown * unit["shield"] / kinds[unit["kind"]]["shield"]
    row[at + shields + unit["kind"]] = shown


@rule
def _write_other(
    kinds: Tables,
    other: Unit,
    shown: float,
    dx: float,
    dy: float,
    shields: int,
    row: np.ndarray,
    at: int,
) -> None:
    # Multiplying by `shown`, 1 or 0, is quicker than a branch that cannot be predicted.
    # Adding zero turns -0.0, whose sign would tell where an unseen unit is, into 0.0.
    x, y = np.float32(shown * dx + 0.0), np.float32(shown * dy + 0.0)
    row[at + 1], row[at + 2], row[at + 3] = min(math.sqrt(x * x + y * y), np.float32(1)), x, y
    row[at + 4] = shown * other["health"] / kinds[other["kind"]]["health"]
    _write_body(kinds, other, shown, shields, row, at + 5)


@rule
def observe(g: Record, kinds: Tables, side: int, member: int, row: np.ndarray) -> None:
    unit = unit_of(g, side, member)
    if unit["health"] <= 0:
        return
    kind, ahead, shields = kinds[unit["kind"]], forward(side), to_int(g["shields"])
    scale, width = 1 / kind["sight"], 5 + shields + _KINDS
    row[0], row[1], row[2], row[3] = open_ways(unit, side)

    heals, hindered = kind["weapon"] == HEALING, is_hindered(g, side)
    for enemy in range(size_of(g, 1 - side)):
        other, at = unit_of(g, 1 - side, enemy), _MOVES + enemy * width
        seen = within_sight(unit, kind, other)
        dx, dy = ahead * scale * (other["x"] - unit["x"]), scale * (other["y"] - unit["y"])
        if hindered:
            if not (seen and may_observe(g, side, member, enemy)):
                continue
            error_x, error_y = blur(g, side, member, enemy)
            dx, dy = min(max(dx + scale * error_x, -1), 1), min(max(dy + scale * error_y, -1), 1)
        near = (
            can_heal(g, kinds, side, member, enemy) if heals else in_mask_range(unit, kind, other)
        )
        row[at] = seen & near
        _write_other(kinds, other, 1.0 * seen, dx, dy, shields, row, at)

    first = _MOVES + np.uint16(g["slots"][1 - side]) * width
    for slot in range(size_of(g, side) - 1):
        friend, at = slot + (slot >= member), first + slot * width
        other = unit_of(g, side, friend)
        seen = within_sight(unit, kind, other)
        if hindered:
            seen &= clear_of_fog(g, side, member, side, friend)
        dx, dy = ahead * scale * (other["x"] - unit["x"]), scale * (other["y"] - unit["y"])
        row[at] = seen
        _write_other(kinds, other, 1.0 * seen, dx, dy, shields, row, at)

    at = first + np.uint16(g["slots"][side] - 1) * width
    row[at] = unit["health"] / kind["health"]
    if shields:
        at += 1
        row[at] = unit["shield"] / kind["shield"]
    row[at + 1], row[at + 2] = ahead * unit["x"] / MAP_SIZE + 0.5, unit["y"] / MAP_SIZE + 0.5
    row[at + 3 + unit["kind"]] = 1
    if g["keeps_history"]:
        for column in range(_HISTORY):
            row[at + 3 + _KINDS + column] = g["history"][side, member, column]


@rule
def state(g: Record, kinds: Tables, side: int, row: np.ndarray) -> None:
    ahead, shields, start = forward(side), to_int(g["shields"]), 0
    for team in (side, 1 - side):
        own = team == side
        width = 3 + own + shields + _KINDS
        for member in range(size_of(g, team)):
            unit = unit_of(g, team, member)
            if unit["health"] > 0:
                kind, at = kinds[unit["kind"]], start + member * width
                row[at] = unit["health"] / kind["health"]
                if own:
                    at += 1
                    loops = max(unit["ready_at"] - clock(g), 0.0) * LOOPS_PER_SECOND
                    charge = unit["energy"] if kind["weapon"] == HEALING else loops
                    row[at] = charge / kind["cooldown_scale"]
                row[at + 1], row[at + 2] = ahead * unit["x"] / MAP_SIZE, unit["y"] / MAP_SIZE
                _write_body(kinds, unit, 1.0, shields, row, at + 3)
        start += g["slots"][team] * width
    for member in range(g["team_size"][side] if g["steps"] > 0 else 0):
        row[start + member * g["action_count"][side] + g["actions"][side, member]] = 1
