"""Gold Miner as text."""

import numpy as np

from opponent_envs.core.record import LEFT, RIGHT, SIDE_NAMES, TERMINATED, Record
from opponent_envs.goldminer.board import FOREST, LAND, MAX_STEPS, TEAM_SIZE, TRAP, TRUTH

_GROUND = {LAND: ".", FOREST: "^", TRAP: "x"}
_LETTERS = "abAB"


def grid(g: Record, view: int = TRUTH) -> np.ndarray:
    """Return the cells' codes, indexed [x, y]."""
    return g["cells"][view, : g["width"] * g["height"]].reshape(g["width"], g["height"])


def caption(g: Record) -> str:
    if g["outcome"]:
        return f"{SIDE_NAMES[LEFT if g['outcome'] > 0 else RIGHT]} wins at step {g['steps']}"
    tied = g["status"] == TERMINATED
    return f"tie at step {g['steps']}" if tied else f"step {g['steps']} of {MAX_STEPS}"


def miner_name(miner: int) -> str:
    return f"{SIDE_NAMES[miner // TEAM_SIZE]}_{miner % TEAM_SIZE}"


def describe(g: Record) -> str:
    """Show gold by its amount; . is land, ^ forest, x a trap, and each ~ a level of swamp."""
    cells = [
        [str(code) if code > 0 else _GROUND.get(code, "~" * (TRAP - code)) for code in row]
        for row in grid(g).T.tolist()
    ]
    miners = []
    for miner, letter in enumerate(_LETTERS):
        energy = g["energy"][miner]
        if energy:
            cells[g["y"][TRUTH, miner]][g["x"][TRUTH, miner]] += letter
        condition = f"energy {energy}" if energy else "out"
        miners.append(f"{letter} {miner_name(miner)}: {g['score'][miner]} gold, {condition}")
    widths = [max(4, *map(len, column)) for column in zip(*cells)]
    rows = [" ".join(map(str.rjust, row, widths)) for row in cells]
    return "\n".join([caption(g), *rows, *miners])
