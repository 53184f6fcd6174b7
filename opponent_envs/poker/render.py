"""Poker as a picture, with both cards face up."""

import pygame

from opponent_envs.core.drawing import INK, PAPER, SIDE_COLOURS, Colour, with_banner, write
from opponent_envs.core.record import Record
from opponent_envs.poker import text
from opponent_envs.poker.tree import NO_CARD, RANKS, SEATS, Tree

_WIDTH, _HEIGHT = 756, 340
_FELT, _BACK = (38, 104, 74), (30, 84, 60)


def _draw_card(field: pygame.Surface, x: float, rank: int, edge: Colour) -> None:
    card = pygame.FRect(x - 45, 56, 90, 126)
    pygame.draw.rect(field, _BACK if rank == NO_CARD else PAPER, card, border_radius=10)
    pygame.draw.rect(field, edge, card, 4, 10)
    if rank != NO_CARD:
        write(field, RANKS[rank], 92, INK, center=card.center)


def draw(g: Record, tree: Tree, left_name: str, right_name: str) -> pygame.Surface:
    field, node = pygame.Surface((_WIDTH, _HEIGHT)), tree.nodes[g["node"]]
    field.fill(_FELT)
    for side, (x, colour) in enumerate(zip((140, _WIDTH - 140), SIDE_COLOURS)):
        seat = side ^ g["first"]
        doing = ", to move" if node.seat == seat else ", folded" if node.folded == seat else ""
        write(field, f"{SEATS[seat]} seat{doing}", 26, PAPER, center=(x, 32))
        _draw_card(field, x, g["cards"][side], colour)
        for chip in range(stake := node.stakes[seat]):
            centre = (x + 14 * (chip - (stake - 1) / 2), 214)
            pygame.draw.aacircle(field, PAPER, centre, 14)
            pygame.draw.aacircle(field, colour, centre, 11)
        write(field, f"match {g['match_reward'][side]:+g}", 26, PAPER, center=(x, 256))
    if tree.has_board:
        _draw_card(field, _WIDTH / 2, g["board"], PAPER)
    write(field, text.betting(tree, g["node"], g["board"]), 30, PAPER, center=(_WIDTH / 2, 304))
    return with_banner(field, left_name, text.caption(g, tree), right_name)
