"""Epsilon-greedy exploration with a coin for each game, masks, and held actions."""

from typing import Any

import numpy as np
import torch
from torch import Tensor


def epsilon_greedy(best: Tensor, masks: Tensor, epsilon: float) -> Tensor:
    """Return each action's probability."""
    # Not one_hot, which reads its input's values, and so cannot be traced.
    greedy = best[:, None] == torch.arange(masks.shape[1], device=best.device)
    return (1 - epsilon) * greedy + epsilon * masks / masks.sum(1, keepdim=True)


def random_allowed(masks: Any, rng: Any) -> Any:
    """Draw one allowed action from each row: of an array, or with `DeviceDraws` of a tensor."""
    return (rng.random(masks.shape) + masks).argmax(1)


class HeldExploration:
    """Repeats a random action for up to `hold` steps, which carries a player across a grid."""

    def __init__(self, envs: int, hold: int) -> None:
        self._hold = hold
        self._rows = np.arange(envs)
        self._actions = np.zeros(envs, np.int64)
        self._steps_left = np.zeros(envs, np.int64)

    def __call__(
        self, greedy: np.ndarray, masks: np.ndarray, rate: float, rng: np.random.Generator
    ) -> np.ndarray:
        """Replace some greedy actions. `rate` is the probability that a game starts to explore."""
        self._steps_left *= masks[self._rows, self._actions]
        starts = np.flatnonzero((rng.random(len(greedy)) < rate) & (self._steps_left == 0))
        self._actions[starts] = random_allowed(masks[starts], rng)
        self._steps_left[starts] = rng.integers(1, self._hold + 1, len(starts))
        exploring = self._steps_left > 0
        self._steps_left -= exploring
        return np.where(exploring, self._actions, greedy)

    def stop(self, games: np.ndarray) -> None:
        self._steps_left[games] = 0
