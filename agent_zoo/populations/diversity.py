"""A reward for playing unlike the members of a population."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_MEMBERS_A_STEP = 2  # Asking all of them would cost a network's call for each.


class DiversityBonus:
    """Pays `weight` times the probability that a member would have chosen another action.

    It is centred over each step's rows, so that it pays nothing for making a game last.
    """

    def __init__(self, members: Sequence[Any], weight: float, seed: int) -> None:
        self._members, self._weight, self._rng = members, weight, np.random.default_rng(seed)

    def __call__(self, observations: Any, masks: np.ndarray, actions: np.ndarray) -> np.ndarray:
        asked = self._rng.permutation(len(self._members))[:_MEMBERS_A_STEP]
        probs = np.mean(
            [self._members[k].action_probabilities(observations, masks) for k in asked], 0
        )
        agreement = probs[np.arange(len(actions)), actions]
        return self._weight * (agreement.mean() - agreement)
