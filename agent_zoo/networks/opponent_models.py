"""Models that sum up the match so far as an embedding, and learn from labels."""

from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from agent_zoo.networks.gru import GRU
from agent_zoo.networks.linear import Linear
from agent_zoo.networks.softmax import row_softmax
from agent_zoo.networks.towers import two_layers

_SWITCH_LOG_ODDS = -6.0  # Where a filter's learnt rate of a switch, each step, begins.


class OpponentShape(NamedTuple):
    """The sizes of the labels."""

    types: int
    members: int
    features: int  # That each member observes.
    actions: int


class Labels(NamedTuple):
    """What training knows of each step, with a row for each embedding.

    The first three tell of the opponent, and are None unless the model's `labels` ask for them.
    """

    types: Any  # (row,): its type's number, in the order of `BeliefPPO.opponent_names`.
    actions: Any  # (row, member): what it plays on this step, or -1.
    observations: Any  # (row, member * feature): what it sees before that.
    own_actions: Tensor  # (row,): what the agent plays on this step,
    rewards: Tensor  # (row,): what it then earns,
    next_features: Tensor  # (row, feature): and what it then sees.
    ends: Tensor  # (row,): true if this step ends a game, so that it then sees the next one.


class OpponentModel(nn.Module):
    """How a step updates the embedding that `BeliefPPO` reads, and the loss that trains it.

    A subclass sets `size`, and writes `update` and `loss`. No gradient of the policy reaches it.

    :param inputs: the columns of a step: the agent's features, their change since the last step,
        and a one-hot of its last action.
    :param width: `BeliefPPO`'s `encoder_width`. Its `encoder_kwargs` follow as keywords.
    :param opponent: the sizes of the labels.
    """

    labels: ClassVar[tuple[str, ...]] = ()  # Any of "types", "actions" and "observations".
    default_updates: ClassVar[int] = 4  # After each rollout.
    default_steps: ClassVar[int] = 32  # In each training sequence.
    stored_by_name: ClassVar[bool] = True
    size: int  # The embedding's columns.

    def __init__(self, inputs: int, width: int, opponent: OpponentShape) -> None:
        super().__init__()

    def evidence(self, inputs: Tensor) -> Tensor:
        """Do the part of a step that needs no memory, which a whole sequence does in one call."""
        return inputs

    def update(self, evidence: Tensor, embedding: Tensor) -> Tensor:
        """Return the next embedding of each row. A match starts from zeros."""
        raise NotImplementedError

    def unroll(self, evidence: Tensor, embedding: Tensor, dones: Tensor) -> Tensor:
        """Return the embeddings along some sequences, with rows step by step as in `evidence`.

        `dones` is (step, sequence), and marks the ends of matches. By default this calls `update`.
        """
        embeddings = []
        for step, ended in zip(evidence.split(len(embedding)), dones):
            embeddings.append(self.update(step, embedding))
            embedding = embeddings[-1].masked_fill(ended[:, None], 0)
        return torch.cat(embeddings)

    def loss(self, embeddings: Tensor, labels: Labels) -> Tensor | None:
        """Return the loss of these rows, or None if the model has nothing to learn."""
        return None

    def belief(self, embedding: Tensor) -> Tensor:
        """Return each type's probability, if the model has a view on that."""
        raise NotImplementedError(f"{type(self).__name__} gives no belief over the types")


class _Perceiving(OpponentModel):
    def __init__(self, inputs: int, width: int, opponent: OpponentShape) -> None:
        super().__init__(inputs, width, opponent)
        self.first = nn.Sequential(Linear(inputs, width), nn.ReLU(inplace=True))

    def evidence(self, inputs: Tensor) -> Tensor:
        return self.first(inputs)


class Reconstructor(_Perceiving):
    """LIAM: the embedding must give the opponent's observation and action."""

    labels = ("actions", "observations")

    def __init__(self, inputs: int, width: int, opponent: OpponentShape) -> None:
        super().__init__(inputs, width, opponent)
        self.size, self.cell = width, GRU(width, width)
        self._parts = [opponent.members * opponent.features, opponent.members * opponent.actions]
        self.decoder = two_layers(width, width, sum(self._parts))

    def update(self, evidence: Tensor, embedding: Tensor) -> Tensor:
        return self.cell(evidence, embedding)

    def unroll(self, evidence: Tensor, embedding: Tensor, dones: Tensor) -> Tensor:
        return self.cell(evidence, embedding, [len(embedding)] * len(dones), dones)

    def loss(self, embeddings: Tensor, labels: Labels) -> Tensor:
        observations, logits = self.decoder(embeddings).split(self._parts, 1)
        actions = labels.actions.flatten()
        cross_entropy = functional.cross_entropy(
            logits.reshape(len(actions), -1), actions, ignore_index=-1, reduction="sum"
        )
        reconstruction = functional.mse_loss(observations, labels.observations)
        return cross_entropy / len(actions) + reconstruction


class Filter(_Perceiving):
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
        joint = embedding.lerp(embedding.new_tensor(1 / self.size), switch) * likelihoods
        return joint / joint.sum(1, keepdim=True)

    def loss(self, embeddings: Tensor, labels: Labels) -> Tensor:
        return functional.nll_loss(embeddings.log(), labels.types)

    def belief(self, embedding: Tensor) -> Tensor:
        return embedding


class Scout(_Perceiving):
    """A GRU that names the type. Its embedding is its memory, and then its posterior."""

    labels = ("types",)

    def __init__(self, inputs: int, width: int, opponent: OpponentShape) -> None:
        super().__init__(inputs, width, opponent)
        self.size, self.cell = width + opponent.types, GRU(width, width)
        self.first.extend([Linear(width, width), nn.ReLU(inplace=True)])
        self.head = Linear(width, opponent.types)
        with torch.no_grad():  # Its update gates start nearly shut, so that it remembers.
            self.cell.bias_hh[width : 2 * width] = torch.linspace(0, 6, width)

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


ENCODERS: dict[str, type[OpponentModel]] = {
    "liam": Reconstructor,
    "bayes": Filter,
    "scout": Scout,
}
