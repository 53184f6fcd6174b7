"""Runs of consecutive steps: picking them, and the Q-learners' replay and targets."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


def pick(stored: Tensor, index: Tensor) -> Tensor:
    """Take from (step, row, ...) the entries with these flat numbers, in `index`'s shape."""
    return stored.flatten(0, 1).index_select(0, index.flatten()).unflatten(0, index.shape)


class Chunks(NamedTuple):
    """Steps of some games: (step, game, ...), with the agents' parts (step, game, agent, ...)."""

    features: Tensor
    masks: Tensor
    hidden: Tensor
    actions: Tensor
    states: Tensor
    rewards: Tensor
    dones: Tensor
    broken: Tensor  # The games were reset from outside after this step: what follows is unknown.


class ChunkReplay:
    """A ring of steps of games in lock-step, which is sampled in runs of consecutive ones."""

    def __init__(self, steps: int, games: int) -> None:
        self.steps, self.games, self.added = steps, games, 0

    def add(self, step: Chunks) -> None:
        if not self.added:
            self.ring = Chunks(*(part.new_empty(self.steps, *part.shape) for part in step))
        for stored, part in zip(self.ring, step):
            stored[self.added % self.steps] = part
        self.added += 1

    def interrupt(self) -> None:
        if self.added:
            last = (self.added - 1) % self.steps
            self.ring.broken[last] = ~self.ring.dones[last]
            self.ring.dones[last] = True

    def sample(self, count: int, length: int, rng: np.random.Generator) -> Chunks:
        firsts = rng.integers(max(self.added - self.steps, 0), self.added - length + 1, count)
        steps = (firsts + np.arange(length)[:, None]) % self.steps
        numbers = steps * self.games + rng.integers(self.games, size=count)
        index = torch.as_tensor(numbers, device=self.ring.dones.device)
        first_only = {"hidden": index[:1]}
        return Chunks(*(pick(v, first_only.get(k, index)) for k, v in self.ring._asdict().items()))


def lambda_returns(chunks: Chunks, greedy: Tensor, gamma: float, smoothing: float) -> Tensor:
    """Return Peng's Q(lambda) target for every step but the last, which only supplies a value."""
    discounts, returns = gamma * ~chunks.dones, greedy.clone()
    for step in reversed(range(len(greedy) - 1)):
        following = greedy[step + 1].lerp(returns[step + 1], smoothing * ~chunks.broken[step + 1])
        returns[step] = chunks.rewards[step].addcmul(discounts[step], following)
    return returns[:-1]
