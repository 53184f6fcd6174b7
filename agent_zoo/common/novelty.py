"""A bonus for seldom visited situations, which only the learner sees."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from agent_zoo.common.coordinates import Axes, axis_units

_DEFAULT_WEIGHT = 0.06
_BINS = 32  # In one unit of an axis.
_SLOT_BITS = 20


class NoveltyBonus:
    """Pays for one over the root of the visits to a cell of the coordinates, less its mean.

    With the mean left in, an agent would be paid for making its games last.
    """

    def __init__(self, space: spaces.Space, axes: Axes) -> None:
        self._columns = [column for axis in axes for column in axis]
        units = np.repeat(axis_units(space, axes), [len(axis) for axis in axes])
        self._scales = (_BINS / units).astype(np.float32)
        self._keys = np.random.default_rng(0).integers(2**62, size=len(units)) * 2 + 1
        self._counts: Any = None  # By a hash of the cell.
        self._mean: Any = 1.0

    def weight(self, setting: float | None) -> float:
        """Return the weight that the `novelty` setting means here."""
        if setting and not self._columns:
            raise ValueError(
                "novelty counts visits to coordinates, and this space's layout names none: list "
                "the columns of each axis, as in coordinates=[[0, 2], [1, 3]]"
            )
        return _DEFAULT_WEIGHT * bool(self._columns) if setting is None else setting

    def __call__(self, setting: float | None, features: Any, restarts: Any) -> Any:
        """Count these rows and return their bonuses. A game that has restarted gets none.

        It takes arrays, or tensors, with which it stays on their device.
        """
        if not (weight := self.weight(setting)):
            return 0.0
        xp: Any = torch if isinstance(features, Tensor) else np
        if not isinstance(self._counts, type(features)):
            self._move_beside(features, xp)
        columns, scales, keys, ones = self._constants
        cells = xp.asarray((features[:, columns] * scales).round(), dtype=xp.int64)
        slots = (cells * keys).sum(1) if xp is torch else cells @ keys
        slots = slots >> (64 - _SLOT_BITS)
        if xp is torch:
            self._counts.index_add_(0, slots % 2**_SLOT_BITS, ones.expand(len(slots)))
        else:
            np.add.at(self._counts, slots, ones)
        novelty = 1 / xp.sqrt(self._counts[slots])
        self._mean += 0.01 * (novelty.mean() - self._mean)
        by_game = (novelty - (self._mean if xp is torch else self.mean)).reshape(len(restarts), -1)
        return weight * (by_game * ~restarts[:, None]).reshape(-1)

    def _move_beside(self, features: Any, xp: Any) -> None:
        def moved(array: Any) -> Any:
            return torch.as_tensor(array, device=features.device) if xp is torch else array

        self._counts = moved(np.full(2**_SLOT_BITS, self.mean**-2 - 1, np.float32))
        self._mean = moved(np.array(self.mean))
        constants = np.array(self._columns), self._scales, self._keys, np.float32(1)
        self._constants = tuple(map(moved, constants))

    @property
    def mean(self) -> float:
        """The bonus of late. Only this is saved: it sets a loaded agent's first counts."""
        return float(self._mean)

    @mean.setter
    def mean(self, value: float) -> None:
        self._mean, self._counts = value, None
