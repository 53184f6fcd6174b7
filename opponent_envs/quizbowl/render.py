"""Quiz bowl as a picture: the words so far, above each guesser's confidence."""

import pygame

from opponent_envs.core.drawing import INK, MUTED, PAPER, SIDE_COLOURS, with_banner, write
from opponent_envs.quizbowl.scene import Scene

_WIDTH, _HEIGHT, _MARGIN = 756, 480, 24
_LINE_HEIGHT, _MAX_LINES = 20, 11
_GRID, _RIGHT, _WRONG = (218, 223, 231), (38, 150, 88), (214, 62, 62)


def draw(seen: Scene) -> pygame.Surface:
    field = pygame.Surface((_WIDTH, _HEIGHT))
    field.fill(PAPER)
    for number, line in enumerate(seen.lines[-_MAX_LINES:]):
        write(field, line, 23, INK, topleft=(_MARGIN, 14 + number * _LINE_HEIGHT))
    top = 40 + (_MAX_LINES * _LINE_HEIGHT if seen.lines else 0)
    _draw_chart(field, seen, pygame.Rect(64, top, _WIDTH - 64 - _MARGIN, _HEIGHT - 64 - top))
    for side, contestant in enumerate(seen.contestants):
        place = (_MARGIN, _HEIGHT - 40 + 22 * side)
        write(
            field, f"{contestant.name}: {contestant.status}", 24, SIDE_COLOURS[side], midleft=place
        )
    return with_banner(field, seen.contestants[0].name, seen.caption, seen.contestants[1].name)


def _draw_chart(field: pygame.Surface, seen: Scene, chart: pygame.Rect) -> None:
    def point(word: int, confidence: float) -> tuple[float, float]:
        x = chart.left + chart.width * word / seen.length
        return x, chart.bottom - chart.height * float(confidence)

    for level in (0.0, 0.5, 1.0):
        left, y = point(0, level)
        pygame.draw.line(field, _GRID, (left, y), (chart.right, y))
        write(field, f"{level:.0%}", 19, MUTED, midright=(left - 8, y))
    for colour, contestant in zip(SIDE_COLOURS, seen.contestants):
        curve = [point(word, level) for word, level in enumerate([0.0, *contestant.confidences])]
        if len(curve) > 1:
            pygame.draw.lines(field, colour, False, curve, 3)
        if contestant.answered_at:
            x, _ = point(contestant.answered_at, 0)
            pygame.draw.line(field, colour, (x, chart.top), (x, chart.bottom), 2)
            badge = (x, chart.top if contestant is seen.contestants[0] else chart.bottom)
            pygame.draw.aacircle(field, _RIGHT if contestant.points > 0 else _WRONG, badge, 15)
            write(field, f"{contestant.points:+d}", 20, PAPER, center=badge)
