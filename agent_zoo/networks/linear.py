"""The linear layer of every network here: float32, by the fastest product that torch has."""

from typing import Any

import torch
from torch import Tensor, nn

_HAS_ONEDNN = torch.backends.mkldnn.is_available()
_LARGE = 2**21  # Multiplications. Below this, calling oneDNN costs more than it saves.


def _suits_onednn(inputs: Tensor, weight: Tensor) -> bool:
    """Torch's default, MKL, runs at half oneDNN's speed on AMD's CPUs."""
    return (
        type(inputs) is Tensor  # Not a stand-in, as during an export.
        and inputs.numel() * weight.shape[0] >= _LARGE
        and not torch.jit.is_tracing()
        and _HAS_ONEDNN
        and inputs.is_cpu
        and inputs.dtype == weight.dtype == torch.float32
        and not (torch.is_autocast_enabled("cpu") or torch._C._are_functorch_transforms_active())
    )


def _dense(matrix: Tensor) -> Tensor:
    """On a slice of a wider matrix, oneDNN falls back to a loop a hundred times as slow."""
    return matrix if matrix.mT.is_contiguous() else matrix.contiguous()


def product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `inputs @ weight.T + bias`: by oneDNN, which has no gradient, where none is needed."""
    if torch.is_grad_enabled() or not _suits_onednn(inputs, weight):
        return nn.functional.linear(inputs, weight, bias)
    return torch.ops.mkldnn._linear_pointwise.default(inputs, _dense(weight), bias, "none", [], "")


def weight_gradient(gradient: Tensor, inputs: Tensor) -> Tensor:
    """Return `gradient.T @ inputs`. oneDNN copies its first factor, so that is the narrower."""
    if gradient.shape[1] <= inputs.shape[1]:
        return product(gradient.T, inputs.T)
    return product(inputs.T, gradient.T).T


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return product(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight), rows = ctx.saved_tensors, gradient.flatten(0, -2)
        by_inputs = product(gradient, weight.T) if ctx.needs_input_grad[0] else None
        return by_inputs, weight_gradient(rows, inputs.flatten(0, -2)), rows.sum(0)


def linear(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Apply a layer. Stacked layers, as (seed, output, input), take (seed, row, input)."""
    if weight.ndim == 3:
        return torch.baddbmm(bias[:, None], inputs, weight.mT)
    if torch.is_grad_enabled() and inputs.ndim > 1 and _suits_onednn(inputs, weight):
        return _Product.apply(inputs, weight, bias)
    return product(inputs, weight, bias)


class Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias)
