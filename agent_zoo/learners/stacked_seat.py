"""Agents of one shape in one seat, which decide together in batched products."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

if TYPE_CHECKING:
    from agent_zoo.learners.playing import Player


def structure_of(network: nn.Module) -> str:
    """Return all that decides what one of our networks computes, but for its tensors' values."""
    plain = int | float | str | tuple | list
    layers = [
        (type(layer), {k: v for k, v in vars(layer).items() if isinstance(v, plain)})
        for layer in network.modules()
    ]
    return repr([layers, [each.shape for each in (*network.parameters(), *network.buffers())]])


class _Decider(nn.Module):
    """An agent's choice, as a module whose tensors can be swapped for others."""

    def __init__(self, agent: Player, deterministic: bool) -> None:
        super().__init__()
        self.policy, self._agent, self._deterministic = agent.policy, agent, deterministic

    def forward(self, features: Tensor, masks: Tensor, uniforms: Tensor) -> Tensor:
        if self._deterministic:
            return self._agent._greedy(features, masks)[0]
        return self._agent._sampled(features, masks, uniforms)[0]


class StackedSeat:
    """Takes (agent, row, ...) arrays. It plays with copies of the agents' present weights."""

    def __init__(self, agents: Sequence[Player], deterministic: bool) -> None:
        deciders: list[nn.Module] = [_Decider(agent, deterministic) for agent in agents]
        self._decider, self._tensors = deciders[0], torch.func.stack_module_state(deciders)

    def _decide(self, tensors: tuple[dict[str, Tensor], ...], *seen: Tensor) -> Tensor:
        return torch.func.functional_call(self._decider, tensors, seen)

    def __call__(self, features: np.ndarray, masks: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        seen = map(torch.from_numpy, (features, masks.astype(bool), uniforms))
        return torch.vmap(self._decide)(self._tensors, *seen).numpy()
