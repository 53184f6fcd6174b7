"""The pitch, the line-ups, the actions and where everyone is. Lengths are metres, times seconds."""

import math
from typing import NamedTuple

import numpy as np

from opponent_envs.core.jit import rule
from opponent_envs.core.record import LEFT, Field, Record

HALF_LENGTH, HALF_WIDTH = 55.0, 36.0
HALF_GOAL, CROSSBAR = 3.7, 2.5
BOX_DEPTH, HALF_BOX = 16.5, 20.15
BALL_RADIUS = 0.11
X_UNIT, Y_UNIT = 54.4, 83.6  # Metres in one observed unit.
TICK, GRAVITY = 0.1, 9.81
MAX_STEPS = 400

SQUAD = 11  # The left players are 0 to 10 and the right ones 11 to 21, each with the keeper first.
NOBODY = -1

ACTION_NAMES = (
    *("idle", "left", "top_left", "top", "top_right", "right", "bottom_right", "bottom"),
    *("bottom_left", "long_pass", "high_pass", "short_pass", "shot", "sprint"),
    *("release_direction", "release_sprint", "slide", "dribble", "release_dribble"),
)
IDLE, RUN_LEFT, RUN_RIGHT, LAST_RUN = 0, 1, 5, 8
LONG_PASS, HIGH_PASS, SHORT_PASS, SHOT, SPRINT, RELEASE_DIRECTION = range(9, 15)
RELEASE_SPRINT, SLIDE, DRIBBLE, RELEASE_DRIBBLE = range(15, 19)
_TURNS = np.arange(LAST_RUN) * np.pi / 4
HEADINGS = np.vstack([[0, 0], -np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])]).round(12)

MODE_NAMES = ("normal", "kick_off", "goal_kick", "free_kick", "corner", "throw_in", "penalty")
NORMAL, KICK_OFF, GOAL_KICK, FREE_KICK, CORNER, THROW_IN, PENALTY = range(len(MODE_NAMES))

Places = tuple[tuple[float, float], ...]


class Scenario(NamedTuple):
    ball: tuple[float, float]
    left: Places
    right: Places
    attackers: int  # The last of the left players.


def _mirrored(x: float, y: float) -> Places:
    return (x, -y), (x, y)


def _counterattack(second_back: float) -> Scenario:
    behind = ((-36.96, -16.63), *_mirrored(-41.25, 5.4), (-36.96, 16.63), *_mirrored(-23.87, 8.98))
    attackers = ((27.5, -26.86), *_mirrored(13.75, 8.5), (19.25, 26.86))
    backs = ((-7.04, 16.63), (second_back, 5.4), (22.0, -5.4), (-7.04, 16.63))
    midfield = ((-20.08, 8.98), (-15.51, 0.0), (-20.08, -8.98))
    forwards = ((-29.7, 26.86), (-28.05, 0.0), (-29.7, -26.86))
    left, right = ((-55.0, 0.0), *behind, *attackers), ((55.0, 0.0), *backs, *midfield, *forwards)
    return Scenario((14.144, -9.196), left, right, len(attackers))


SCENARIOS = {
    "3_vs_1_with_keeper": Scenario(
        ball=(33.728, 0.0),
        left=((-55.0, 0.0), (33.0, 0.0), (38.5, 16.99), (38.5, -16.99)),
        right=((55.0, 0.0), (41.25, 0.0)),
        attackers=3,
    ),
    "counterattack_easy": _counterattack(second_back=-22.0),
    "counterattack_hard": _counterattack(second_back=22.0),
}

BALL = np.dtype([(name, "f8") for name in ("x", "y", "z", "vx", "vy", "vz")])
FIELDS: list[Field] = [
    ("present", "i8", (2,)),
    ("first_member", "i8", (2,)),  # The player that each side's member 0 is.
    ("ball", BALL),  # type: ignore[list-item]
    ("owner", "i8"),  # Who has the ball at their feet, as observations show it.
    ("mode", "i8"),
    ("goal", "i8"),  # 1 once the left side has scored, -1 once the right has.
    *((name, "f8", (2 * SQUAD,)) for name in ("x", "y", "vx", "vy")),
]


@rule
def forward(side: int) -> float:
    """Return the sign of x in the direction that a side attacks."""
    return 1.0 if side == LEFT else -1.0


@rule
def length(dx: float, dy: float) -> float:
    return math.sqrt(dx * dx + dy * dy)


@rule
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@rule
def position(g: Record, side: int, member: int) -> tuple[float, float]:
    player = g["first_member"][side] + member
    return g["x"][player], g["y"][player]
