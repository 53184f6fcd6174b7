"""Gold Miner as a picture."""

from functools import lru_cache

import pygame

from opponent_envs.core.drawing import (
    INK,
    MUTED,
    PAPER,
    SIDE_COLOURS,
    shade_unseen,
    with_banner,
    write,
)
from opponent_envs.core.record import LEFT, RIGHT, Record
from opponent_envs.goldminer.board import (
    DIG,
    FOREST,
    LAND,
    MAX_ENERGY,
    MINERS,
    REST,
    SWAMP,
    TEAM_SIZE,
    TRAP,
    TRUTH,
    action_of,
    worst_entry_cost,
)
from opponent_envs.goldminer.rules import team_score
from opponent_envs.goldminer.text import caption, grid, miner_name

_WIDTH, _MAX_HEIGHT, _MAX_CELL, _PANEL_HEIGHT = 924, 640, 72, 56
_LEGIBLE = 28  # Smaller cells go without numbers.
_SAND, _SEAM, _GOLD, _DARK_GOLD = (203, 190, 158), (188, 175, 144), (255, 208, 48), (176, 122, 10)
_GLADE, _TREE, _IRON = (128, 168, 112), (40, 104, 62), (140, 74, 62)
_SWAMPS = ((139, 176, 172), (92, 138, 142), (54, 94, 108), (30, 48, 66))
_ENERGY, _TRACK = (104, 214, 128), (58, 66, 82)


@lru_cache(maxsize=512)
def _tile(code: int, size: int) -> pygame.Surface:
    tile = pygame.Surface((size, size))
    tile.fill(_SWAMPS[SWAMP - code] if code <= SWAMP else _GLADE if code == FOREST else _SAND)

    def at(*points: tuple[float, float]) -> list[tuple[float, float]]:
        return [(x * size, y * size) for x, y in points]

    if code == FOREST:
        for x, y in ((0.34, 0.14), (0.66, 0.32)):
            pygame.draw.polygon(tile, _TREE, at((x, y), (x - 0.2, y + 0.52), (x + 0.2, y + 0.52)))
    elif code == TRAP:
        for x in (0.3, 0.5, 0.7):
            pygame.draw.polygon(tile, _IRON, at((x, 0.38), (x - 0.1, 0.68), (x + 0.1, 0.68)))
    elif code <= SWAMP:
        ripple = [(0.2 + 0.12 * i, 0.3 - 0.07 * (i % 2)) for i in range(6)]
        pygame.draw.aalines(tile, PAPER, False, at(*ripple))
    elif code > LAND:
        tile.fill(_GOLD)
        pygame.draw.rect(tile, _DARK_GOLD, tile.get_rect(), max(size // 14, 1))
    if size >= _LEGIBLE and code > LAND:
        write(tile, str(code), size * 2 // 5 + 2, INK, center=(size / 2, size * 0.78))
    if size >= _LEGIBLE and code <= SWAMP:
        cost = str(worst_entry_cost(code))
        write(tile, cost, size * 2 // 5, PAPER, center=(size / 2, size * 0.72))
    if code <= LAND:
        pygame.draw.lines(tile, _SEAM, False, at((0, 1), (0, 0), (1, 0)))
    return tile


def _draw_bar(surface: pygame.Surface, bar: pygame.FRect, energy: int) -> None:
    pygame.draw.rect(surface, _TRACK, bar)
    pygame.draw.rect(surface, _ENERGY, (bar.topleft, (bar.width * energy / MAX_ENERGY, bar.height)))


def _draw_miners(field: pygame.Surface, g: Record, cell: int, margin: int) -> None:
    """Draw the miners, side by side where they share a cell, and then the left side's fog."""
    places = {
        miner: (g["x"][TRUTH, miner], g["y"][TRUTH, miner])
        for miner in range(MINERS)
        if g["energy"][miner]
    }
    watchers, radius = [], max(0.27 * cell, 5)
    for miner, (x, y) in places.items():
        middle = pygame.Vector2(margin + (x + 0.5) * cell, (y + 0.5) * cell)
        crowd = [other for other in places if places[other] == (x, y)]
        shift = (crowd.index(miner) - (len(crowd) - 1) / 2) * min(1.7, 4.4 / len(crowd))
        centre = middle + pygame.Vector2(shift * radius, -0.16 * cell)
        pygame.draw.aacircle(field, INK, centre, radius + 1)
        pygame.draw.aacircle(field, SIDE_COLOURS[miner // TEAM_SIZE], centre, radius - 1)
        if cell >= _LEGIBLE:
            write(field, str(miner % TEAM_SIZE), cell // 2, INK, center=(centre.x, centre.y + 1))
        if miner // TEAM_SIZE == LEFT:
            watchers.append((middle.x, middle.y))
    shade_unseen(field, g, watchers, cell)


def _draw_panel(panel: pygame.Surface, g: Record) -> None:
    width = _WIDTH / MINERS
    for miner in range(MINERS):
        bar = pygame.FRect(miner * width + 14, 34, width - 28, 10)
        energy, action = int(g["energy"][miner]), action_of(g, miner)
        doing = {REST: "rests", DIG: "digs"}.get(action, "") if g["steps"] else ""
        name = f"{miner_name(miner)}  {doing if energy else 'out'}"
        colour = SIDE_COLOURS[miner // TEAM_SIZE] if energy else MUTED
        write(panel, name, 22, colour, midleft=(bar.left, 19))
        write(panel, f"{g['score'][miner]} gold", 22, _GOLD, midright=(bar.right, 19))
        _draw_bar(panel, bar, energy)


def draw(g: Record, left_name: str, right_name: str) -> pygame.Surface:
    width, height = int(g["width"]), int(g["height"])
    cell = min(_WIDTH // width, _MAX_HEIGHT // height, _MAX_CELL)
    margin, bottom = (_WIDTH - width * cell) // 2, height * cell
    # An even height, as video encoders require.
    picture = pygame.Surface((_WIDTH, bottom + bottom % 2 + _PANEL_HEIGHT))
    picture.fill(INK)
    field = picture.subsurface((0, 0, _WIDTH, bottom))
    field.blits(
        (_tile(code, cell), (margin + x * cell, y * cell))
        for x, column in enumerate(grid(g).tolist())
        for y, code in enumerate(column)
    )
    _draw_miners(field, g, cell, margin)
    _draw_panel(picture.subsurface((0, bottom, _WIDTH, _PANEL_HEIGHT)), g)
    left, right = f"{left_name}  {team_score(g, LEFT)}", f"{team_score(g, RIGHT)}  {right_name}"
    return with_banner(picture, left, caption(g), right)
