"""The simulator's constants: measured on the real engine, or fitted to its episodes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from opponent_envs.core.jit import rule
from opponent_envs.core.record import Field, Record
from opponent_envs.core.streams import GAME, uniform
from opponent_envs.football.pitch import HALF_LENGTH, SQUAD, length


class Physics(NamedTuple):
    """Metres, seconds and radians, but where a comment says steps."""

    dribble_speed: float = 3.5
    run_speed: float = 5.0
    sprint_speed: float = 7.6
    defender_speed: float = 7.6
    carried_share: float = 0.97  # Of the speed without the ball.
    acceleration: float = 12.5  # From rest. It fades towards a sprint.
    ball_lead: float = 0.6  # How far ahead of its carrier the ball runs.
    touch_steps: float = 3.0  # Between touches, at rest.
    touch_steps_sprinting: float = 7.04
    sprint_turn: float = 0.38  # The most that one touch turns a sprint.
    windup_steps: float = 5.35
    pass_speed: float = 10.4
    pass_speed_per_metre: float = 0.57
    pass_error: float = 0.0209
    trap_reach: float = 1.07
    trap_speed: float = 4.5  # A receiver slows to this.
    shot_speed: float = 35.3
    shot_error: float = 0.0356
    awkward_error: float = 0.14  # Added for each radian between the shot and the heading.
    shot_drift: float = 0.08  # The share of the way that a shot bends to the shooter's heading.
    shot_lift: float = 0.11
    tackle_reach: float = 0.342  # Where a step's chance of a tackle is half its most.
    tackle_chance: float = 0.982
    head_on_reach: float = 0.207  # Added when the carrier runs straight at the defender.
    shielding: float = 0.367  # What is left of that chance against a carrier at rest.
    poke_share: float = 0.321  # Of tackles, those that knock the ball loose.
    poke_speed: float = 9.93
    block_reach: float = 0.503
    keeper_reach: float = 0.05
    keeper_delay: float = 0.358  # Of a ball's flight, before the dive begins.
    keeper_dive: float = 10.6
    keeper_depth: float = 1.3  # How far off the line it stands.
    keeper_sway: float = 3.9  # How far from the middle, for a ball on the end line.
    keeper_unrest: float = 1.2  # The spread of its wandering when the ball is near.
    catch_rate: float = 1.16  # The chance to hold a shot, for each second of its flight.
    press_gap: float = 0.368  # A presser aims this far goal-side of the ball,
    press_cover: float = 0.196  # and this share of its own distance farther.
    press_far_cover: float = 0.03  # That share grows by this for each metre.
    press_retreat: float = 0.101  # Added to the gap for each metre of the ball beyond the box.
    press_lead: float = 0.369  # It reads the ball's path this far ahead.
    press_gain: float = 2.09
    press_standoff: float = 1.93  # Added to the gap against a carrier at rest.
    support_speed: float = 5.0  # Of the attackers' scripted team-mates.


COLUMN: Any = Physics(*range(len(Physics._fields)))  # As in g["physics"][COLUMN.run_speed].
_COUNT = len(COLUMN)
MAX_FACTOR = 2.0
_SPEED_VARIATION = 0.25  # Running speeds are well measured, so they vary less.

_SCATTER, _FUMBLES = 10.0, 0.4  # Metres, and the share of actions lost, at a variation of 1.

FIELDS: list[Field] = [
    ("variation", "f8"),
    ("physics", "f8", (_COUNT,)),
    ("typical", "f8", (_COUNT,)),
]


def changed(changes: Mapping[str, float]) -> Physics:
    for name, value in changes.items():
        if name not in Physics._fields:
            raise ValueError(f"no constant {name!r}; they are {', '.join(Physics._fields)}")
        if not 0 <= value <= (most := MAX_FACTOR * Physics._field_defaults[name]):
            raise ValueError(f"{name} must be 0 to {most:g}")
    return Physics(**changes)


@rule
def _either_way(g: Record) -> float:
    return g["variation"] * (2 * uniform(g, GAME) - 1)


@rule
def vary(g: Record) -> None:
    """Choose this game's constants, and scatter the line-up."""
    for column in range(_COUNT):
        g["physics"][column] = g["typical"][column]
    if not g["variation"]:
        return
    for column in range(_COUNT):
        share = _SPEED_VARIATION if column < COLUMN.acceleration else 1.0
        g["physics"][column] *= 1 + share * _either_way(g)
    ball = g["ball"]
    ball_dx, ball_dy = _SCATTER * _either_way(g), _SCATTER * _either_way(g)
    for side in range(2):
        for player in range(SQUAD * side + side, SQUAD * side + g["present"][side]):
            on_ball = length(g["x"][player] - ball["x"], g["y"][player] - ball["y"]) < 1
            x = g["x"][player] + (ball_dx if on_ball else _SCATTER * _either_way(g))
            g["x"][player] = max(x, -HALF_LENGTH)
            g["y"][player] += ball_dy if on_ball else _SCATTER * _either_way(g)
    ball["x"] += ball_dx
    ball["y"] += ball_dy


@rule
def fumbles(g: Record) -> bool:
    """Tell whether an action goes unheard, as some do in the real engine's animations."""
    return g["variation"] > 0 and uniform(g, GAME) < _FUMBLES * g["variation"]
