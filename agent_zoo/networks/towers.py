"""The network of every team learner's actor and critic: two layers, with or without a GRU."""

import math

import torch
from torch import Tensor, nn


class Tower(nn.Module):
    """Reads (step, row, feature). Without a GRU its memory is zero columns wide."""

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
        self, inputs: Tensor, memory: Tensor, dones: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the outputs, and the last memory. `dones` marks steps after which it is wiped."""
        hidden = self.first(inputs.flatten(0, 1)).relu_()
        if self.gru is not None:
            memories = []
            for step, encoded in enumerate(hidden.unflatten(0, inputs.shape[:2])):
                memories.append(memory := self.gru(encoded, memory))
                if dones is not None:
                    memory = memory.masked_fill(dones[step, :, None], 0)
            hidden = torch.cat(memories)
        return self.head(self.second(hidden).relu_()).unflatten(0, inputs.shape[:2]), memory

    def step(self, inputs: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        outputs, memory = self(inputs[None], memory)
        return outputs[0], memory


def two_layers(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(inplace=True), nn.Linear(width, outputs))
