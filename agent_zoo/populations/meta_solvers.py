"""From a league's payoffs to the mixture that its next members train against.

Each takes the square matrix of what the row earns against the column, with the newest member last.
"""

from collections.abc import Callable

import numpy as np

from opponent_envs.toolkit import mixed_strategies

_NEGLIGIBLE = 1e-6


def nash(payoffs: np.ndarray) -> np.ndarray:
    """Return the mixture whose worst result against any member is the best."""
    weights = mixed_strategies(payoffs[None])[0]
    weights[weights <= _NEGLIGIBLE] = 0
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
