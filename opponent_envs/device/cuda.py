"""Compiles the threads with numba-cuda, and starts them on torch's stream."""

import contextlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba import cuda
from numba.cuda import cgutils, extending
from torch import Tensor

from opponent_envs.core import jit
from opponent_envs.device import launching

_BLOCKS = 512  # A few games are spread thinly: threads of one warp wait for each other's branches.
_BLOCK_SIZE = 64
STAGED: set[str] = set()


@extending.intrinsic
def _copy_words(typing_context: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        to, origin = (builder.bitcast(each, word.as_pointer()) for each in arguments)
        with cgutils.for_range(builder, word(source.size // 8)) as loop:
            index = [loop.index]
            builder.store(builder.load(builder.gep(origin, index)), builder.gep(to, index))
        return context.get_dummy_value()

    return cuda.types.none(target, source), generate


# NVVM would turn a memcpy into a loop over bytes.
@extending.overload(jit.copy_record, strict=False)
def _copy_record(target: Any, source: Any) -> Callable[..., None]:
    return lambda target, source: _copy_words(target, source)


@extending.overload(jit.copy_start, strict=False)
def _copy_start(target: Any, source: Any, count: Any) -> Callable[..., None]:
    def copy(target: Any, source: Any, count: Any) -> None:
        for index in range(count):
            target[index] = source[index]

    return copy


def grid_of(thread: Callable[..., None], dtype: Any = None) -> Callable[..., None]:
    """Return the Python function of the kernel that runs `thread`."""
    while jit.DECLARED:
        extending.register_jitable(forceinline=True)(jit.DECLARED.pop())

    def grid(records: Any, members: int, rest: tuple[Any, ...]) -> None:
        game, member = divmod(cuda.grid(1), members)
        if game < len(records):
            thread(records[game], game, member, *rest)

    def staged(records: Any, members: int, rest: tuple[Any, ...]) -> None:
        game = cuda.grid(1)
        if game < len(records):
            g = cuda.local.array(1, kind, 8)[0]
            jit.copy_record(g, records[game])
            thread(g, game, 0, *rest)
            jit.copy_record(records[game], g)

    if thread.__name__ in STAGED:
        kind = numba.from_dtype(dtype)
        return staged
    return grid


@cache
def _kernel(thread: Callable[..., None], digest: str | None, dtype: np.dtype) -> Any:
    grid = grid_of(thread, dtype)
    grid.__qualname__ = f"{grid.__name__}_{thread.__name__}_{digest}"  # As in `jit.kernel`.
    compiled = cuda.jit(grid)
    if digest:
        with contextlib.suppress(RuntimeError):  # No folder is writable.
            compiled.enable_caching()
    return compiled


class Launcher(launching.Launcher):
    device = torch.device("cuda", 0)

    def view(self, tensor: Tensor, dtype: np.dtype | None = None) -> Any:
        array = cuda.as_cuda_array(tensor, sync=False)
        return array if dtype is None else array.view(dtype)

    def upload(self, array: np.ndarray) -> Any:
        # Into torch's memory, which is freed in the stream's order.
        data = np.zeros(array.nbytes + 1, np.uint8)
        data[:-1] = np.frombuffer(array.tobytes(), np.uint8)
        held = torch.as_tensor(data, device=self.device)
        described = {"shape": array.shape, "typestr": array.dtype, "data": (held.data_ptr(), False)}
        return cuda.from_cuda_array_interface(described | {"version": 2}, held)

    def run(
        self,
        thread: Callable[..., None],
        digest: str | None,
        records: Any,
        members: int,
        *rest: Any,
    ) -> None:
        count, handle = len(records) * members, torch.cuda.current_stream().cuda_stream
        size = min(-(-count // _BLOCKS), _BLOCK_SIZE)
        stream = cuda.external_stream(handle) if handle else 0
        started = _kernel(thread, digest, records.dtype)[
            max(-(-count // size), _BLOCKS), size, stream
        ]
        started(records, members, self._viewed(rest))
