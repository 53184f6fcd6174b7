"""Lays out a game's map: drawn afresh or picked from the user's, then stocked with gold."""

from opponent_envs.core.jit import rule
from opponent_envs.core.record import Field, Record, Tables
from opponent_envs.core.streams import GAME, integer
from opponent_envs.goldminer.board import DIG_YIELD, FOREST, LAND, SWAMP, TRAP, TRUTH

WIDTH, HEIGHT = 21, 9
GOLD_BUDGET, MAX_LOADS = 10_000, 25
MAX_DRAWN_GOLD = MAX_LOADS * DIG_YIELD

FIELDS: list[Field] = [("keep_gold", "?")]


@rule
def _generate(g: Record) -> None:
    """Scatter each kind of cell, in numbers within the range of the competition's twelve maps."""
    mines = forests = traps = swamps = 0
    while not 38 <= WIDTH * HEIGHT - mines - forests - traps - swamps <= 80:
        mines, forests = integer(g, GAME, 17, 24), integer(g, GAME, 24, 45)
        traps, swamps = integer(g, GAME, 23, 48), integer(g, GAME, 27, 50)
    cells = g["cells"][TRUTH]
    for cell in range(WIDTH * HEIGHT):
        if cell < mines + forests:
            code = DIG_YIELD if cell < mines else FOREST
        elif cell < mines + forests + traps + swamps:
            code = TRAP if cell < mines + forests + traps else SWAMP
        else:
            code = LAND
        other = integer(g, GAME, 0, cell)  # Shuffles while it fills (Fisher-Yates).
        cells[cell] = cells[other]
        cells[other] = code


@rule
def _stock_mines(g: Record) -> None:
    cells, budget, count = g["cells"][TRUTH], GOLD_BUDGET, 0
    for y in range(g["height"]):
        for x in range(g["width"]):
            cell = x * g["height"] + y
            if cells[cell] > 0:
                if not g["keep_gold"]:
                    loads = integer(g, GAME, 1, min(MAX_LOADS, max(1, budget // DIG_YIELD)))
                    cells[cell] = loads * DIG_YIELD
                    budget -= loads * DIG_YIELD
                g["mines"][count, 0], g["mines"][count, 1] = x, y
                count += 1
    g["mine_count"] = count


@rule
def lay_out(g: Record, maps: Tables) -> None:
    """`maps` has a row of cells for each of the user's maps, if there are any."""
    if len(maps):
        chosen = integer(g, GAME, 0, len(maps) - 1)
        for cell in range(maps.shape[1]):
            g["cells"][TRUTH, cell] = maps[chosen, cell]
    else:
        _generate(g)
    _stock_mines(g)
