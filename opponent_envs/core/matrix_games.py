"""Solves zero-sum matrix games."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog


def mixed_strategies(payoffs: np.ndarray) -> np.ndarray:
    """Return the row player's optimal strategy in each (game, row, column), all at once."""
    games, rows, columns = payoffs.shape
    # Each game's variables are its probabilities, and a value that no column may undercut.
    blocks = np.concatenate([-payoffs.transpose(0, 2, 1), np.ones((games, columns, 1))], 2)
    is_chance = np.arange(rows + 1) < rows
    solution = linprog(
        np.tile(-1.0 * ~is_chance, games),
        A_ub=sparse.bsr_array((blocks, np.arange(games), np.arange(games + 1))),
        b_ub=np.zeros(games * columns),
        A_eq=sparse.kron(sparse.eye(games), [1.0 * is_chance]),
        b_eq=np.ones(games),
        bounds=([(0, 1)] * rows + [(-np.inf, np.inf)]) * games,
    )
    return solution.x.reshape(games, -1)[:, :rows].clip(0, 1)
