"""Dealing, betting and paying: a walk down the table of nodes."""

from opponent_envs.core.jit import rule
from opponent_envs.core.record import LEFT, RIGHT, RUNNING, TERMINATED, Field, Record, Tables
from opponent_envs.core.streams import GAME, integer, uniform
from opponent_envs.poker.tree import NO_CARD, NOBODY, PAIR, RANKS

ALTERNATE = -1  # In place of the side that always has the first seat.
MAX_ACTIONS, MAX_PARAMETERS = 3, 5
_RANKS = len(RANKS)

FIELDS: list[Field] = [
    ("suits", "i4"),
    ("has_board", "i4"),
    ("seating", "i4"),
    ("first", "i4"),  # The side in the first seat.
    ("mover", "i4"),
    ("node", "i4"),
    ("cards", "i4", (2,)),  # Ranks, by side.
    ("undealt", "i4"),  # The board card to come.
    ("board", "i4"),
]


@rule
def hand(rank: int, board: int) -> int:
    return PAIR if rank == board else rank


@rule
def chips_won(node: Record, seat: int, rank: int, other_rank: int, board: int) -> int:
    """Return what a finished hand pays a seat."""
    mine, theirs = hand(rank, board), hand(other_rank, board)
    sign = int(mine > theirs) - int(mine < theirs)
    if node["folded"] != NOBODY:
        sign = -1 if node["folded"] == seat else 1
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
    deck = _RANKS * g["suits"]
    left, right = integer(g, GAME, 0, deck - 1), integer(g, GAME, 0, deck - 2)
    right += right >= left
    board = integer(g, GAME, 0, deck - 3)
    board += board >= min(left, right)
    board += board >= max(left, right)
    g["cards"][LEFT], g["cards"][RIGHT] = left % _RANKS, right % _RANKS
    g["undealt"], g["board"] = board % _RANKS, NO_CARD
    g["node"], g["mover"] = 0, g["first"]


@rule
def advance(g: Record, nodes: Tables) -> int:
    g["node"] = nodes[g["node"]]["children"][g["actions"][g["mover"], 0]]
    node = nodes[g["node"]]
    if node["round"]:
        g["board"] = g["undealt"]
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
    for action in range(len(row)):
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
