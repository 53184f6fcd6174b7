"""What each side has seen of its rival, and the opponent features made from it."""

import numpy as np

from opponent_envs.core.fog import blur
from opponent_envs.core.jit import fill, rule
from opponent_envs.core.layout import Feature
from opponent_envs.core.players import is_read
from opponent_envs.core.record import Field, Record, Tables
from opponent_envs.soccer.rules import (
    ACTION_NAMES,
    EAST,
    NORTH,
    SOUTH,
    STAND,
    WEST,
    direction,
    facing,
    rows_off_goal,
)

DECAY = 0.8
_KINDS = ("toward_me", "toward_my_goal", "toward_own_goal", "stand")
_MOVES = [f"{ball}_{kind}" for ball in ("without_ball", "with_ball") for kind in _KINDS]
_NAMES = [
    *(f"{group}_{move}" for group in ("tally", "last", "previous") for move in _MOVES),
    *(f"last_action_{action}" for action in ACTION_NAMES),
    "rival_lost_ball",
    "rival_won_ball",
]
HISTORY_FEATURES = [Feature(name, history=True) for name in _NAMES]
_KIND_COUNT, _MOVE_COUNT = len(_KINDS), len(_MOVES)
_LAST, _PREVIOUS, _ACTION = _MOVE_COUNT, 2 * _MOVE_COUNT, 3 * _MOVE_COUNT
_CHANGES = _NAMES.index("rival_lost_ball")
_CHANGE_UNIT = 0.1  # Ten changes of possession fill the feature.
_ACTIONS = np.array([[WEST] * 3, [SOUTH, STAND, NORTH], [EAST] * 3])  # By dx and dy, from -1.
UNSEEN = -1

FIELDS: list[Field] = [
    ("history", "f4", (2, len(_NAMES))),  # Lasts a match.
    ("rival_seen_at", "i4", (2, 2)),  # In each side's own view, as is the next.
    ("was_at", "i4", (2, 2)),
    ("carrier_was", "i4"),
]


@rule
def start_match(g: Record, tables: Tables) -> None:
    for side in range(2):
        fill(g["history"][side], 0)


@rule
def _sighting(g: Record, side: int) -> tuple[int, int]:
    rival = 1 - side
    if not g["sees"][side, 0, rival, 0]:
        return UNSEEN, UNSEEN
    x, y = facing(g, side, g["x"][rival]), g["y"][rival]
    if g["noise"] > 0:
        error_x, error_y = blur(g, side, 0, 0)
        x = min(max(round(x + error_x), 0), g["width"] - 1)
        y = min(max(round(y + error_y), 0), g["height"] - 1)
    return x, y


@rule
def _action_along(dx: int, dy: int) -> int:
    sideways = abs(dx) > abs(dy)
    east, north = int(dx > 0) - int(dx < 0), int(dy > 0) - int(dy < 0)
    return _ACTIONS[1 + east * sideways, 1 + north * (not sideways)]


@rule
def _note_move(g: Record, side: int, x: int, y: int) -> None:
    history = g["history"][side]
    from_x, from_y = g["rival_seen_at"][side, 0], g["rival_seen_at"][side, 1]
    my_x, my_y = g["was_at"][side, 0], g["was_at"][side, 1]
    dx, dy = x - from_x, y - from_y
    rows_gained = abs(rows_off_goal(g, from_y)) - abs(rows_off_goal(g, y))
    kinds = (
        abs(x - my_x) + abs(y - my_y) < abs(from_x - my_x) + abs(from_y - my_y),
        rows_gained - dx > 0,
        rows_gained + dx > 0,
        (dx == 0) & (dy == 0),
    )
    first = _KIND_COUNT * (g["carrier_was"] != side)
    for kind in range(_KIND_COUNT):
        history[first + kind] = DECAY * history[first + kind] + (1 - DECAY) * kinds[kind]
        history[_LAST + first + kind] = kinds[kind]
    if not g["fogged"][side]:  # Fog hides the action itself, and leaves only the movement.
        dx, dy = direction(g["actions"][1 - side, 0])
        dx = -dx
    history[_ACTION + _action_along(dx, dy)] = 1


@rule
def remember(g: Record, tables: Tables) -> None:
    for side in range(2):
        if not is_read(g, side):
            continue
        history = g["history"][side]
        x, y = _sighting(g, side)
        if g["steps"] > 0:
            for move in range(_MOVE_COUNT):
                history[_PREVIOUS + move] = history[_LAST + move]
                history[_LAST + move] = 0
            for action in range(STAND + 1):
                history[_ACTION + action] = 0
            if x != UNSEEN and g["rival_seen_at"][side, 0] != UNSEEN:
                _note_move(g, side, x, y)
            if g["carrier"] != g["carrier_was"]:
                change = _CHANGES + (g["carrier"] != side)
                history[change] = min(history[change] + _CHANGE_UNIT, 1.0)
        g["rival_seen_at"][side, 0], g["rival_seen_at"][side, 1] = x, y
        g["was_at"][side, 0], g["was_at"][side, 1] = facing(g, side, g["x"][side]), g["y"][side]
    g["carrier_was"] = g["carrier"]
