"""Random draws on a device."""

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
