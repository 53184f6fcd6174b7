"""Models that learn to name the opponent's type."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from agent_zoo.networks.linear import Linear
from agent_zoo.networks.opponent_models.base import (
    Labels,
    OpponentShape,
    Perceiving,
    earlier_steps,
    lasting_gru,
)
from agent_zoo.networks.softmax import row_softmax
from agent_zoo.networks.towers import two_layers

_SWITCH_LOG_ODDS = -6.0  # Where a filter's learnt rate of a switch, each step, begins.


class Filter(Perceiving):
    """Bayes' rule over the known types, with learnt likelihoods and a learnt rate of a switch."""

    labels = ("types",)
    default_updates, default_steps = 16, 8  # Its memory need not be learnt, but its evidence must.

    def __init__(self, inputs: int, width: int, opponent: OpponentShape) -> None:
        super().__init__(inputs, width, opponent)
        self.size, self.head = opponent.types, two_layers(width, width, opponent.types + 1)

    def evidence(self, inputs: Tensor) -> Tensor:
        outputs = self.head(self.first(inputs))
        switch = (outputs[:, :1] + _SWITCH_LOG_ODDS).clamp(-14, 14).sigmoid()
        # Floored, so that no single step can rule a type out for good.
        return torch.cat([switch, outputs[:, 1:].softmax(1) + 1e-6], 1)

    def update(self, evidence: Tensor, embedding: Tensor) -> Tensor:
        switch, likelihoods = evidence.split([1, self.size], 1)
        joint = embedding.lerp(embedding.new_full((), 1 / self.size), switch) * likelihoods
        return joint / joint.sum(1, keepdim=True)

    def loss(self, embeddings: Tensor, labels: Labels) -> Tensor:
        return functional.nll_loss(embeddings.log(), labels.types)

    def belief(self, embedding: Tensor) -> Tensor:
        return embedding


class Scout(Perceiving):
    """A GRU that names the type. Its embedding is its memory, and then its posterior."""

    labels = ("types",)

    def __init__(self, inputs: int, width: int, opponent: OpponentShape) -> None:
        super().__init__(inputs, width, opponent)
        self.size, self.cell = width + opponent.types, lasting_gru(width)
        self.first.extend([Linear(width, width), nn.ReLU(inplace=True)])
        self.head = Linear(width, opponent.types)

    def update(self, evidence: Tensor, embedding: Tensor) -> Tensor:
        return self._with_posterior(self.cell(evidence, embedding[:, : self.cell.hidden_size]))

    def unroll(self, evidence: Tensor, embedding: Tensor, dones: Tensor) -> Tensor:
        memory, sizes = embedding[:, : self.cell.hidden_size], [len(embedding)] * len(dones)
        return self._with_posterior(self.cell(evidence, memory, sizes, dones))

    def _with_posterior(self, memory: Tensor) -> Tensor:
        with torch.no_grad():  # No loss reads it.
            posterior = row_softmax(self.head(memory))
        return torch.cat([memory, posterior], 1)

    def loss(self, embeddings: Tensor, labels: Labels) -> Tensor:
        logits = self.head(embeddings[:, : self.cell.hidden_size])
        return functional.cross_entropy(logits, labels.types)

    def belief(self, embedding: Tensor) -> Tensor:
        return embedding[:, self.cell.hidden_size :]


class Pace(Perceiving):
    """PACE: the mean of a network over the match so far, which is paid for showing the type.

    Its embedding is that mean, and then the number of steps in it.

    :param bonus_weight: what certainty of the true type is paid a step, at first.
    """

    labels, end_to_end = ("types",), True

    def __init__(
        self, inputs: int, width: int, opponent: OpponentShape, bonus_weight: float = 0.1
    ) -> None:
        super().__init__(inputs, width, opponent)
        self.size, self.read_size, self._bonus_weight = width + 1, width, bonus_weight
        self.first.append(Linear(width, width))
        self.head = two_layers(width, width, opponent.types)

    def update(self, evidence: Tensor, embedding: Tensor) -> Tensor:
        count = embedding[:, -1:] + 1
        return torch.cat([embedding[:, :-1].lerp(evidence, 1 / count), count], 1)

    def unroll(self, evidence: Tensor, embedding: Tensor, dones: Tensor) -> Tensor:
        recalled, inherits = earlier_steps(dones)
        inherited = inherits[..., None] * embedding[:, None, -1:]
        totals = recalled @ evidence.unflatten(0, dones.shape).transpose(0, 1)
        totals = totals + inherited * embedding[:, None, :-1]
        means = totals / (recalled.sum(2, keepdim=True) + inherited)
        return means.transpose(0, 1).flatten(0, 1)

    def loss(self, embeddings: Tensor, labels: Labels) -> Tensor:
        return functional.cross_entropy(self.head(embeddings[:, : self.read_size]), labels.types)

    def belief(self, embedding: Tensor) -> Tensor:
        return row_softmax(self.head(embedding[:, : self.read_size]))

    def bonus(self, embedding: Tensor, types: Tensor | None) -> Tensor:
        assert types is not None
        return self._bonus_weight * self.belief(embedding).gather(1, types[:, None])[:, 0]
