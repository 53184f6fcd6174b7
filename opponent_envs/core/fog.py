"""Who can see whom. Games build observations, masks and history from these answers alone."""

from opponent_envs.core.jit import rule
from opponent_envs.core.record import Record
from opponent_envs.core.streams import FOG, peek, two_normals

_DRAWS_PER_PAIR = 2  # One for detection, one for noise.


@rule
def _first_draw(g: Record, side: int, member: int, enemy: int) -> int:
    return ((member * g["team_size"][1 - side] + enemy) * 2 + side) * _DRAWS_PER_PAIR


@rule
def in_sight(g: Record, side: int, dx: float, dy: float) -> bool:
    """Tell whether something at this offset from one of the side's players is within range."""
    return not g["fogged"][side] or dx * dx + dy * dy <= g["sight"] * g["sight"]


@rule
def detects(g: Record, side: int, member: int, enemy: int) -> bool:
    """Tell whether this step's look notices an enemy that is within range."""
    return g["detection"] >= 1 or peek(g, FOG, _first_draw(g, side, member, enemy)) < g["detection"]


@rule
def blur(g: Record, side: int, member: int, enemy: int) -> tuple[float, float]:
    """Return this step's error in where a player sees an enemy, in the player's own frame."""
    if g["noise"] == 0 or not g["fogged"][side]:
        return 0.0, 0.0
    x, y = two_normals(peek(g, FOG, _first_draw(g, side, member, enemy) + 1))
    return g["noise"] * x, g["noise"] * y
