"""A GRU that trains whole sequences in one call."""

from typing import Any

import torch
from torch import Tensor, nn

from agent_zoo.networks.linear import linear, product, weight_gradient


def _step(driven: Tensor, memory: Tensor, weight: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
    """Return the new memory, and the reset gate, update gate, recalled part and candidate."""
    width, recurrent = memory.shape[1], product(memory, weight, bias)
    resets, updates = (driven[:, : 2 * width] + recurrent[:, : 2 * width]).sigmoid_().chunk(2, 1)
    recalled = recurrent[:, 2 * width :]
    candidates = driven[:, 2 * width :].addcmul(resets, recalled).tanh_()
    return candidates.lerp(memory, updates), resets, updates, recalled, candidates


class _Recurrence(torch.autograd.Function):
    """Autograd would record a dozen operations a step, and sum the weights' gradient by steps."""

    @staticmethod
    def forward(
        ctx: Any,
        driven: Tensor,
        memory: Tensor,
        weight: Tensor,
        bias: Tensor,
        sizes: list[int],
        kept: Tensor | None,
    ) -> Tensor:
        ctx.steps, memories = [], []
        for step, part in enumerate(driven.split(sizes)):
            before = memory[: len(part)]
            memory, *gates = _step(part, before, weight, bias)
            ctx.steps.append((before, *gates))
            memories.append(memory)
            if kept is not None:
                memory = memory * kept[step]
        ctx.weight, ctx.sizes, ctx.kept = weight.detach(), sizes, kept
        return torch.cat(memories)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        aten, (rows, width), weight = torch.ops.aten, gradient.shape, ctx.weight.T.contiguous()
        by_gates, by_candidates = gradient.new_empty(rows, 3 * width), torch.empty_like(gradient)
        parts = [each.split(ctx.sizes) for each in (gradient.clone(), by_gates, by_candidates)]
        carried = gradient[:0]
        for step in reversed(range(len(ctx.sizes))):
            before, resets, updates, recalled, candidates = ctx.steps[step]
            by_memory, by_gate, by_candidate = (part[step] for part in parts)
            if ctx.kept is not None and len(carried):
                carried *= ctx.kept[step]
            by_memory[: len(carried)] += carried
            by_reset, by_update, by_recalled = by_gate.chunk(3, 1)
            carried = by_memory * updates
            aten.tanh_backward(by_memory - carried, candidates, grad_input=by_candidate)
            aten.sigmoid_backward(by_memory * (before - candidates), updates, grad_input=by_update)
            aten.sigmoid_backward(by_candidate * recalled, resets, grad_input=by_reset)
            torch.mul(by_candidate, resets, out=by_recalled)
            carried += product(by_gate, weight)
        by_weight = weight_gradient(by_gates, torch.cat([step[0] for step in ctx.steps]))
        by_bias, ctx.steps = by_gates.sum(0), None
        by_gates[:, 2 * width :] = by_candidates
        return by_gates, carried, by_weight, by_bias, None, None


class GRU(nn.GRUCell):
    """Torch's cell, with its weights and its results."""

    def forward(  # type: ignore[override]
        self,
        inputs: Tensor,
        memory: Tensor,
        sizes: list[int] | None = None,
        dones: Tensor | None = None,
    ) -> Tensor:
        """Return the memory after each row of `inputs`.

        :param sizes: how many of the rows belong to each step in turn; by default, all to one.
            Sequences that end early come last in their steps.
        :param dones: (step, row) marks after which the memory is wiped.
        """
        driven = linear(inputs, self.weight_ih, self.bias_ih)
        recurrent = [each.to(driven.dtype) for each in (memory, self.weight_hh, self.bias_hh)]
        kept = None if dones is None else (~dones[..., None]).to(driven.dtype)
        if sizes is None:
            return _step(driven, *recurrent)[0]
        return _Recurrence.apply(driven, *recurrent, sizes, kept)
