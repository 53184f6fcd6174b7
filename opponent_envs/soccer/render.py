"""Soccer as a picture."""

from functools import lru_cache

import pygame

from opponent_envs.core.drawing import INK, PAPER, SIDE_COLOURS, shade_unseen, with_banner
from opponent_envs.core.record import LEFT, Record
from opponent_envs.soccer.text import caption

_WIDTH, _MAX_HEIGHT = 756, 560
_GRASS = ((52, 132, 78), (47, 122, 72))
_GRID, _CLOSED = (60, 141, 86), (44, 52, 66)


def _cell_size(width: int, height: int) -> float:
    return min(_WIDTH / width, _MAX_HEIGHT / height)


@lru_cache(maxsize=4)
def _pitch(width: int, height: int) -> pygame.Surface:
    cell = _cell_size(width, height)
    # An even height, as video encoders require.
    surface = pygame.Surface((_WIDTH, 2 * round(max(height * cell, 16) / 2)))
    surface.fill(_CLOSED)
    left, bottom = (_WIDTH - width * cell) / 2, surface.get_height()
    for x in range(1, width - 1):
        surface.fill(_GRASS[x % 2], (left + x * cell, 0, cell + 1, bottom))
    grass = pygame.FRect(left + cell, 0, (width - 2) * cell, bottom)
    for y in range(height if cell >= 8 else 0):
        pygame.draw.line(surface, _GRID, (grass.left, y * cell), (grass.right, y * cell))
    pygame.draw.rect(surface, PAPER, grass, 2)
    pygame.draw.line(surface, PAPER, grass.midtop, grass.midbottom, 2)
    pygame.draw.aacircle(surface, PAPER, grass.center, min(grass.size) / 7, 2)
    top = (height - height // 2 - 1) * cell
    for colour, edge in zip(SIDE_COLOURS, (left, grass.right)):
        goal = pygame.FRect(edge, top, cell, 2 * cell)
        surface.fill(pygame.Color(colour).lerp(_CLOSED, 0.45), goal)
        pygame.draw.rect(surface, PAPER, goal, 2)
    return surface


def draw(g: Record, left_name: str, right_name: str) -> pygame.Surface:
    width, height = int(g["width"]), int(g["height"])
    cell, field = _cell_size(width, height), _pitch(width, height).copy()
    margin, radius = (_WIDTH - width * cell) / 2, max(0.46 * cell, 5)
    centres = [
        pygame.Vector2(margin + (x + 0.5) * cell, (height - y - 0.5) * cell)
        for x, y in zip(g["x"], g["y"])
    ]
    for colour, centre in zip(SIDE_COLOURS, centres):
        pygame.draw.aacircle(field, INK, centre, radius)
        pygame.draw.aacircle(field, colour, centre, radius - 2)
    ahead = 1 if g["carrier"] == LEFT else -1
    ball = centres[g["carrier"]] + pygame.Vector2(0.6 * ahead, 0.5) * radius
    pygame.draw.aacircle(field, INK, ball, 0.55 * radius)
    pygame.draw.aacircle(field, PAPER, ball, 0.55 * radius - 1.5)
    pygame.draw.aacircle(field, INK, ball, 0.16 * radius)
    shade_unseen(field, g, [tuple(centres[LEFT])], cell)
    return with_banner(field, left_name, caption(g), right_name)
