"""Work that is recorded once as a CUDA graph, and then replayed without Python."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch


@contextmanager
def _uncollected() -> Iterator[None]:
    """Freeing an old graph in the middle of a recording would break that."""
    was_on = gc.isenabled()
    gc.collect()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Graph:
    """Calls a function. Once that is recorded, it replays it and returns the same tensors."""

    def __init__(self, function: Callable[[], Any], *generators: torch.Generator) -> None:
        self._function, self._generators = function, generators
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, record: bool) -> Any:
        if record and not self._graph:
            graph = torch.cuda.CUDAGraph()
            for generator in self._generators:
                graph.register_generator_state(generator)
            with _uncollected(), torch.cuda.graph(graph, capture_error_mode="thread_local"):
                self._results = self._function()
            self._graph = graph
        if not self._graph:
            return self._function()
        self._graph.replay()
        return self._results
