"""The network of every team learner's actor and critic: two layers, with or without a GRU."""

import math
from typing import Any

from torch import Tensor, nn

from agent_zoo.networks.differences import Differences
from agent_zoo.networks.gru import GRU
from agent_zoo.networks.linear import Linear


class Tower(nn.Module):
    """Without a GRU its memory is zero columns wide."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        width: int,
        recurrent: bool,
        head_gain: float = 1.0,
        differences: Differences | None = None,
    ) -> None:
        super().__init__()
        self.differences = differences or Differences([])
        self.first, self.second = (
            Linear(inputs + self.differences.size, width),
            Linear(width, width),
        )
        self.head = Linear(width, outputs)
        self.gru = GRU(width, width) if recurrent else None
        self.memory_size = width * recurrent
        gains = (math.sqrt(2), math.sqrt(2), head_gain)
        for layer, gain in zip((self.first, self.second, self.head), gains):
            nn.init.orthogonal_(layer.weight, gain)
            nn.init.zeros_(layer.bias)

    def blank_memory(self, rows: int) -> Tensor:
        return self.head.weight.new_zeros(rows, self.memory_size)

    def forward(
        self,
        inputs: Tensor,
        memory: Tensor,
        sizes: list[int] | None = None,
        dones: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Return the outputs, and the memory after each row. `sizes` and `dones` are `GRU`'s."""
        hidden = self.first(self.differences(inputs)).relu_()
        if self.gru is not None:
            hidden = memory = self.gru(hidden, memory, sizes, dones)
        return self.head(self.second(hidden).relu_()), memory


def two_layers(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(Linear(inputs, width), nn.ReLU(inplace=True), Linear(width, outputs))


class GatedTower(Tower):
    """Has a head for each expert. Its inputs end in their weights, which mix the heads' outputs."""

    def __init__(
        self, inputs: int, outputs: int, width: int, experts: int, differences: Differences
    ) -> None:
        super().__init__(inputs, outputs * experts, width, False, 0.01, differences)
        self._experts = experts

    def forward(self, inputs: Tensor, *memory: Any) -> tuple[Tensor, Tensor]:
        features, weights = inputs[:, : -self._experts], inputs[:, -self._experts :]
        outputs, after = super().forward(features, *memory)
        return (outputs.unflatten(1, (self._experts, -1)) * weights[..., None]).sum(1), after
