"""Splits a batch's masks into the row that each of SB3's info dicts holds."""

from collections.abc import Iterable
from itertools import repeat, starmap
from typing import Any

import numpy as np

_MAX_TABULATED = 11  # Actions, so that there are few enough masks to list.


class MaskRows:
    """A view for each row can cost more than a game's rules, so short masks are shared."""

    def __init__(self, width: int) -> None:
        self._width, self._everything = width, np.ones(width, np.int8)
        self._everything.flags.writeable = False
        self._unmasked = {"action_mask": self._everything}
        if width <= _MAX_TABULATED:
            masks = (np.arange(2**width)[:, None] >> np.arange(width) & 1).astype(np.int8)
            masks.flags.writeable = False
            self._table = np.fromiter(masks, object)
            self._place_values = 2 ** np.arange(width, dtype=np.float32)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return MaskRows, (self._width,)  # Copied arrays would be writable.

    def __call__(self, masks: np.ndarray) -> Iterable[np.ndarray]:
        if np.count_nonzero(masks) == masks.size:
            return [self._everything] * len(masks)
        if self._width > _MAX_TABULATED:
            return masks.copy()
        numbers = masks.astype(np.float32).dot(self._place_values).astype(np.intp)
        return self._table[numbers].tolist()

    def infos(self, masks: np.ndarray) -> list[dict[str, Any]]:
        """Return a new dict for each row, with its "action_mask"."""
        if np.count_nonzero(masks) == masks.size:
            return list(starmap(self._unmasked.copy, repeat((), len(masks))))
        return [{"action_mask": mask} for mask in self(masks)]
