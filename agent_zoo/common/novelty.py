"""A bonus for seldom visited situations, which only the learner sees."""

import numpy as np
from gymnasium import spaces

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
        self._counts: np.ndarray | None = None  # By a hash of the cell.
        self.mean = 1.0  # Of late. Only this is saved: it sets a loaded agent's first counts.

    def weight(self, setting: float | None) -> float:
        """Return the weight that the `novelty` setting means here."""
        if setting and not self._columns:
            raise ValueError(
                "novelty counts visits to coordinates, and this space's layout names none: list "
                "the columns of each axis, as in coordinates=[[0, 2], [1, 3]]"
            )
        return _DEFAULT_WEIGHT * bool(self._columns) if setting is None else setting

    def __call__(
        self, setting: float | None, features: np.ndarray, restarts: np.ndarray
    ) -> np.ndarray | float:
        """Count these rows and return their bonuses. A game that has restarted gets none."""
        if not (weight := self.weight(setting)):
            return 0.0
        if self._counts is None:
            self._counts = np.full(2**_SLOT_BITS, self.mean**-2 - 1, np.float32)
        cells = np.rint(features[:, self._columns] * self._scales).astype(np.int64)
        slots = (cells @ self._keys) >> (64 - _SLOT_BITS)
        np.add.at(self._counts, slots, np.float32(1))
        novelty = 1 / np.sqrt(self._counts[slots])
        self.mean += 0.01 * (float(novelty.mean()) - self.mean)
        return weight * (novelty - self.mean) * ~restarts.repeat(len(slots) // len(restarts))
