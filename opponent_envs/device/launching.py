"""Starts a thread for each game on a device. The CPU takes them in turn."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from opponent_envs.core.jit import kernel


class Launcher:
    """Runs threads over tensors on the CPU."""

    device = torch.device("cpu")

    def view(self, tensor: Tensor, dtype: np.dtype | None = None) -> Any:
        """Return the tensor as an array that threads take, or its bytes as records."""
        return tensor.numpy() if dtype is None else tensor.numpy().view(dtype)

    def upload(self, array: np.ndarray) -> Any:
        """Return a table as threads take it."""
        return array

    def run(
        self,
        thread: Callable[..., None],
        digest: str | None,
        records: Any,
        members: int,
        *rest: Any,
    ) -> None:
        """Start `thread` for so many members of each record."""
        _loop(thread, digest)(records, members, self._viewed(rest))

    def _viewed(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(self.view(each) if isinstance(each, Tensor) else each for each in arguments)


@cache
def _loop(thread: Callable[..., None], digest: str | None) -> Callable[..., None]:
    def loop(records: np.ndarray, members: int, rest: tuple[Any, ...]) -> None:
        for game in range(len(records)):
            for member in range(members):
                thread(records[game], game, member, *rest)

    return kernel(loop, digest and f"{thread.__name__}_{digest}")


def launcher_for(device: Any) -> Launcher:
    """Return a device's launcher, or say in a line why it has none."""
    if str(device) != "cpu":
        raise ValueError(f'cannot use the device {device!r}: so far the games run only on "cpu"')
    return Launcher()
