"""Runs of consecutive steps: picking them, and the Q-learners' replay and targets."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from agent_zoo.common.replay import check_alike


def pick(stored: Tensor, index: Tensor) -> Tensor:
    """Take from (step, row, ...) the entries with these flat numbers, in `index`'s shape."""
    return stored.flatten(0, 1).index_select(0, index.flatten()).unflatten(0, index.shape)


def has_choice(masks: Tensor) -> Tensor:
    """Mark the rows that allow more than one action."""
    # As a product, since a sum along a few columns is several times as slow.
    return masks.float() @ masks.new_ones(masks.shape[-1], dtype=torch.float32) > 1


class RolloutBuffer[Parts: tuple]:
    """Collects a tuple of tensors for each step, in the same memory for every rollout."""

    def __init__(self, steps: int) -> None:
        self._steps, self._stored = steps, 0
        self._whole: Any = None

    def add(self, step: Parts) -> None:
        if self._whole is None:
            self._whole = type(step)(*(part.new_empty(self._steps, *part.shape) for part in step))
        torch._foreach_copy_([part[self._stored] for part in self._whole], list(step))
        self._stored += 1

    def take(self) -> Parts:
        """Return the steps so far, stacked, which last until the next `add`."""
        stored, self._stored = self._stored, 0
        return type(self._whole)(*(part[:stored] for part in self._whole))


def minibatches(count: int, epochs: int, parts: int, rng: Any) -> Iterator[Any]:
    """Yield the numbers below `count` in up to `parts` pieces, shuffled anew for each epoch."""
    for _ in range(epochs):
        order = rng.permutation(count)
        split = torch.tensor_split if isinstance(order, Tensor) else np.array_split
        yield from split(order, min(parts, count))


def whole_sequences(
    dones: Tensor, length: int, epochs: int, parts: int, rng: Any
) -> Iterator[Tensor]:
    """Yield minibatches of a rollout's sequences of one length, as flat (step, sequence) numbers.

    A row's last sequence overlaps the one before, if the rollout does not divide.
    """
    (steps, rows), device = dones.shape, dones.device
    length = min(length, steps)
    starts = torch.arange(0, steps, length, device=device).clamp(max=steps - length)
    firsts = (starts[:, None] * rows + torch.arange(rows, device=device)).flatten()
    offsets = rows * torch.arange(length, device=device)[:, None]
    for part in minibatches(len(firsts), epochs, parts, rng):
        yield firsts[part] + offsets


def sequences(needed: np.ndarray, dones: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut (step, row) at endings and every `limit` steps, and stop each at its last needed step.

    Return the flat number of each sequence's first step, and its length.
    """
    lengths = needed.astype(np.int64)
    continues = ~dones & (np.arange(1, len(dones) + 1) % limit > 0)[:, None]
    for step in reversed(range(len(dones) - 1 if limit > 1 else 0)):
        goes_on = continues[step] & (lengths[step + 1] > 0)
        lengths[step, goes_on] = lengths[step + 1, goes_on] + 1
        lengths[step + 1, goes_on] = 0
    firsts = np.flatnonzero(lengths)
    return firsts, lengths.ravel()[firsts]


def round_size(rows: int) -> int:
    """Round up by at most a sixteenth, so that shapes recur: oneDNN compiles each new one."""
    return -(-rows // _unit(rows)) * _unit(rows)


def _unit(rows: int) -> int:
    return 1 << max(rows.bit_length() - 5, 0)


class Packed(NamedTuple):
    """Sequences laid out step by step, the longest first within each step."""

    numbers: Tensor  # Flat (step, row) numbers.
    real: Tensor  # False where a step is only padded to a round size.
    sizes: list[int]
    dones: Tensor | None = None  # (step, sequence), if they are not cut at endings.

    @classmethod
    def of(cls, firsts: np.ndarray, lengths: np.ndarray, rows: int, device: Any = None) -> Packed:
        counts = [np.count_nonzero(lengths > step) for step in range(lengths.max())]
        unit = _unit(int(counts[0]))
        sizes = [int(-(-count // unit) * unit) for count in counts]
        sizes[0] += round_size(sum(sizes)) - sum(sizes)
        if len(sizes) > 1:
            firsts = firsts[np.argsort(-lengths, kind="stable")]
        numbers, real, start = np.zeros(sum(sizes), np.int64), np.zeros(sum(sizes), bool), 0
        for step, (size, count) in enumerate(zip(sizes, counts)):
            numbers[start : start + count] = firsts[:count] + step * rows
            real[start : start + count] = True
            start += size
        return cls(
            torch.as_tensor(numbers, device=device), torch.as_tensor(real, device=device), sizes
        )

    @property
    def firsts(self) -> Tensor:
        return self.numbers[: self.sizes[0]]


class Chunks(NamedTuple):
    """Steps of some games: (step, game, ...), with the agents' parts (step, game, agent, ...)."""

    features: Tensor
    masks: Tensor
    hidden: Tensor
    actions: Tensor
    states: Tensor
    rewards: Tensor
    dones: Tensor
    interrupted: Tensor  # The games were reset from outside after it: what follows is unknown.

    def picked(self, index: Tensor) -> Chunks:
        """Return the runs with these flat (step, game) numbers, with the memory at their starts."""
        first_only = {"hidden": index[:1]}
        return Chunks(*(pick(v, first_only.get(k, index)) for k, v in self._asdict().items()))


class ChunkReplay:
    """A ring of steps of games in lock-step, which is sampled in runs of consecutive ones."""

    def __init__(self, steps: int, blank: Chunks) -> None:
        """`blank` is any one step, for its shapes."""
        self.steps, self.games, self.added = steps, len(blank.dones), 0
        self.ring = Chunks(*(part.new_zeros(steps, *part.shape) for part in blank))

    def arrays(self) -> dict[str, np.ndarray]:
        """Return all that it holds, for `restore`."""
        ring = {name: part.cpu().numpy() for name, part in self.ring._asdict().items()}
        return ring | {"added": np.array(self.added)}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        check_alike(self.arrays(), arrays)
        for name, part in self.ring._asdict().items():
            part.copy_(torch.from_numpy(arrays[name]))
        self.added = int(arrays["added"])

    def add(self, step: Chunks) -> None:
        for stored, part in zip(self.ring, step):
            stored[self.added % self.steps] = part
        self.added += 1

    def interrupt(self) -> None:
        if self.added:
            last = (self.added - 1) % self.steps
            self.ring.interrupted[last] = ~self.ring.dones[last]
            self.ring.dones[last] = True

    def sample(self, count: int, length: int, rng: np.random.Generator) -> Chunks:
        firsts = rng.integers(max(self.added - self.steps, 0), self.added - length + 1, count)
        steps = (firsts + np.arange(length)[:, None]) % self.steps
        numbers = steps * self.games + rng.integers(self.games, size=count)
        return self.ring.picked(torch.as_tensor(numbers, device=self.ring.dones.device))


def lambda_returns(chunks: Chunks, greedy: Tensor, gamma: float, td_lambda: float) -> Tensor:
    """Return Peng's Q(lambda) target for every step but the last, which only supplies a value."""
    discounts, returns = gamma * ~chunks.dones, greedy.clone()
    # Rolled, since a rollout has no entry for the last value, whose trace makes no difference.
    traces = td_lambda * ~chunks.interrupted.roll(-1, 0)
    for step in reversed(range(len(greedy) - 1)):
        following = greedy[step + 1].lerp(returns[step + 1], traces[step])
        returns[step] = chunks.rewards[step].addcmul(discounts[step], following)
    return returns[:-1]
