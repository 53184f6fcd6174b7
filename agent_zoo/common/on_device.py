"""Random draws and matrix products on a device."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor


class DeviceDraws:
    """The methods of NumPy's generator that the team learners use, on a device."""

    def __init__(self, rng: np.random.Generator, device: torch.device) -> None:
        self.generator = torch.Generator(device).manual_seed(int(rng.integers(2**63)))
        self._where: dict[str, Any] = {"generator": self.generator, "device": device}

    def random(self, size: Any, dtype: Any = None) -> Tensor:
        return torch.rand(size, **self._where)

    def standard_normal(self, size: Any, dtype: Any = None) -> Tensor:
        return torch.randn(size, **self._where)

    def permutation(self, count: int) -> Tensor:
        return self.random(count).argsort()


@contextmanager
def tensor_cores() -> Iterator[None]:
    """Let a GPU multiply float32 matrices in TF32, as JAX does by default."""
    matmul = torch.backends.cuda.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    try:
        yield
    finally:
        matmul.fp32_precision = before
