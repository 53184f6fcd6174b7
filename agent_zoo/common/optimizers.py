"""The check on a loss, one-vector parameters, and the optimiser of He et al.'s code."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from agent_zoo.common.soap import Soap

_PLAIN_LAYERS = (nn.Linear, nn.Identity, nn.Sequential, nn.ModuleList)


def finite_loss(loss: Tensor, step: int) -> Any:
    """Return the loss as a number, or stacked ones as a list, or stop before it ruins weights."""
    value = loss.tolist() if loss.numel() > 1 else loss.item()
    if not math.isfinite(sum(value) if isinstance(value, list) else value):
        raise FloatingPointError(
            f"the loss is {value} at step {step:,}: check the env's rewards "
            "and observations, or lower the learning rate"
        )
    return value


def modal_layers(network: nn.Module) -> list[nn.Module]:
    """Return the layers that may act otherwise in training: dropout, batch norm, any unknown."""

    def is_plain(kind: type) -> bool:
        if kind.__module__ == nn.ReLU.__module__:
            return kind not in (nn.RReLU, nn.MultiheadAttention)
        return kind in _PLAIN_LAYERS or kind.__module__.startswith("agent_zoo.")

    return [layer for layer in network.modules() if not is_plain(type(layer))]


class FlatParameters:
    """Keeps a network's parameters in one vector, so that a step on all of them is a few calls.

    The vector of stacked networks has a row for each.
    """

    def __init__(self, network: nn.Module) -> None:
        self.parts = list(network.parameters())
        self._shapes = [part.shape for part in self.parts]
        self.vector = nn.Parameter(nn.utils.parameters_to_vector(self.parts).detach())
        self.tie()

    def _views(self, vector: Tensor) -> list[Tensor]:
        pieces = vector.split([shape.numel() for shape in self._shapes], -1)
        return [piece.unflatten(-1, shape) for piece, shape in zip(pieces, self._shapes)]

    def _joined(self, parts: Iterable[Tensor]) -> Tensor:
        return torch.cat([part.flatten(self.vector.ndim - 1) for part in parts], -1)

    def tie(self) -> None:
        """Make the parameters views of the vector, as they no longer are in a copied model."""
        self.move_to(self.vector.data.copy_(self._joined(part.data for part in self.parts)))

    def move_to(self, vector: Tensor) -> None:
        """Make this tensor the vector. Whatever has recorded the parameters must record anew."""
        self.vector.data = vector
        for part, view in zip(self.parts, self._views(vector)):
            part.data = view

    def weights_for(self, optimizer: type) -> list[nn.Parameter]:
        """Return what an optimiser is to step: the vector, unless it needs to see the matrices."""
        self._by_part = issubclass(optimizer, Soap)
        return self.parts if self._by_part else [self.vector]

    def gradients(self, loss: Tensor, max_norm: float | None) -> list[Tensor]:
        """Return the gradients of those weights, clipped."""
        gradient = self._joined(torch.autograd.grad(loss, self.parts))
        if max_norm is not None:
            gradient = gradient / (gradient.norm(dim=-1, keepdim=True) / max_norm).clamp(1)
        return self._views(gradient) if self._by_part else [gradient]


class CentredRMSprop(torch.optim.Optimizer):
    """DeepMind's RMSProp. Unlike torch's, it adds `eps` under the root.

    Their 0.01 is for a gradient summed over the batch. For a mean, divide it by the size squared.
    """

    def __init__(
        self, params: Iterable[Tensor], lr: float, decay: float = 0.95, eps: float = 0.01
    ) -> None:
        super().__init__(params, {"lr": lr, "decay": decay, "eps": eps})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for parameter in group["params"]:
                if (gradient := parameter.grad) is None:
                    continue
                state = self.state[parameter]
                if not state:
                    state.update(mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
                mean = state["mean"].lerp_(gradient, 1 - group["decay"])
                square = state["square"].lerp_(gradient * gradient, 1 - group["decay"])
                std = square.addcmul(mean, mean, value=-1).add_(group["eps"]).sqrt_()
                parameter.addcdiv_(gradient, std, value=-group["lr"])
