"""Rock-paper-scissors as a picture: the last throws, with the winners filled in."""

import pygame

from opponent_envs.core.drawing import INK, MUTED, PAPER, SIDE_COLOURS, with_banner, write
from opponent_envs.core.record import Record
from opponent_envs.rps.rules import IN_ALL, MOVES, payoff
from opponent_envs.rps.text import caption, last_throws

_WIDTH, _HEIGHT, _SHOWN, _PITCH = 756, 300, 12, 60


def draw(g: Record, left_name: str, right_name: str) -> pygame.Surface:
    field = pygame.Surface((_WIDTH, _HEIGHT))
    field.fill(PAPER)
    for side, colour in enumerate(SIDE_COLOURS):
        for place, moves in enumerate(last_throws(g, _SHOWN)):
            centre, won = (
                (48 + _PITCH * place, 50 + 66 * side),
                payoff(moves[side], moves[1 - side]),
            )
            pygame.draw.aacircle(field, colour, centre, 26, 0 if won > 0 else 2)
            initial = MOVES[moves[side]][0].upper()
            write(field, initial, 36, INK if won >= 0 else MUTED, center=centre)
        counts = g["counts"][side, IN_ALL]
        for move, share in enumerate(counts / max(counts.sum(), 1)):
            x, y = 110 + side * _WIDTH // 2, 196 + 32 * move
            write(field, MOVES[move], 24, INK, midright=(x - 10, y))
            field.fill(colour, (x, y - 9, 200 * float(share), 18))
            write(field, f"{share:.0%}", 22, MUTED, midleft=(x + 200 * float(share) + 8, y))
    return with_banner(field, left_name, caption(g), right_name)
