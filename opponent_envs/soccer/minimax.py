"""The exact minimax policy: at each step, from the last back, a matrix game in each situation."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from opponent_envs.core.matrix_games import mixed_strategies
from opponent_envs.soccer.board import Board
from opponent_envs.soccer.rules import ACTION_COUNT

if TYPE_CHECKING:
    from opponent_envs.soccer.game import Soccer

_TOLERANCE = 1e-9


@lru_cache(maxsize=4)
def minimax_table(game: Soccer) -> np.ndarray:
    """Return (step, situation, action). A 1 marks each action that is optimal by itself."""
    board = Board(game)
    table = np.empty((board.steps, board.count, ACTION_COUNT), np.float32)
    values = board.final_values()
    for step in reversed(range(board.steps)):
        payoffs = values[board.following]
        assured = payoffs.min(2)
        best = assured.max(1)
        table[step] = assured >= best[:, None] - _TOLERANCE
        if (mixed := payoffs.max(1).min(1) > best + _TOLERANCE).any():
            distinct, places = np.unique(payoffs[mixed].round(12), axis=0, return_inverse=True)
            table[step, mixed] = probs = mixed_strategies(distinct)[places.ravel()]
            best[mixed] = np.einsum("ga,gab->gb", probs, payoffs[mixed]).min(1)
        values[: board.count] = best
    return table
