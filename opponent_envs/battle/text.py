"""The battle as text."""

from opponent_envs.battle.units import RACES
from opponent_envs.battle.world import ATTACK, EDGE, HEAL, MAX_STEPS, army, first_of
from opponent_envs.core.record import LEFT, RIGHT, SIDE_NAMES, TERMINATED, Record


def caption(g: Record) -> str:
    if g["outcome"]:
        return f"{SIDE_NAMES[LEFT if g['outcome'] > 0 else RIGHT]} wins at step {g['steps']}"
    if g["status"] == TERMINATED or g["steps"] >= MAX_STEPS:
        return f"draw at step {g['steps']}"
    return f"step {g['steps']} of {MAX_STEPS}"


def _name(g: Record, index: int) -> str:
    side = int(index >= first_of(g, RIGHT))
    return f"{SIDE_NAMES[side]}_{index - first_of(g, side)}"


def describe(g: Record, race: str) -> str:
    """List the living units, with positions measured from the map's south-west corner."""
    lines = [caption(g)]
    for side in (LEFT, RIGHT):
        for index, unit in enumerate(g["units"][army(g, side)], first_of(g, side)):
            if unit["health"] > 0:
                verb = {ATTACK: "attacks", HEAL: "tends"}.get(unit["order"])
                lines.append(
                    f"{_name(g, index):9} {RACES[race][unit['kind']]:9} "
                    f"at {unit['x'] + EDGE:4.1f}, {unit['y'] + EDGE:4.1f}  "
                    f"health {unit['health']:3.0f}"
                    + (f"  shield {unit['shield']:3.0f}" if g["shields"] else "")
                    + (f"  {verb} {_name(g, int(unit['target']))}" if verb else "")
                )
    return "\n".join(lines)
