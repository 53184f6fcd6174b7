"""The networks of He et al. (2016) and Liu et al. (2023), from flat features to Q-values."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from agent_zoo.networks.differences import Differences
from agent_zoo.networks.linear import Linear
from agent_zoo.networks.softmax import row_softmax


@dataclass(frozen=True)
class Shape:
    """What a network reads and how large it is."""

    situation: Sequence[int]
    history: Sequence[int]
    actions: int
    width: int
    opponent_width: int
    experts: int
    dueling: bool
    activation: type[nn.Module]
    differences: Differences

    @property
    def features(self) -> int:
        return len(self.situation) + len(self.history)

    @property
    def outputs(self) -> int:
        return self.actions + self.dueling

    def layer(self, inputs: int, outputs: int) -> list[nn.Module]:
        return [Linear(inputs, outputs), self.activation()]


class Columns(nn.Module):
    """Picks some features, without copying where they are adjacent."""

    indices: Tensor

    def __init__(self, columns: Sequence[int]) -> None:
        super().__init__()
        self.first, self.count = columns[0], len(columns)
        self.adjacent = list(columns) == list(range(self.first, self.first + self.count))
        self.register_buffer("indices", torch.tensor(columns), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        if self.adjacent:
            return features.narrow(-1, self.first, self.count)
        return features.index_select(-1, self.indices)


class Situation(nn.Module):
    """Picks some features, and appends the differences between the coordinates."""

    def __init__(self, columns: Sequence[int], differences: Differences) -> None:
        super().__init__()
        self.columns, self.differences = Columns(columns), deepcopy(differences)
        self.size = len(columns) + differences.size

    def forward(self, features: Tensor) -> Tensor:
        return self.differences(features, self.columns(features))


class Dueling(nn.Module):
    """Liu's equation 6, Q = V + A - mean(A), on rows [V, A...]. It is linear: one product."""

    matrix: Tensor

    def __init__(self, actions: int) -> None:
        super().__init__()
        matrix = torch.cat([torch.ones(1, actions), torch.eye(actions) - 1 / actions])
        self.register_buffer("matrix", matrix, persistent=False)

    def forward(self, value_and_advantages: Tensor) -> Tensor:
        return value_and_advantages @ self.matrix


class QFunction(nn.Module):
    """Returns Q-values, and the hidden layer that a multitask head reads."""

    def __init__(self, shape: Shape, modelling_width: int) -> None:
        super().__init__()
        self.modelling_width = modelling_width
        self.join = Dueling(shape.actions) if shape.dueling else nn.Identity()


class Plain(QFunction):
    """Two hidden layers over everything it is given."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, shape.width)
        inputs = Situation(sorted([*shape.situation, *shape.history]), shape.differences)
        self.hidden = nn.Sequential(
            inputs,
            *shape.layer(inputs.size, shape.width),
            *shape.layer(shape.width, shape.width),
        )
        self.head = Linear(shape.width, shape.outputs)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(features)
        return self.join(self.head(hidden)), hidden


class Fc2(QFunction):
    """One layer each for the situation and the opponent, then one over both."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, shape.opponent_width)
        inputs = Situation(shape.situation, shape.differences)
        self.situation = nn.Sequential(inputs, *shape.layer(inputs.size, shape.width))
        self.opponent = nn.Sequential(
            Columns(shape.history), *shape.layer(len(shape.history), shape.opponent_width)
        )
        self.head = nn.Sequential(
            *shape.layer(shape.width + shape.opponent_width, shape.width),
            Linear(shape.width, shape.outputs),
        )

    @property
    def output_layer(self) -> nn.Module:
        return self.head[-1]

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        opponent = self.opponent(features)
        return self.join(self.head(torch.cat([self.situation(features), opponent], -1))), opponent


class Moe(QFunction):
    """Linear experts over the situation, mixed by a gate that also sees the opponent."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, shape.opponent_width)
        inputs = Situation(shape.situation, shape.differences)
        self.experts = nn.Sequential(
            inputs,
            *shape.layer(inputs.size, shape.width),
            *shape.layer(shape.width, shape.width),
            Linear(shape.width, shape.experts * shape.outputs),
        )
        self.gate_hidden = nn.Sequential(*shape.layer(shape.features, shape.opponent_width))
        self.gate = Linear(shape.opponent_width, shape.experts)

    @property
    def output_layer(self) -> nn.Module:
        return self.experts[-1]

    def gating(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the weight on each expert, and the gate's hidden layer."""
        hidden = self.gate_hidden(features)
        return row_softmax(self.gate(hidden)), hidden

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        weights, hidden = self.gating(features)
        opinions = self.experts(features).mT.contiguous().unflatten(-2, (weights.shape[-1], -1))
        return self.join((opinions * weights.mT.unsqueeze(-2)).sum(-3).mT), hidden
