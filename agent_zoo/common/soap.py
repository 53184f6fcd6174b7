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
                self._step(weights, group)

    def _step(self, weights: list[Any], group: dict[str, Any]) -> None:
        rate, eps, (beta1, beta2) = group["lr"], group["eps"], group["betas"]
        states = [self.state[each] or self._first_state(each) for each in weights]
        if group.get("capturable"):  # Nothing is read from the device: see `change_due_bases`.
            for each, state in zip(weights, states):
                state["step"] = state["step"].to(each.device)
                _track(each.grad, state)
            torch._foreach_add_(steps := [state["step"] for state in states], 1)
            counts = torch.stack(steps)
            sizes = rate * (1 - beta2**counts).sqrt() / (1 - beta1**counts)
        else:
            numbers = [int(state["step"].add_(1)) for state in states]
            sizes = [rate * (1 - beta2**count) ** 0.5 / (1 - beta1**count) for count in numbers]
            for each, state, count in zip(weights, states, numbers):
                _follow(each.grad, state, count)
        gradients = [_rotated(each.grad, state) for each, state in zip(weights, states)]
        means, squares = ([state[name] for state in states] for name in ("exp_avg", "exp_avg_sq"))
        torch._foreach_lerp_(means, gradients, 1 - beta1)
        torch._foreach_lerp_(squares, torch._foreach_mul(gradients, gradients), 1 - beta2)
        stds = torch._foreach_sqrt(squares)
        torch._foreach_add_(stds, eps)
        for each, state, size, step in zip(weights, states, sizes, torch._foreach_div(means, stds)):
            if isinstance(size, Tensor):
                each.addcmul_(_unrotated(step, state), size, value=-1)
            else:
                each.sub_(_unrotated(step, state), alpha=size)

    @torch.no_grad()
    def change_due_bases(self, before: int, after: int) -> None:
        """Do what `capturable` steps leave out, between two counts of them."""
        if any(map(_basis_is_due, range(before + 1, after + 1))):
            for state in self.state.values():
                _change_bases(state)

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
    if count <= 64 or count % 4 == 0:
        _track(gradient, state)
    if _basis_is_due(count):
        _change_bases(state)


def _basis_is_due(count: int) -> bool:
    return count in (2, 4, 8) or count % (16 if count <= 256 else 64) == 0


def _track(gradient: Tensor, state: State) -> None:
    for side, rows in zip(_SIDES, (gradient, gradient.mT) if gradient.ndim == 2 else ()):
        if f"{side}_basis" in state:
            state[f"{side}_moment"].lerp_(rows @ rows.mT, 0.05)


def _change_bases(state: State) -> None:
    if sides := [side for side in _SIDES if f"{side}_basis" in state]:
        mean = _unrotated(state["exp_avg"], state)
        for side in sides:
            _change_basis(state, side)
        state["exp_avg"].copy_(_rotated(mean, state))


def _change_basis(state: State, side: str) -> None:
    moment, squares = state[f"{side}_moment"], state["exp_avg_sq"]
    scaled = moment / (moment.max() + 1e-30)
    # In float32, LAPACK can fail to converge on the many zeros that constant features leave.
    basis = torch.linalg.eigh(scaled.cpu().double())[1].to(moment)
    # Each new direction takes its variance from the old ones that it overlaps.
    overlaps = (state[f"{side}_basis"].mT @ basis).square()
    squares.copy_(overlaps.mT @ squares if side == "left" else squares @ overlaps)
    state[f"{side}_basis"].copy_(basis)
