"""The state features of Liu et al. (2023), the extended ones, and the unfogged state."""

import numpy as np

from opponent_envs.core.jit import rule
from opponent_envs.core.layout import Feature
from opponent_envs.core.record import Field, Record, Tables
from opponent_envs.soccer.history import HISTORY_FEATURES, UNSEEN
from opponent_envs.soccer.rules import facing, low_goal_row

NEAR = 3  # The rival's offset is one-hot up to this many cells on each axis.
_SPAN = 2 * NEAR + 1
_OFFSETS = range(-NEAR, NEAR + 1)
_BANDS = ("far_south", "near_south", "south_goal_row", "north_goal_row", "near_north", "far_north")

FIELDS: list[Field] = [("extended", "?")]

STATE_FEATURES = [
    Feature("x", axis="x"),
    Feature("y", axis="y"),
    Feature("rival_x", low=-1, enemy=True, axis="x"),
    Feature("rival_y", low=-1, enemy=True, axis="y"),
    Feature("has_ball", axis="ball"),
    Feature("clock"),
]
_PITCH_FEATURES = [
    *(Feature(f"pitch_{bound}") for bound in ("x_min", "y_min", "x_max", "y_max")),
    *(Feature(f"own_goal_{at}") for at in ("x", "y_low", "y_high")),
    Feature("rival_goal_x"),
    *(Feature(f"rival_goal_y_{end}", axis="y") for end in ("low", "high")),
]
_EXTENDED_FEATURES = [
    Feature("rival_visible"),
    Feature("rival_dx", low=-1),
    Feature("rival_dy", low=-1),
    *(Feature(f"at_{edge}_edge") for edge in ("north", "south", "west", "east")),
    *(Feature(f"{who}in_{band}") for who in ("", "rival_") for band in _BANDS),
    *(
        Feature(f"{ball}_rival_at_{dx:+d}_{dy:+d}")
        for ball in ("without_ball", "with_ball")
        for dx in _OFFSETS
        for dy in _OFFSETS
    ),
]
_PITCH = len(STATE_FEATURES)
_EXTENDED = _PITCH + len(_PITCH_FEATURES)
_HISTORY_COUNT = len(HISTORY_FEATURES)


def observation_features(extended: bool) -> list[Feature]:
    extras = _EXTENDED_FEATURES if extended else []
    return [*STATE_FEATURES, *_PITCH_FEATURES, *extras, *HISTORY_FEATURES]


@rule
def _write_players(g: Record, side: int, rival_x: int, rival_y: int, row: np.ndarray) -> None:
    last_x, last_y = g["width"] - 1, g["height"] - 1
    row[0], row[1] = facing(g, side, g["x"][side]) / last_x, g["y"][side] / last_y
    row[2] = UNSEEN if rival_x == UNSEEN else rival_x / last_x
    row[3] = UNSEEN if rival_x == UNSEEN else rival_y / last_y
    row[4], row[5] = g["carrier"] == side, g["steps"] / g["max_steps"]


@rule
def _write_pitch(g: Record, row: np.ndarray) -> None:
    column, last_y = 1 / (g["width"] - 1), g["height"] - 1
    low, high = low_goal_row(g) / last_y, (low_goal_row(g) + 1) / last_y
    row[0], row[1], row[2], row[3] = column, 0, 1 - column, 1
    row[4], row[5], row[6] = 0, low, high
    row[7], row[8], row[9] = 1, low, high


@rule
def _band(g: Record, y: int) -> int:
    return min(max(y - low_goal_row(g) + 2, 0), 5)


@rule
def _write_extended(g: Record, side: int, rival_x: int, rival_y: int, row: np.ndarray) -> None:
    x, y = facing(g, side, g["x"][side]), g["y"][side]
    row[3], row[4], row[5], row[6] = y == g["height"] - 1, y == 0, x <= 1, x >= g["width"] - 2
    row[7 + _band(g, y)] = 1
    if rival_x != UNSEEN:
        dx, dy = rival_x - x, rival_y - y
        row[0], row[1], row[2] = 1, dx / (g["width"] - 1), dy / (g["height"] - 1)
        near_x, near_y = min(max(dx, -NEAR), NEAR) + NEAR, min(max(dy, -NEAR), NEAR) + NEAR
        row[13 + _band(g, rival_y)] = 1
        row[19 + ((g["carrier"] == side) * _SPAN + near_x) * _SPAN + near_y] = 1


@rule
def observe(g: Record, tables: Tables, side: int, member: int, row: np.ndarray) -> None:
    rival_x, rival_y = g["rival_seen_at"][side, 0], g["rival_seen_at"][side, 1]
    _write_players(g, side, rival_x, rival_y, row)
    _write_pitch(g, row[_PITCH:])
    if g["extended"]:
        _write_extended(g, side, rival_x, rival_y, row[_EXTENDED:])
    history = row[len(row) - _HISTORY_COUNT :]
    for column in range(_HISTORY_COUNT):
        history[column] = g["history"][side, column]


@rule
def state(g: Record, tables: Tables, side: int, row: np.ndarray) -> None:
    _write_players(g, side, facing(g, side, g["x"][1 - side]), g["y"][1 - side], row)
