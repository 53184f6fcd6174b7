"""What a player sees: the hand in play, the last one, and how its opponent has played so far."""

import numpy as np

from opponent_envs.core.jit import copy_start, fill, rule
from opponent_envs.core.players import is_read
from opponent_envs.core.record import Field, Record, Tables
from opponent_envs.poker.rules import chips_won, hand
from opponent_envs.poker.tree import NO_CARD, NOBODY, RANKS

MAX_RATES, MAX_BETTING = 52, 20
NO_RATE = MAX_RATES - 1  # Stands in where a spot has fewer actions, so that no loop need ask.
PRIOR_COUNT = 2  # A rate is count / (total + this), so the rates of one spot sum to its confidence.
HANDS_SCALE = 20
_RANKS = len(RANKS)

FIELDS: list[Field] = [
    ("chip", "f4"),  # One over the largest stake.
    ("betting_columns", "i4"),
    ("rate_count", "i4"),
    ("hands", "i4"),  # Finished in this match. The next four are the last one's.
    ("last_node", "u2"),
    ("last_first", "i4"),
    ("last_cards", "i4", (2,)),
    ("last_board", "i4"),
    ("counts", "f4", (2, MAX_RATES)),  # By the side that watched.
    ("rates", "f4", (2, MAX_RATES)),
]


@rule
def start_match(g: Record, nodes: Tables) -> None:
    g["hands"] = 0


@rule
def _count(g: Record, side: int, cell: np.ndarray) -> None:
    counts, rates = g["counts"][side], g["rates"][side]
    counts[cell[0]] += 1
    total = counts[cell[1]] + counts[cell[2]] + counts[cell[3]] + np.float32(PRIOR_COUNT)
    scale = np.float32(1) / total
    for action in range(1, 4):
        rates[cell[action]] = counts[cell[action]] * scale


@rule
def _copy(source: np.ndarray, row: np.ndarray, column: int, count: int) -> int:
    copy_start(row[column:], source, count)
    return column + count


@rule
def remember(g: Record, nodes: Tables) -> None:
    end = nodes[g["node"]]
    if end["seat"] != NOBODY:
        return
    g["hands"] += 1
    g["last_node"], g["last_first"], g["last_board"] = g["node"], g["first"], g["board"]
    for side in range(2):
        g["last_cards"][side] = g["cards"][side]
        if not is_read(g, side) or g["match_length"] == 1:  # One hand has none to follow.
            continue
        if g["hands"] == 1:
            fill(g["counts"][side], 0)
            fill(g["rates"][side], 0)
        seat = 1 - side ^ g["first"]
        for move in range(end["move_counts"][seat]):
            after = nodes[end["moves"][seat, move]]
            _count(g, side, after["public_cells"][g["cards"][side]])
            if end["folded"] == NOBODY:
                board = g["board"] if nodes[after["parent"]]["round"] else NO_CARD
                _count(g, side, after["shown_cells"][hand(g["cards"][1 - side], board)])


@rule
def _card(row: np.ndarray, column: int, rank: int) -> int:
    target = row[column:]
    for each in range(_RANKS):
        target[each] = rank == each
    return column + _RANKS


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
    return _copy(node["betting"], row, column + 4, g["betting_columns"])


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
    column = _copy(end["betting"], row, column + 2, g["betting_columns"])
    _copy(g["rates"][side], row, column, g["rate_count"])


@rule
def state(g: Record, nodes: Tables, side: int, row: np.ndarray) -> None:
    _card(row, _situation(g, nodes, side, row), g["cards"][1 - side])
