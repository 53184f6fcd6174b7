"""From a league's payoffs to the mixture that its next members train against.

Each takes the square matrix of what the row earns against the column, with the newest member last.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linprog

_NEGLIGIBLE = 1e-6


def nash(payoffs: np.ndarray) -> np.ndarray:
    """Return the mixture whose worst result against any member is the best."""
    count = len(payoffs)
    # The variables are the weights, and a value that no column may undercut.
    solution = linprog(
        [0] * count + [-1],
        A_ub=np.column_stack([-payoffs.T, np.ones(count)]),
        b_ub=np.zeros(count),
        A_eq=[[1] * count + [0]],
        b_eq=[1],
        bounds=[(0, 1)] * count + [(None, None)],
    )
    weights = np.where(solution.x[:count] > _NEGLIGIBLE, solution.x[:count], 0)
    return weights / weights.sum()


def uniform(payoffs: np.ndarray) -> np.ndarray:
    """Fictitious self-play: every member is as likely."""
    return np.full(len(payoffs), 1 / len(payoffs))


def prioritized(payoffs: np.ndarray) -> np.ndarray:
    """Favour those who beat the newest member: (1 - p)², with its results scaled to p in [0, 1]."""
    weights = (1 - payoffs[-1] / (np.abs(payoffs).max() or 1)) ** 2
    return weights / weights.sum()


META_SOLVERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    each.__name__: each for each in (nash, uniform, prioritized)
}
