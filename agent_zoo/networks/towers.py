"""The network of every team learner's actor and critic: two layers, with or without a GRU."""

import math

import torch
from torch import Tensor, nn


class Tower(nn.Module):
    """Without a GRU its memory is zero columns wide."""

    def __init__(
        self, inputs: int, outputs: int, width: int, recurrent: bool, head_gain: float = 1.0
    ) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, width), nn.Linear(width, width)
        self.head = nn.Linear(width, outputs)
        self.gru = nn.GRUCell(width, width) if recurrent else None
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
        """Return the outputs, and the last memory.

        :param sizes: how many of the rows belong to each step in turn; by default, all to one.
            Sequences that end early come last in their steps.
        :param dones: (step, row) marks after which the memory is wiped.
        """
        hidden = self.first(inputs).relu_()
        if self.gru is not None:
            memories = []
            for step, encoded in enumerate(hidden.split(sizes) if sizes else [hidden]):
                memories.append(memory := self.gru(encoded, memory[: len(encoded)]))
                if dones is not None:
                    memory = memory.masked_fill(dones[step, :, None], 0)
            hidden = torch.cat(memories)
        return self.head(self.second(hidden).relu_()), memory


def two_layers(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(inplace=True), nn.Linear(width, outputs))
