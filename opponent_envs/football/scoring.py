"""Line-ups, rewards and endings, which our simulator and the real engine share."""

from opponent_envs.core.jit import fill, rule
from opponent_envs.core.record import (
    LEFT,
    RIGHT,
    RUNNING,
    TERMINATED,
    TRUNCATED,
    Field,
    Record,
    Tables,
)
from opponent_envs.football.pitch import (
    BALL_RADIUS,
    MAX_STEPS,
    NOBODY,
    NORMAL,
    SQUAD,
    X_UNIT,
    Y_UNIT,
    length,
)

CHECKPOINTS = 10
_FARTHEST, _NEAREST = 0.99, 0.19  # In observed units from the goal.

FIELDS: list[Field] = [
    ("pays_checkpoints", "?"),
    ("checkpoints", "i8", (4,)),
]


@rule
def nothing(g: Record, tables: Tables) -> None:
    pass


@rule
def line_up(g: Record, places: Tables) -> None:
    """The table's rows are the players' places, and then the ball's."""
    for player in range(2 * SQUAD):
        g["x"][player], g["y"][player] = places[player, 0], places[player, 1]
        g["vx"][player] = g["vy"][player] = 0
    ball = g["ball"]
    ball["x"], ball["y"], ball["z"] = places[-1, 0], places[-1, 1], BALL_RADIUS
    ball["vx"] = ball["vy"] = ball["vz"] = 0
    g["owner"] = NOBODY
    g["mode"], g["goal"] = NORMAL, 0
    fill(g["checkpoints"], 0)


@rule
def _collect_checkpoints(g: Record) -> int:
    """Each attacker has its own ten. A goal pays all that are left."""
    collected, attackers = 0, g["team_size"][LEFT]
    member = g["owner"] - g["first_member"][LEFT]
    if g["goal"] == 1:
        for member in range(attackers):
            collected += CHECKPOINTS - g["checkpoints"][member]
            g["checkpoints"][member] = CHECKPOINTS
    elif 0 <= member < attackers:
        distance = length(g["ball"]["x"] * (1 / X_UNIT) - 1, g["ball"]["y"] * (1 / Y_UNIT))
        passed = 1 + (_FARTHEST - distance) * ((CHECKPOINTS - 1) / (_FARTHEST - _NEAREST))
        collected = max(min(int(passed), CHECKPOINTS) - g["checkpoints"][member], 0)
        g["checkpoints"][member] += collected
    return collected


@rule
def settle(g: Record, tables: Tables) -> int:
    """Pay for the step that has just been played, and say whether it was the last."""
    bonus = _collect_checkpoints(g) * g["pays_checkpoints"] / (CHECKPOINTS * g["team_size"][LEFT])
    g["reward"][LEFT], g["reward"][RIGHT], g["outcome"] = g["goal"] + bonus, -g["goal"], g["goal"]
    if g["goal"] or g["mode"] != NORMAL or g["owner"] >= SQUAD:
        return TERMINATED
    return TRUNCATED if g["steps"] >= MAX_STEPS else RUNNING
