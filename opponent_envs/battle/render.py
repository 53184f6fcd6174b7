"""The battle as a picture: bodies, health and shields, the last step's shots, and the fog."""

from functools import cache

import pygame
from pygame import Vector2

from opponent_envs.battle.text import caption
from opponent_envs.battle.units import (
    AIR,
    BEAM_LENGTH,
    BEAM_WIDTH,
    BEAMS,
    BLAST,
    BLAST_RADIUS,
    HEALING,
    RACES,
)
from opponent_envs.battle.world import (
    EDGE,
    MAP_SIZE,
    STEP_SECONDS,
    Kind,
    Unit,
    army,
    clock,
    head_count,
)
from opponent_envs.core.drawing import (
    FOG_SHADE,
    INK,
    MUTED,
    PAPER,
    SIDE_COLOURS,
    Colour,
    with_banner,
    write,
)
from opponent_envs.core.record import LEFT, Record, Tables

_CELL = 22
_SIDE = round(MAP_SIZE * _CELL)
_LEGEND_HEIGHT = 30
_GROUND, _GRID = (66, 74, 86), (74, 83, 96)
_HEALTH, _WOUNDED, _SHIELD, _ENERGY = (
    (96, 214, 110),
    (235, 82, 76),
    (140, 220, 255),
    (200, 140, 255),
)
_BEAM, _ACID, _MENDING = (255, 232, 120), (178, 235, 60), (120, 255, 190)
_CORNERS = (0, 4, 6)  # The three types are a circle, a diamond and a hexagon.


def _pixel(unit: Unit) -> Vector2:
    return Vector2(EDGE + unit["x"], EDGE - unit["y"]) * _CELL


def _shape(
    surface: pygame.Surface, kind: int, colour: Colour, centre: Vector2, radius: float
) -> None:
    corners = _CORNERS[kind]
    for shade, size in ((INK, radius + 1), (colour, radius - 1)):
        if corners:
            spoke = Vector2(size * (1 + 0.6 / corners), 0)
            points = [centre + spoke.rotate(360 * turn / corners) for turn in range(corners)]
            pygame.draw.polygon(surface, shade, points)
            pygame.draw.aalines(surface, shade, True, points)
        else:
            pygame.draw.aacircle(surface, shade, centre, size)


@cache
def _backdrop(race: str) -> pygame.Surface:
    surface = pygame.Surface((_SIDE, _SIDE + _LEGEND_HEIGHT))
    surface.fill(INK)
    surface.fill(_GROUND, (0, 0, _SIDE, _SIDE))
    for line in range(0, _SIDE, 4 * _CELL):
        surface.fill(_GRID, (line, 0, 1, _SIDE))
        surface.fill(_GRID, (0, line, _SIDE, 1))
    for kind, name in enumerate(RACES[race]):
        centre = Vector2(_SIDE / 2 - 170 + 130 * kind, _SIDE + _LEGEND_HEIGHT / 2)
        _shape(surface, kind, MUTED, centre, 9)
        write(surface, name, 22, PAPER, midleft=(centre.x + 16, centre.y))
    return surface


def _shade_unseen(field: pygame.Surface, g: Record, kinds: Tables) -> None:
    """Darken what no living left unit has within its own sight and the fog's."""
    shade = pygame.Surface(field.get_size(), pygame.SRCALPHA)
    shade.fill(FOG_SHADE)
    for unit in g["units"][army(g, LEFT)]:
        if unit["health"] > 0:
            sight = min(kinds[unit["kind"]]["sight"], float(g["sight"]))
            pygame.draw.circle(shade, (0, 0, 0, 0), _pixel(unit), sight * _CELL)
    field.blit(shade, (0, 0))


def _draw_shot(effects: pygame.Surface, unit: Unit, kind: Kind, victim: Unit) -> None:
    start, end = _pixel(unit), _pixel(victim)
    if kind["weapon"] == BLAST:
        pygame.draw.circle(effects, (*_ACID, 70), start, BLAST_RADIUS * _CELL)
        pygame.draw.circle(effects, _ACID, start, BLAST_RADIUS * _CELL, 2)
    elif kind["weapon"] == HEALING:
        pygame.draw.line(effects, (*_MENDING, 150), start, end, 5)
    elif kind["weapon"] == BEAMS:
        half = Vector2(0, BEAM_LENGTH / 2 * _CELL).rotate((end - start).as_polar()[1])
        pygame.draw.polygon(effects, (*_BEAM, 50), [start, end - half, end + half])
        pygame.draw.line(effects, _BEAM, end - half, end + half, round(BEAM_WIDTH * _CELL))
    else:
        colour = pygame.Color(SIDE_COLOURS[unit["side"]]).lerp(PAPER, 0.5)
        pygame.draw.line(effects, colour, start, end, 2)
        pygame.draw.circle(effects, PAPER, end, 3)


def _draw_bars(field: pygame.Surface, unit: Unit, kind: Kind) -> None:
    health = unit["health"] / kind["health"]
    bars = [(health, _HEALTH if health > 0.35 else _WOUNDED)]
    if kind["shield"]:
        bars.append((unit["shield"] / kind["shield"], _SHIELD))
    if kind["weapon"] == HEALING:
        bars.append((unit["energy"] / kind["cooldown_scale"], _ENERGY))
    radius = unit["radius"] * _CELL
    frame = pygame.Rect(_pixel(unit) - (radius + 1, radius + 8), (2 * radius + 2, 5))
    for share, colour in bars:
        pygame.draw.rect(field, INK, frame)
        bar = frame.inflate(-2, -2)
        bar.width = round(share * bar.width)
        pygame.draw.rect(field, colour, bar)
        frame.y -= 4


def draw(g: Record, kinds: Tables, race: str, left_name: str, right_name: str) -> pygame.Surface:
    picture = _backdrop(race).copy()
    field = picture.subsurface((0, 0, _SIDE, _SIDE))
    units = g["units"][: head_count(g)]
    for unit in units[units["health"] <= 0]:
        colour, centre = pygame.Color(SIDE_COLOURS[unit["side"]]).lerp(_GROUND, 0.55), _pixel(unit)
        for arm in (Vector2(4, 4), Vector2(4, -4)):
            pygame.draw.line(field, colour, centre - arm, centre + arm, 3)
    living = sorted(units[units["health"] > 0], key=lambda unit: unit["level"])
    for unit in living:
        _shape(
            field, unit["kind"], SIDE_COLOURS[unit["side"]], _pixel(unit), unit["radius"] * _CELL
        )
        if unit["level"] == AIR:
            for cross in ((14, 4), (4, 14)):
                pygame.draw.rect(
                    field, PAPER, pygame.Rect((0, 0), cross).move_to(center=_pixel(unit))
                )
    effects = pygame.Surface(field.get_size(), pygame.SRCALPHA)
    for unit in units[units["fired_at"] >= clock(g) - STEP_SECONDS]:
        _draw_shot(effects, unit, kinds[unit["kind"]], units[unit["victim"]])
    field.blit(effects, (0, 0))
    for unit in living:
        _draw_bars(field, unit, kinds[unit["kind"]])
    _shade_unseen(field, g, kinds)
    return with_banner(picture, left_name, caption(g), right_name)
