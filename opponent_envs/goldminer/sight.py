"""Under fog, brings a miner's view of the map and of the others up to date."""

from opponent_envs.core.fog import blur, in_sight
from opponent_envs.core.jit import rule
from opponent_envs.core.record import Record
from opponent_envs.goldminer.board import MINERS, NOWHERE, TEAM_SIZE, TRUTH, place


@rule
def _look_at_ground(g: Record, miner: int) -> None:
    """Everyone knows the starting map. A change to it is learnt only within sight."""
    known, cells, height = g["cells"][miner], g["cells"][TRUTH], g["height"]
    if g["steps"] == 0:
        for cell in range(len(cells)):
            known[cell] = cells[cell]
        return
    x, y = place(g, TRUTH, miner)
    reach = int(min(float(g["sight"]), float(g["width"] + height)))
    for column in range(max(x - reach, 0), min(x + reach + 1, g["width"])):
        for row in range(max(y - reach, 0), min(y + reach + 1, height)):
            cell = column * height + row
            if known[cell] != cells[cell] and in_sight(g, miner // TEAM_SIZE, column - x, row - y):
                known[cell] = cells[cell]


@rule
def look(g: Record, miner: int) -> None:
    side, member = miner // TEAM_SIZE, miner % TEAM_SIZE
    playing = g["energy"][miner] > 0
    if playing:
        _look_at_ground(g, miner)
    for other in range(MINERS):
        x, y = place(g, TRUTH, other)
        other_side, other_member = other // TEAM_SIZE, other % TEAM_SIZE
        if not (playing and g["sees"][side, member, other_side, other_member]):
            x = y = NOWHERE
        if x != NOWHERE and other_side != side:
            error_x, error_y = blur(g, side, member, other_member)
            x = min(max(round(x + error_x), 0), g["width"] - 1)
            y = min(max(round(y + error_y), 0), g["height"] - 1)
        g["x"][miner, other], g["y"][miner, other] = x, y
