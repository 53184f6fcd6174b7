"""Football as a picture."""

from functools import cache

import pygame

from opponent_envs.core.drawing import INK, PAPER, SIDE_COLOURS, shade_unseen, with_banner, write
from opponent_envs.core.record import LEFT, Record
from opponent_envs.football.pitch import (
    BOX_DEPTH,
    HALF_BOX,
    HALF_GOAL,
    HALF_LENGTH,
    HALF_WIDTH,
    SQUAD,
)
from opponent_envs.football.text import caption, players

_SIZE, _SCALE = (840, 540), 7.0
_GRASS, _SHADOW = ((52, 132, 78), (47, 122, 72)), (30, 84, 50)
_STRIPES, _RADIUS, _CIRCLE = 20, 7, 9.15


def _pixel(x: float, y: float) -> pygame.Vector2:
    return pygame.Vector2(_SIZE) / 2 + pygame.Vector2(x, y) * _SCALE


def _area(x: float, other_x: float, half_width: float) -> pygame.FRect:
    corner = _pixel(min(x, other_x), -half_width)
    return pygame.FRect(corner, _pixel(max(x, other_x), half_width) - corner).inflate(2, 2)


@cache
def _pitch() -> pygame.Surface:
    surface = pygame.Surface(_SIZE)
    for stripe in range(_STRIPES):
        width = _SIZE[0] / _STRIPES
        surface.fill(_GRASS[stripe % 2], (stripe * width, 0, width + 1, _SIZE[1]))
    pygame.draw.aacircle(surface, PAPER, _pixel(0, 0), _CIRCLE * _SCALE, 2)
    for sign in (-1, 1):
        line = sign * HALF_LENGTH
        areas = ((HALF_LENGTH, HALF_WIDTH), (BOX_DEPTH, HALF_BOX), (5.5, 9.2), (-2.2, HALF_GOAL))
        for depth, half_width in areas:
            pygame.draw.rect(surface, PAPER, _area(line, line - sign * depth, half_width), 2)
        pygame.draw.aacircle(surface, PAPER, _pixel(line - sign * 11, 0), 2)
    return surface


def draw(g: Record, left_name: str, right_name: str) -> pygame.Surface:
    field, ball = _pitch().copy(), g["ball"]
    centres = {player: _pixel(g["x"][player], g["y"][player]) for player in players(g)}
    attackers = range(g["first_member"][LEFT], g["present"][LEFT])
    for player, centre in centres.items():
        colour = pygame.Color(SIDE_COLOURS[player // SQUAD])
        trail = pygame.Vector2(g["vx"][player], g["vy"][player]) * 0.35 * _SCALE
        pygame.draw.line(field, colour.lerp(_GRASS[0], 0.4), centre, centre - trail, 3)
        pygame.draw.aacircle(field, PAPER if player == g["owner"] else INK, centre, _RADIUS + 1.5)
        pygame.draw.aacircle(field, colour.lerp(INK, 0.45 * (player % SQUAD == 0)), centre, _RADIUS)
        if player in attackers:
            write(field, str(attackers.index(player)), 17, INK, center=(centre.x, centre.y + 1))
    ground = _pixel(ball["x"], ball["y"])
    raised = ground - pygame.Vector2(0, 0.6 * _SCALE * ball["z"])
    for shade, centre, radius in ((_SHADOW, ground, 4), (INK, raised, 4.5), (PAPER, raised, 3.5)):
        pygame.draw.aacircle(field, shade, centre, radius)
    shade_unseen(field, g, [tuple(centres[player]) for player in attackers], _SCALE)
    return with_banner(field, left_name, caption(g), right_name)
