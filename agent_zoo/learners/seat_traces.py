"""Traces of an agent that sits in a seat and is asked the same small question again and again."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import chain
from operator import is_
from typing import Any

import numpy as np
from torch import Tensor

from agent_zoo.common.tracing import Function, Trace, can_be_traced

_CALLS_BEFORE_TRACING = 200  # About what a trace costs.
_MAX_KEYS = 256


class SeatTraces:
    """Drops its traces if the agent's networks are replaced, moved or hooked."""

    def __init__(self) -> None:
        self._calls: Counter[Hashable] = Counter()
        self._traces: dict[Hashable, Trace] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return SeatTraces, ()  # A copied agent has its own weights.

    def find(
        self, key: Hashable, agent: Any, function: Function, arrays: Sequence[np.ndarray]
    ) -> Trace | None:
        """Return the trace for this key, if it is by now worth having, and is safe."""
        if len(self._calls) > _MAX_KEYS or (self._traces and not self._is_unchanged(agent)):
            self._calls.clear()
            self._traces.clear()
        if key not in self._traces:
            self._calls[key] += 1
            ours = type(agent).__module__.startswith("agent_zoo.")
            if self._calls[key] == _CALLS_BEFORE_TRACING and ours and can_be_traced(agent.policy):
                self._remember(agent)
                self._traces[key] = Trace(function, arrays)
        return self._traces.get(key)

    def _remember(self, agent: Any) -> None:
        self._policy, layers = agent.policy, list(agent.policy.modules())
        self._hooks = [each for m in layers for each in (m._forward_hooks, m._forward_pre_hooks)]
        tables = (each for m in layers for each in (m._modules, m._parameters, m._buffers))
        self._tables = [table.values() for table in tables if table]
        self._contents = [*chain.from_iterable(self._tables)]
        self._tensors = [*agent.policy.parameters(), *agent.policy.buffers()]
        self._addresses = list(map(Tensor.data_ptr, self._tensors))

    def _is_unchanged(self, agent: Any) -> bool:
        return (
            agent.policy is self._policy
            and not any(self._hooks)
            and all(map(is_, chain.from_iterable(self._tables), self._contents))
            and list(map(Tensor.data_ptr, self._tensors)) == self._addresses
        )
