"""Throws, what the players remember of them, and what they observe."""

import numpy as np

from opponent_envs.core.jit import fill, rule
from opponent_envs.core.layout import Feature
from opponent_envs.core.record import LEFT, RIGHT, RUNNING, TRUNCATED, Field, Record, Tables

MOVES = ("rock", "paper", "scissors")  # Each beats the one before it.
NO_MOVE = len(MOVES)
MAX_RECALL = 32
PRIOR_COUNT = 2  # A rate is count / (total + this), so a row of rates sums to its confidence.
RECENT_DECAY = 0.9
# The rows of a side's counts of its moves: in all, after each of its own, after each of the
# other side's, and after each pair. Before the first throw, the last moves are NO_MOVE.
IN_ALL, AFTER_OWN, AFTER_OTHER, AFTER_BOTH, _ROWS = 0, 1, 5, 9, 25

FIELDS: list[Field] = [
    ("throws", "i4"),
    ("recall", "i4"),
    ("has_history", "?"),
    ("score", "i4"),  # The left side's wins less its losses.
    ("last", "i1", (2,)),
    ("past", "u1", (MAX_RECALL, 2)),  # A ring, by step and side.
    ("recent", "f4", (2, len(MOVES))),  # The counts last a match.
    ("counts", "f4", (2, _ROWS, len(MOVES))),
]


@rule
def past_move(g: Record, side: int, lag: int) -> int:
    """Return a side's move `lag` throws before the last one."""
    return g["past"][(g["steps"] - 1 - lag) % MAX_RECALL, side] if lag < g["steps"] else NO_MOVE


@rule
def count_rows(own: int, other: int) -> tuple[int, int, int, int]:
    return IN_ALL, AFTER_OWN + own, AFTER_OTHER + other, AFTER_BOTH + 4 * own + other


@rule
def payoff(move: int, other: int) -> int:
    lead = move - other
    return lead - 3 * (lead == 2) + 3 * (lead == -2)


@rule
def start_match(g: Record, tables: Tables) -> None:
    for side in range(2):
        fill(g["recent"][side], 0)
        for row in range(_ROWS):
            fill(g["counts"][side, row], 0)


@rule
def start_game(g: Record, tables: Tables) -> None:
    g["score"] = 0
    fill(g["last"], NO_MOVE)


@rule
def advance(g: Record, tables: Tables) -> int:
    won = payoff(g["actions"][LEFT, 0], g["actions"][RIGHT, 0])
    g["score"] += won
    g["reward"][LEFT] += won
    g["reward"][RIGHT] -= won
    before = g["last"][LEFT], g["last"][RIGHT]
    for side in range(2):
        move = g["last"][side] = g["past"][(g["steps"] - 1) % MAX_RECALL, side] = np.uint8(
            g["actions"][side, 0]
        )
        for row in count_rows(before[side], before[1 - side]):
            g["counts"][side, np.uint8(row), move] += 1
        recent = g["recent"][side]
        for each in range(len(MOVES)):
            recent[each] += np.float32(1 - RECENT_DECAY) * (np.float32(each == move) - recent[each])
    if g["steps"] < g["throws"]:
        return RUNNING
    g["outcome"] = int(g["score"] > 0) - int(g["score"] < 0)
    return TRUNCATED  # No player observes the clock.


@rule
def remember(g: Record, tables: Tables) -> None:
    pass


@rule
def _rates(row: np.ndarray, column: int, counts: np.ndarray) -> int:
    scale = np.float32(1) / (counts[0] + counts[1] + counts[2] + np.float32(PRIOR_COUNT))
    for move in range(len(MOVES)):
        row[column + move] = counts[move] * scale
    return column + len(MOVES)


@rule
def _last_throws(g: Record, side: int, row: np.ndarray, recall: int) -> None:
    for lag in range(min(recall, g["steps"])):
        row[6 * lag + past_move(g, side, lag)] = 1
        row[6 * lag + 3 + past_move(g, 1 - side, lag)] = 1


@rule
def observe(g: Record, tables: Tables, side: int, member: int, row: np.ndarray) -> None:
    _last_throws(g, side, row, g["recall"])
    if g["has_history"]:
        column, other = 6 * g["recall"], 1 - side
        for each in count_rows(g["last"][other], g["last"][side]):
            column = _rates(row, column, g["counts"][other, each])
        column = _rates(row, column, g["counts"][side, IN_ALL])
        for move in range(len(MOVES)):
            row[column + move] = g["recent"][other, move]


@rule
def state(g: Record, tables: Tables, side: int, row: np.ndarray) -> None:
    _last_throws(g, side, row, 1)
    row[6] = g["steps"] / g["throws"]


def throw_features(recall: int) -> list[Feature]:
    names = (f"{who}_{lag}" for lag in range(recall) for who in ("own", "opponent"))
    return [Feature(f"{name}_{move}") for name in names for move in MOVES]


_RATES = ("opponent_rate", "after_its_last", "after_own_last", "after_both", "own_rate", "recent")
HISTORY_FEATURES = [Feature(f"{name}_{move}", history=True) for name in _RATES for move in MOVES]
