"""Dealing, betting and paying: a walk down the table of nodes."""

from itertools import permutations

import numpy as np

from opponent_envs.core.jit import rule
from opponent_envs.core.record import LEFT, RIGHT, RUNNING, TERMINATED, Field, Record, Tables
from opponent_envs.core.streams import GAME, integer, uniform
from opponent_envs.poker.tree import NO_CARD, NOBODY, PAIR, RANKS

ALTERNATE = -1  # In place of the side that always has the first seat.
MAX_ACTIONS, MAX_PARAMETERS = 3, 5
_DEAL_COUNT = 120  # Of three cards from two suits. Those from one suit are repeated to match.
DEALS = np.array(
    [np.resize([*permutations([*range(len(RANKS))] * n, 3)], (_DEAL_COUNT, 3)) for n in (1, 2)],
    "u1",
)

FIELDS: list[Field] = [
    ("suits", "i4"),
    ("has_board", "i4"),
    ("seating", "i4"),
    ("first", "i4"),  # The side in the first seat.
    ("mover", "u2"),
    ("node", "u2"),  # Unsigned, so that no index is checked for being negative.
    ("cards", "u2", (2,)),  # Ranks, by side.
    ("undealt", "u2"),  # The board card to come.
    ("board", "u2"),
]


@rule
def hand(rank: int, board: int) -> int:
    return PAIR if rank == board else rank


@rule
def chips_won(node: Record, seat: int, rank: int, other_rank: int, board: int) -> int:
    """Return what a finished hand pays a seat."""
    mine, theirs = hand(rank, board), hand(other_rank, board)
    folded = node["folded"]
    # As arithmetic, since the CPU cannot foresee a branch on the cards.
    sign = (int(mine > theirs) - int(mine < theirs)) * (folded == NOBODY)
    sign += int(folded == 1 - seat) - int(folded == seat)
    return sign * min(node["stakes"][0], node["stakes"][1])


@rule
def mover(g: Record) -> int:
    return g["mover"]


@rule
def start_game(g: Record, nodes: Tables) -> None:
    if g["seating"] != ALTERNATE:
        g["first"] = g["seating"]
    else:
        g["first"] = 1 - g["first"] if g["games_played"] else integer(g, GAME, 0, 1)
    deal = DEALS[g["suits"] - 1, np.uint8(integer(g, GAME, 0, _DEAL_COUNT - 1))]
    g["cards"][LEFT], g["cards"][RIGHT], g["undealt"], g["board"] = (
        deal[0],
        deal[1],
        deal[2],
        NO_CARD,
    )
    g["node"], g["mover"] = 0, g["first"]


@rule
def advance(g: Record, nodes: Tables) -> int:
    g["node"] = nodes[g["node"]]["children"][g["actions"][g["mover"], 0]]
    node = nodes[g["node"]]
    g["board"] = g["undealt"] if node["round"] else np.uint16(NO_CARD)
    if node["seat"] != NOBODY:
        g["mover"] = node["seat"] ^ g["first"]
        return RUNNING
    won = chips_won(node, g["first"], g["cards"][LEFT], g["cards"][RIGHT], g["board"])
    g["reward"][LEFT] += won
    g["reward"][RIGHT] -= won
    g["outcome"] = int(won > 0) - int(won < 0)
    return TERMINATED


@rule
def mask(g: Record, nodes: Tables, side: int, member: int, row: Record) -> None:
    """A player who is not to move has only its first action, which is ignored."""
    node = nodes[g["node"]]
    moves = node["seat"] == side ^ g["first"]
    for action in range(MAX_ACTIONS):  # A constant bound unrolls.
        if action < len(row):
            row[action] = node["allowed"][action] if moves else action == 0


@rule
def script(g: Record, nodes: Tables, side: int) -> None:
    """A script's probabilities are linear in its parameters. The table holds their running sums."""
    terms = nodes[g["node"]]["terms"][g["player"][side], g["cards"][side], g["board"]]
    draw, choice = uniform(g, side), 0
    for action in range(MAX_ACTIONS - 1):
        cumulative = terms[action, 0]
        for parameter in range(MAX_PARAMETERS):
            cumulative += terms[action, 1 + parameter] * g["style"][side, parameter]
        choice += draw >= cumulative
    g["actions"][side, 0] = min(choice, g["action_count"][side] - 1)
