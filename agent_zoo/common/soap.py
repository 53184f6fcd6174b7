"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each weight matrix's gradients."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

State = dict[str, Tensor]
_MAX_ROTATED = 512  # Along a longer axis, a rotation costs more than it saves.
_SIDES = ("left", "right")


class Soap(torch.optim.Optimizer):
    """A second-order optimiser that costs small networks little, and takes rates near 0.01.

    Weights that are not matrices get Adam's step. Its steps are in the weights' precision.
    """

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float,
        betas: tuple[float, float] = (0.9, 0.99),
        eps: float = 1e-8,
    ) -> None:
        super().__init__(params, {"lr": lr, "betas": betas, "eps": eps})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Step the weights that have gradients."""
        for group in self.param_groups:
            if weights := [each for each in group["params"] if each.grad is not None]:
                self._step(weights, group["lr"], group["eps"], *group["betas"])

    def _step(
        self, weights: list[Any], rate: float, eps: float, beta1: float, beta2: float
    ) -> None:
        states = [self.state[each] or self._first_state(each) for each in weights]
        counts = [int(state["step"].add_(1)) for state in states]
        for each, state, count in zip(weights, states, counts):
            _follow(each.grad, state, count)
        gradients = [_rotated(each.grad, state) for each, state in zip(weights, states)]
        means, squares = ([state[name] for state in states] for name in ("exp_avg", "exp_avg_sq"))
        torch._foreach_lerp_(means, gradients, 1 - beta1)
        torch._foreach_lerp_(squares, torch._foreach_mul(gradients, gradients), 1 - beta2)
        stds = torch._foreach_sqrt(squares)
        torch._foreach_add_(stds, eps)
        for each, state, count, step in zip(
            weights, states, counts, torch._foreach_div(means, stds)
        ):
            size = rate * (1 - beta2**count) ** 0.5 / (1 - beta1**count)
            each.sub_(_unrotated(step, state), alpha=size)

    def _first_state(self, weights: Tensor) -> State:
        state = self.state[weights]
        state["step"] = torch.zeros(())
        state["exp_avg"], state["exp_avg_sq"] = torch.zeros_like(weights), torch.zeros_like(weights)
        for side, size in zip(_SIDES, weights.shape if weights.ndim == 2 else ()):
            if 1 < size <= _MAX_ROTATED:
                state[f"{side}_basis"] = torch.eye(size).to(weights)
                state[f"{side}_moment"] = torch.zeros_like(state[f"{side}_basis"])
        return state


def _rotated(matrix: Tensor, state: State) -> Tensor:
    if "left_basis" in state:
        matrix = state["left_basis"].mT @ matrix
    return matrix @ state["right_basis"] if "right_basis" in state else matrix


def _unrotated(matrix: Tensor, state: State) -> Tensor:
    if "left_basis" in state:
        matrix = state["left_basis"] @ matrix
    return matrix @ state["right_basis"].mT if "right_basis" in state else matrix


def _follow(gradient: Tensor, state: State, count: int) -> None:
    """Track the gradients' second moments along both axes, and now and then their eigenvectors.

    Both change fastest at first, so both are done ever less often.
    """
    sides = [side for side in _SIDES if f"{side}_basis" in state]
    if count <= 64 or count % 4 == 0:
        for side in sides:
            rows = gradient if side == "left" else gradient.mT
            state[f"{side}_moment"].lerp_(rows @ rows.mT, 0.05)
    if sides and (count in (2, 4, 8) or count % (16 if count <= 256 else 64) == 0):
        mean = _unrotated(state["exp_avg"], state)
        for side in sides:
            _change_basis(state, side)
        state["exp_avg"].copy_(_rotated(mean, state))


def _change_basis(state: State, side: str) -> None:
    moment, squares = state[f"{side}_moment"], state["exp_avg_sq"]
    scaled = moment / (moment.max() + 1e-30)
    # In float32, LAPACK can fail to converge on the many zeros that constant features leave.
    basis = torch.linalg.eigh(scaled.double())[1].to(moment.dtype)
    # Each new direction takes its variance from the old ones that it overlaps.
    overlaps = (state[f"{side}_basis"].mT @ basis).square()
    squares.copy_(overlaps.mT @ squares if side == "left" else squares @ overlaps)
    state[f"{side}_basis"].copy_(basis)
