"""Further inputs: squashed differences of coordinates, in which one cell's offset is large."""

from itertools import combinations
from typing import Self

import torch
from gymnasium import spaces
from torch import Tensor, nn

from agent_zoo.common.coordinates import Axes, axis_units

_MAGNIFICATIONS = (6, 26)


class Differences(nn.Module):
    """Maps features to tanh(k * (a - b)), for each two columns of an axis and a few k."""

    matrix: Tensor
    shifts: Tensor

    def __init__(self, pairs: list[tuple[int, int, float]]) -> None:
        super().__init__()
        self.size = len(pairs)
        self.first = min((min(a, b) for a, b, _ in pairs), default=0)
        self.count = max((max(a, b) + 1 for a, b, _ in pairs), default=0) - self.first
        matrix = torch.zeros(self.count, self.size)
        for column, (a, b, factor) in enumerate(pairs):
            matrix[a - self.first, column], matrix[b - self.first, column] = factor, -factor
        self.register_buffer("matrix", matrix, persistent=bool(pairs))
        self.register_buffer("shifts", torch.zeros(self.size), persistent=bool(pairs))

    @classmethod
    def of(cls, space: spaces.Space, axes: Axes) -> Self:
        pairs = [
            (a, b, magnification / unit)
            for axis, unit in zip(axes, axis_units(space, axes))
            for a, b in combinations(axis, 2)
            for magnification in _MAGNIFICATIONS
        ]
        return cls(pairs)

    def undo(self, shifts: Tensor, scales: Tensor) -> None:
        """From now on, take features that come as `(features - shifts) * scales`."""
        self.shifts = shifts.narrow(0, self.first, self.count) @ self.matrix
        self.matrix = self.matrix / scales.narrow(0, self.first, self.count)[:, None]

    def forward(self, features: Tensor, some: Tensor | None = None) -> Tensor:
        """Return the features, or `some` of them, followed by the differences."""
        some = features if some is None else some
        if not self.size:
            return some
        coordinates = features.narrow(-1, self.first, self.count)
        return torch.cat([some, (coordinates @ self.matrix + self.shifts).tanh_()], -1)
