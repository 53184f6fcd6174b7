"""What lets work be recorded once as a CUDA graph, and then replayed without Python."""

from collections.abc import Callable, Iterator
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


class Graph:
    """Calls a function. Once that is recorded, it replays it and returns the same tensors."""

    def __init__(self, function: Callable[[], Any], generator: torch.Generator) -> None:
        self._function, self._generator = function, generator
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, record: bool) -> Any:
        if record and not self._graph:
            graph = torch.cuda.CUDAGraph()
            graph.register_generator_state(self._generator)
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                self._results = self._function()
            self._graph = graph
        if not self._graph:
            return self._function()
        self._graph.replay()
        return self._results


@contextmanager
def tensor_cores() -> Iterator[None]:
    """Let a GPU multiply float32 matrices in TF32, as JAX does by default."""
    matmul = torch.backends.cuda.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    try:
        yield
    finally:
        matmul.fp32_precision = before
