"""A replay buffer for many games in lock-step, with masks, labels and n-step returns."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

MAX_BYTES = 2**36


class Transitions[Column](NamedTuple):
    features: Column
    actions: Column
    labels: Column
    returns: Column  # Discounted rewards of up to n steps.
    discounts: Column  # The weight of the value after them: 0 after a true ending.
    next_features: Column
    next_masks: Column


def check_alike(mine: Mapping[str, np.ndarray], stored: Mapping[str, np.ndarray]) -> None:
    """Raise unless a stored buffer has the shape of this one."""
    if {k: v.shape for k, v in mine.items()} != {k: v.shape for k, v in stored.items()}:
        raise ValueError("the stored buffer is of another learner, size or number of envs")


class LockStepReplay:
    """A ring of time steps. Each observation is stored once: the next slot follows it in time."""

    def __init__(self, size: int, envs: int, feature_count: int, action_count: int) -> None:
        self.envs = envs
        self.room = max(size // envs, 1) * envs
        self.capacity = self.room + envs
        if 8 * self.capacity * feature_count > MAX_BYTES:
            raise ValueError(f"a buffer of {size:,} steps needs over {MAX_BYTES >> 30} GiB")
        # The second half holds the last observations of episodes that were cut short.
        # Until one is, its memory is never touched.
        self.features = np.zeros((2 * self.capacity, feature_count), np.float32)
        self.masks = np.zeros((2 * self.capacity, action_count), bool)
        self.actions = np.zeros(self.capacity, np.int64)
        self.labels = np.zeros(self.capacity, np.int64)
        self.rewards = np.zeros(self.capacity, np.float32)
        self.goes_on = np.zeros(self.capacity, bool)  # The next slot is a step of this episode.
        self.bootstraps = np.zeros(self.capacity, bool)
        self.next_slots = np.zeros(self.capacity, np.int64)
        self.head = 0  # The slots of the observations that are waiting for their actions.
        self.stored = 0
        self._continuing = np.zeros(envs, bool)  # Becomes `goes_on` once the next step is stored.

    def arrays(self) -> dict[str, np.ndarray]:
        """Return all that it holds, for `restore`."""
        return {name: np.asarray(value) for name, value in vars(self).items()}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        check_alike(self.arrays(), arrays)
        vars(self).update({name: a if a.ndim else a.item() for name, a in arrays.items()})

    def _slots(self, steps_from_head: int) -> slice:
        first = (self.head + steps_from_head * self.envs) % self.capacity
        return slice(first, first + self.envs)

    def start(self, features: np.ndarray, masks: np.ndarray) -> None:
        """Take the observations after a reset, which cuts short any running episodes."""
        head = self._slots(0)
        running = np.flatnonzero(self._continuing)
        self.truncate(running, self.features[head][running], self.masks[head][running])
        self.features[head], self.masks[head] = features, masks

    def add(
        self,
        actions: np.ndarray,
        labels: np.ndarray | int,
        rewards: np.ndarray,
        dones: np.ndarray,
        next_features: np.ndarray,
        next_masks: np.ndarray,
    ) -> None:
        """Store one step of every game. A done is a true ending unless `truncate` follows."""
        now, following = self._slots(0), self._slots(1)
        self.goes_on[self._slots(-1)] = self._continuing
        self._continuing = ~dones
        self.actions[now], self.labels[now], self.rewards[now] = actions, labels, rewards
        self.goes_on[now], self.bootstraps[now] = False, self._continuing
        self.next_slots[now] = np.arange(following.start, following.stop)
        self.features[following], self.masks[following] = next_features, next_masks
        self.head = following.start
        self.stored = min(self.stored + self.envs, self.room)

    def truncate(self, games: np.ndarray, features: np.ndarray, masks: np.ndarray) -> None:
        """Mark these games' latest step as cut short at these observations."""
        slots = self._slots(-1).start + games
        self._continuing[games] = False
        self.bootstraps[slots] = True
        self.next_slots[slots] = kept = slots + self.capacity
        self.features[kept], self.masks[kept] = features, masks

    def sample(
        self, count: int, steps: int, gamma: float, rng: np.random.Generator
    ) -> Transitions[np.ndarray]:
        first = (self.head - 1 - rng.integers(self.stored, size=count)) % self.capacity
        last, returns = first, self.rewards[first]
        discounts = np.full(count, gamma, np.float32)
        for _ in range(steps - 1):
            goes_on = self.goes_on[last]
            last = np.where(goes_on, self.next_slots[last], last)
            returns += goes_on * discounts * self.rewards[last]
            discounts[goes_on] *= gamma
        following = self.next_slots[last]
        return Transitions(
            features=self.features.take(first, axis=0),
            actions=self.actions[first],
            labels=self.labels[first],
            returns=returns,
            discounts=discounts * self.bootstraps[last],
            next_features=self.features.take(following, axis=0),
            next_masks=self.masks.take(following, axis=0),
        )
