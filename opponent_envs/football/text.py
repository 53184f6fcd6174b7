"""Football as text."""

from opponent_envs.core.record import RUNNING, Record
from opponent_envs.football.pitch import (
    HALF_LENGTH,
    HALF_WIDTH,
    MAX_STEPS,
    MODE_NAMES,
    NORMAL,
    SQUAD,
)

_COLUMNS, _ROWS = 56, 19


def players(g: Record) -> list[int]:
    return [SQUAD * side + number for side in range(2) for number in range(g["present"][side])]


def caption(g: Record) -> str:
    if g["status"] == RUNNING:
        return f"step {g['steps']} of {MAX_STEPS}"
    if g["goal"]:
        ending = "goal" if g["goal"] > 0 else "own goal"
    elif g["mode"] != NORMAL:
        ending = MODE_NAMES[g["mode"]].replace("_", " ")
    else:
        ending = "ball lost" if g["owner"] >= SQUAD else "time up"
    return f"{ending} at step {g['steps']}"


def describe(g: Record) -> str:
    """Attackers are digits, their mates l, defenders r and the ball o."""
    rows = [["."] * _COLUMNS for _ in range(_ROWS)]

    def mark(x: float, y: float, letter: str) -> None:
        row = min(max(int((y / HALF_WIDTH + 1) / 2 * _ROWS), 0), _ROWS - 1)
        rows[row][min(max(int((x / HALF_LENGTH + 1) / 2 * _COLUMNS), 0), _COLUMNS - 1)] = letter

    for player in players(g):
        member = player - g["first_member"][0]
        mark(
            g["x"][player],
            g["y"][player],
            "r" if player >= SQUAD else "l" if member < 0 else str(member),
        )
    mark(g["ball"]["x"], g["ball"]["y"], "o")
    return "\n".join([caption(g), *map("".join, rows)])
