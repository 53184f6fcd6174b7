"""How rules are compiled, and how compiled kernels are cached."""

import contextlib
import hashlib
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

# Without Numba's runtime a rule cannot allocate, and array views cost no reference counting.
_OPTIONS: Any = {"_nrt": False, "error_model": "numpy"}
DECLARED: list[Callable[..., Any]] = []  # Every rule so far, for a GPU's compiler to hear of too.


def rule[Function: Callable[..., Any]](function: Function) -> Function:
    """Make a function callable from kernels. Python can still call it on a record."""
    DECLARED.append(function)
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `rule`, but not inlined: for a large rule with several callers, it compiles sooner."""
    DECLARED.append(function)
    return register_jitable(**_OPTIONS)(function)


def source_digest(functions: Iterable[Callable[..., Any]], extra: str) -> str | None:
    """Hash every source file in the core and beside the given functions, if each has a file."""
    files = {Path(inspect.getfile(function)) for function in (rule, *functions)}
    if not all(file.is_file() for file in files):
        return None
    folders = {file.parent for file in files}
    checks_bounds = numba.config.BOUNDSCHECK  # type: ignore[attr-defined]
    digest = hashlib.sha256(f"{extra} {checks_bounds}".encode())
    for folder in sorted(folders):
        for path in sorted(folder.glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def kernel(function: Callable[..., Any], digest: str | None) -> Callable[..., Any]:
    """Compile a loop over a batch on its first call, and cache it on disk under any `digest`."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return interpreted(function)
    # Numba names cache files by qualified name and watches only the kernel's own file,
    # so without the digest an edited rule would keep running its old code.
    function.__qualname__ = f"{function.__name__}_{digest}"
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    if digest:
        with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
            compiled.enable_caching()
    return compiled


def interpreted(loop: Callable[..., Any]) -> Callable[..., Any]:
    """Return a loop as plain Python, where the rules' indices are checked and a debugger works."""
    # The random streams overflow by design.
    return np.errstate(all="ignore")(getattr(loop, "py_func", loop))


@rule
def fill(row: Any, value: float) -> None:
    """Set a 1-d array to one value. Unlike `row[:] = value`, this compiles to a plain memset."""
    for column in range(len(row)):
        row[column] = value


def copy_record(target: Any, source: Any) -> None:
    """Copy a whole record, in a rule or in Python."""
    for name in source.dtype.names:
        target[name] = source[name]


@intrinsic
def _memcpy(typing_context: Any, target: Any, source: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        size = context.get_constant(numba.intp, source.size)
        cgutils.raw_memcpy(builder, arguments[0], arguments[1], size, 1)
        return context.get_dummy_value()

    return numba.none(target, source), generate


# Numba's own assignment loads the record as one value, which takes long to compile for a large one.
@overload(copy_record, jit_options=_OPTIONS, strict=False)
def _compiled_copy(target: Any, source: Any) -> Callable[..., None]:
    return lambda target, source: _memcpy(target, source)  # type: ignore[call-arg]


def copy_start(target: np.ndarray, source: np.ndarray, count: int) -> None:
    """Copy the first items of one contiguous array to another of its dtype."""
    target[:count] = source[:count]


@intrinsic
def _memcpy_items(typing_context: Any, target: Any, source: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        arrays = zip((target, source), arguments)
        to, origin = (context.make_array(kind)(context, builder, each) for kind, each in arrays)
        cgutils.raw_memcpy(builder, to.data, origin.data, arguments[2], target.dtype.bitwidth // 8)
        return context.get_dummy_value()

    return numba.none(target, source, numba.intp), generate


# A loop of a few dozen items spends most of its time on checks for overlap, and on its remainder.
@overload(copy_start, jit_options=_OPTIONS, strict=False)
def _compiled_copy_start(target: Any, source: Any, count: Any) -> Callable[..., None]:
    return lambda target, source, count: _memcpy_items(target, source, count)  # type: ignore[call-arg]
