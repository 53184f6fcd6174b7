"""What a unit sees: its own range, the fog, and SMACv2's extended partial observability."""

from opponent_envs.battle.world import Kind, Unit, size_of, squared_distance, to_int, unit_of
from opponent_envs.core.jit import rule
from opponent_envs.core.record import Field, Record, Tables
from opponent_envs.core.streams import uniform

_NOBODY = -1

FIELDS: list[Field] = [("prob_obs_enemy", "f8")]


def pair_fields(capacity: int) -> list[Field]:
    return [
        ("spotter", "i2", (2, capacity)),  # For each enemy, the member that sighted it first.
        ("informed", "u1", (2, capacity, capacity)),  # By side, member and enemy.
    ]


@rule
def within_sight(unit: Unit, kind: Kind, other: Unit) -> bool:
    return (other["health"] > 0) & (squared_distance(unit, other) < kind["sight"] * kind["sight"])


@rule
def is_hindered(g: Record, side: int) -> bool:
    """Tell whether anything but their own sight hides enemies from the side's units."""
    return (g["fogged"][side] != 0) | (g["prob_obs_enemy"] < 1)


@rule
def clear_of_fog(g: Record, side: int, member: int, other_side: int, other: int) -> bool:
    return not g["fogged"][side] or g["sees"][side, member, other_side, other] != 0


@rule
def may_observe(g: Record, side: int, member: int, enemy: int) -> bool:
    """Tell whether the member would see this enemy, were it within the member's own sight."""
    informed = g["prob_obs_enemy"] >= 1 or g["informed"][side, member, enemy] != 0
    return informed and clear_of_fog(g, side, member, 1 - side, enemy)


@rule
def _first_to_sight(g: Record, kinds: Tables, side: int, enemy: int) -> int:
    """Pick evenly among the members that have the enemy in sight."""
    other, spotter, candidates = unit_of(g, 1 - side, enemy), _NOBODY, 0
    for member in range(size_of(g, side)):
        unit = unit_of(g, side, member)
        if (
            unit["health"] > 0
            and within_sight(unit, kinds[unit["kind"]], other)
            and clear_of_fog(g, side, member, 1 - side, enemy)
        ):
            candidates += 1
            if uniform(g, side) * candidates < 1:
                spotter = member
    return spotter


@rule
def share_sightings(g: Record, kinds: Tables, side: int) -> None:
    """Let the first to sight an enemy observe it, and each of the others by chance."""
    for enemy in range(size_of(g, 1 - side)):
        spotter = to_int(g["spotter"][side, enemy])
        if g["steps"] == 0 or spotter == _NOBODY or unit_of(g, side, spotter)["health"] <= 0:
            g["spotter"][side, enemy] = spotter = _first_to_sight(g, kinds, side, enemy)
            for member in range(size_of(g, side)):
                g["informed"][side, member, enemy] = spotter != _NOBODY and (
                    member == spotter or uniform(g, side) < g["prob_obs_enemy"]
                )
