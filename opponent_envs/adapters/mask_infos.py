"""The info dict that SB3 wants for every row, which can cost more than a game's rules do."""

from collections.abc import Iterable
from typing import Any

import numpy as np

_MAX_TABULATED = 8  # Actions, so that a mask's number fits a byte.


class MaskInfos:
    """Makes a new `{"action_mask": mask}` for each row. Short masks are shared and read-only."""

    def __init__(self, width: int) -> None:
        self._width = width
        if width <= _MAX_TABULATED:
            masks = (np.arange(2**width)[:, None] >> np.arange(width) & 1).astype(np.int8)
            masks.flags.writeable = False
            self._table = np.fromiter(masks, object)
            self._place_values = 2 ** np.arange(width, dtype=np.float32)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return MaskInfos, (self._width,)  # Copied arrays would be writable.

    def __call__(self, masks: np.ndarray) -> list[dict[str, Any]]:
        rows: Iterable[np.ndarray]
        if self._width > _MAX_TABULATED:
            rows = masks.copy()
        elif masks.all():
            rows = [self._table[-1]] * len(masks)
        else:
            numbers = masks.astype(np.float32).dot(self._place_values).astype(np.intp)
            rows = self._table[numbers].tolist()
        return [{"action_mask": mask} for mask in rows]
