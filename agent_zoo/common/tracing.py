"""Replays a torch function's arithmetic alone: calling it costs a small network far more."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from agent_zoo.common.optimizers import modal_layers

Function = Callable[..., Sequence[Tensor]]
_READS_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


def is_all_ours(network: nn.Module) -> bool:
    """Tell whether no user's code is in it, of which a recording would freeze what Python reads."""
    layers = list(network.modules())
    changed = any(m._forward_hooks or m._forward_pre_hooks or "forward" in vars(m) for m in layers)
    return not (changed or modal_layers(network))


def can_be_traced(network: nn.Module) -> bool:
    return is_all_ours(network) and next(network.parameters()).is_cpu


class Trace(TorchDispatchMode):
    """One call's operations, gradients included, on tensors that stay where they are.

    It reads parameters where they lie, so it follows their updates. Its results last until its
    next call.
    """

    def __init__(self, function: Function, arrays: Sequence[np.ndarray]) -> None:
        super().__init__()
        self._calls: list[Callable[[], Any]] = []
        self._inputs = [np.array(each, order="C") for each in arrays]
        with torch.inference_mode(False), torch.enable_grad():
            inputs = [torch.from_numpy(each) for each in self._inputs]
            with self:
                results = function(*inputs)
        self.results = [each.detach() for each in results]
        self.arrays = [each.numpy() for each in self.results]

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # Indexing has a varying shape only by a mask, which no network here does.
        replayable = _READS_VALUES.isdisjoint(func.tags) or func is torch.ops.aten.index.Tensor
        assert replayable, f"{func} cannot be replayed"
        result = func(*args, **kwargs or {})
        args, kwargs, out = tree_map_only(Tensor, Tensor.detach, (args, kwargs or {}, result))
        if func._schema.is_mutable:
            method = getattr(Tensor, func.overloadpacket.__name__, func)
            self._calls.append(partial(method, *args, **kwargs))
        elif not _storages(out) <= _storages(args):  # A view follows its tensor by itself.
            self._calls.append(_writing_to(out, func, args, kwargs))
        return result

    def __call__(self, arrays: Sequence[np.ndarray]) -> list[Tensor]:
        for slot, array in zip(self._inputs, arrays):
            slot[...] = array
        for call in self._calls:
            call()
        return self.results


def _storages(tensors: Any) -> set[int]:
    found = (each for each in tree_leaves(tensors) if isinstance(each, Tensor))
    return {each.untyped_storage().data_ptr() for each in found}


def _writing_to(out: Any, func: Any, args: Any, kwargs: dict[str, Any]) -> Callable[[], Any]:
    """Return the quickest call that puts an operation's result in `out`."""
    for call in _out_variants(out, func, args, kwargs):
        with suppress(TypeError, RuntimeError):
            call()
            return call
    return lambda: torch._foreach_copy_(tree_leaves(out), tree_leaves(func(*args, **kwargs)))


def _out_variants(out: Any, func: Any, args: Any, kwargs: dict[str, Any]) -> Iterator[Any]:
    name, operator = func.overloadpacket.__name__, func.overloadpacket
    if name == "relu":
        yield partial(torch.clamp_min, *args, 0, out=out)
    if name == "clone":
        yield partial(out.copy_, args[0])
    if name in vars(torch):  # These bindings take half as long to call as the operators.
        yield partial(vars(torch)[name], *args, **kwargs, out=out)
    if "grad_input" in operator.overloads():
        yield partial(operator.grad_input, *args, **kwargs, grad_input=out)
    if isinstance(out, Tensor):
        yield lambda: out.copy_(func(*args, **kwargs))


class Traces:
    """Traces a function on its first call. Whatever else it depends on must be in `key`."""

    def __init__(self) -> None:
        self._traces: dict[Hashable, Trace] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Traces, ()  # A copied model has its own parameters, so it traces anew.

    def run(self, key: Hashable, function: Function, *arrays: np.ndarray) -> Sequence[Tensor]:
        if key not in self._traces:
            self._traces[key] = Trace(function, arrays)
        return self._traces[key](arrays)
