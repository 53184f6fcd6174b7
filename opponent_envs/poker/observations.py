"""What a player sees: the hand in play, the last one, and how its opponent has played so far."""

import numpy as np

from opponent_envs.core.jit import fill, rule
from opponent_envs.core.players import is_read
from opponent_envs.core.record import Field, Record, Tables
from opponent_envs.poker.rules import chips_won, hand
from opponent_envs.poker.tree import NO_CARD, NOBODY, RANKS

MAX_RATES = 56
PRIOR_COUNT = 2  # A rate is count / (total + this), so the rates of one spot sum to its confidence.
HANDS_SCALE = 20
_RANKS = len(RANKS)

FIELDS: list[Field] = [
    ("chip", "f4"),  # One over the largest stake.
    ("betting_columns", "i4"),
    ("rate_count", "i4"),
    ("hands", "i4"),  # Finished in this match. The next four are the last one's.
    ("last_node", "i4"),
    ("last_first", "i4"),
    ("last_cards", "i4", (2,)),
    ("last_board", "i4"),
    ("counts", "f4", (2, MAX_RATES)),  # By the side that watched.
    ("totals", "f4", (2, MAX_RATES)),
]


@rule
def start_match(g: Record, nodes: Tables) -> None:
    g["hands"] = 0


@rule
def _count(g: Record, side: int, cell: np.ndarray) -> None:
    g["counts"][side, cell[0]] += 1
    for column in range(cell[1], cell[2]):
        g["totals"][side, column] += 1


@rule
def remember(g: Record, nodes: Tables) -> None:
    end = nodes[g["node"]]
    if end["seat"] != NOBODY:
        return
    g["hands"] += 1
    g["last_node"], g["last_first"], g["last_board"] = g["node"], g["first"], g["board"]
    for side in range(2):
        g["last_cards"][side] = g["cards"][side]
        if not is_read(g, side):
            continue
        if g["hands"] == 1:
            fill(g["counts"][side], 0)
            fill(g["totals"][side], 0)
        seat = 1 - side ^ g["first"]
        for move in range(end["move_counts"][seat]):
            after = nodes[end["moves"][seat, move]]
            _count(g, side, after["public_cells"][g["cards"][side]])
            if end["folded"] == NOBODY:
                board = g["board"] if nodes[after["parent"]]["round"] else NO_CARD
                _count(g, side, after["shown_cells"][hand(g["cards"][1 - side], board)])


@rule
def _card(row: np.ndarray, column: int, rank: int) -> int:
    row[column + min(rank, _RANKS - 1)] = rank != NO_CARD
    return column + _RANKS


@rule
def _betting(g: Record, row: np.ndarray, column: int, node: Record) -> int:
    for move in range(node["depth"]):
        row[column + node["columns"][move]] = 1
    return column + g["betting_columns"]


@rule
def _situation(g: Record, nodes: Tables, side: int, row: np.ndarray) -> int:
    node, seat = nodes[g["node"]], side ^ g["first"]
    column = _card(row, 0, g["cards"][side])
    if g["has_board"]:
        column = _card(row, column, g["board"])
        row[column] = g["board"] == g["cards"][side]
        column += 1
    row[column], row[column + 1] = seat == 0, node["seat"] == seat
    for each in range(2):
        row[column + 2 + each] = min(node["stakes"][seat ^ each] * g["chip"], 1)
    return _betting(g, row, column + 4, node)


@rule
def observe(g: Record, nodes: Tables, side: int, member: int, row: np.ndarray) -> None:
    column = _situation(g, nodes, side, row)
    if g["hands"] == 0:
        return
    end, seat, board = nodes[g["last_node"]], side ^ g["last_first"], g["last_board"]
    mine, theirs = g["last_cards"][side], g["last_cards"][1 - side]
    row[column] = g["hands"] / (g["hands"] + HANDS_SCALE)
    column = _card(row, column + 1, mine)
    if g["has_board"]:
        column = _card(row, column, board)
    column = _card(row, column, theirs if end["folded"] == NOBODY else NO_CARD)
    won = chips_won(end, seat, mine, theirs, board) * g["chip"]
    row[column], row[column + 1] = seat == 0, max(min(won, 1), -1)
    rates = row[_betting(g, row, column + 2, end) :]
    counts, totals = g["counts"][side], g["totals"][side]
    for rate in range(g["rate_count"]):
        rates[rate] = counts[rate] / (totals[rate] + np.float32(PRIOR_COUNT))


@rule
def state(g: Record, nodes: Tables, side: int, row: np.ndarray) -> None:
    _card(row, _situation(g, nodes, side, row), g["cards"][1 - side])
