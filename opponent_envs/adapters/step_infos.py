"""The info dicts of one step of SB3's VecEnv, which cost more than a small game's rules."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from opponent_envs.adapters.mask_rows import MaskRows


class StepInfos(Sequence[dict[str, Any]]):
    """Reads as the list of dicts, and makes those of running games only if someone looks.

    :param endings: by row, the infos of the episodes that have ended.
    :param labels: by key, an entry for each row's info.
    """

    def __init__(
        self,
        masks: np.ndarray,
        mask_rows: MaskRows,
        endings: dict[int, dict[str, Any]],
        labels: dict[str, np.ndarray],
    ) -> None:
        self._masks, self._mask_rows, self._endings = masks, mask_rows, endings
        self.labels = labels
        if endings:
            self._label(list(endings.values()), list(endings))

    def _label(self, infos: list[dict[str, Any]], rows: Any) -> None:
        for key, column in self.labels.items():
            for info, label in zip(
                infos, column[rows] if column.ndim > 1 else column[rows].tolist()
            ):
                info[key] = label

    @cached_property
    def dicts(self) -> list[dict[str, Any]]:
        infos = self._mask_rows.infos(self._masks)
        self._label(infos, slice(None))
        for row, ending in self._endings.items():
            infos[row] = ending
        return infos

    def __len__(self) -> int:
        return len(self._masks)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.dicts)

    def __getitem__(self, row: Any) -> Any:
        return (not isinstance(row, slice) and self._endings.get(row)) or self.dicts[row]
