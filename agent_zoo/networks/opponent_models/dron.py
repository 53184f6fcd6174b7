"""DRON's two networks: a layer over the game's opponent features, trained by the rewards alone."""

import torch
from torch import Tensor

from agent_zoo.networks.linear import Linear
from agent_zoo.networks.opponent_models.base import OpponentModel, OpponentShape, OwnShape
from agent_zoo.networks.softmax import row_softmax


class DronFc2(OpponentModel):
    """The policy reads that layer beside the situation.

    In a game without opponent features, the layer reads the whole observation.
    """

    end_to_end = True
    columns: Tensor

    def __init__(self, inputs: int, width: int, opponent: OpponentShape, own: OwnShape) -> None:
        super().__init__(inputs, width, opponent)
        self.size, self.hides = width, own.history
        columns = torch.tensor(own.history or range(own.features))
        self.register_buffer("columns", columns, persistent=False)
        self.first = Linear(len(columns), width)

    def evidence(self, inputs: Tensor) -> Tensor:
        return self.first(inputs.index_select(1, self.columns)).relu_()

    def update(self, evidence: Tensor, embedding: Tensor) -> Tensor:
        return evidence

    def unroll(self, evidence: Tensor, embedding: Tensor, dones: Tensor) -> Tensor:
        return evidence


class DronMoe(DronFc2):
    """That layer gates experts, each of which reads the situation alone."""

    gates = True

    def __init__(
        self, inputs: int, width: int, opponent: OpponentShape, own: OwnShape, experts: int = 3
    ) -> None:
        super().__init__(inputs, width, opponent, own)
        self.size, self.gate = experts, Linear(width, experts)

    def evidence(self, inputs: Tensor) -> Tensor:
        return row_softmax(self.gate(super().evidence(inputs)))
