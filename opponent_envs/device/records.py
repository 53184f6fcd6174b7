"""Games' records as bytes in a tensor, with a view of each field."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from opponent_envs.device.launching import Launcher


class Records:
    """`records["steps"]` is a live tensor with a row for each game. Threads take `array`."""

    def __init__(self, launcher: Launcher, template: np.ndarray, size: int) -> None:
        self.dtype, self._fields = template.dtype, dict[str, Tensor]()
        first = torch.frombuffer(bytearray(template.tobytes()), dtype=torch.uint8)
        self._bytes = first.to(launcher.device).repeat(size, 1)
        self.array: Any = launcher.view(self._bytes.view(-1), self.dtype)

    def __getitem__(self, name: str) -> Tensor:
        if name not in self._fields:
            assert self.dtype.fields
            kind, offset = self.dtype.fields[name][:2]
            element = getattr(torch, kind.base.name.replace("uint64", "int64"))
            columns = self._bytes[:, offset : offset + kind.itemsize].view(element)
            self._fields[name] = columns.view(len(columns), *kind.shape)
        return self._fields[name]

    def on_host(self, game: int) -> Any:
        """Return a copy of one game's record."""
        return self._bytes[game].cpu().numpy().view(self.dtype).copy()[0]
