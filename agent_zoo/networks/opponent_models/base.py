"""What an opponent model is given, and what it writes."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from agent_zoo.networks.gru import GRU
from agent_zoo.networks.linear import Linear


class OpponentShape(NamedTuple):
    """The sizes of the labels."""

    types: int
    members: int
    features: int  # That each member observes.
    actions: int


class OwnShape(NamedTuple):
    """What the agent itself observes and plays."""

    features: int
    actions: int
    history: list[int]  # The columns of the game's opponent features, if it has any.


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
    features: Tensor  # (row, feature): what the agent sees before it plays.
    dones: Tensor  # (step, sequence), in the order of the rows: true if this step ends a match.


class OpponentModel(nn.Module):
    """How a step updates the embedding that `BeliefPPO` reads, and the loss that trains it.

    A subclass sets `size`, and writes `update` and `loss`. If its constructor has a parameter
    `own`, that is given an `OwnShape`.

    :param inputs: the columns of a step: the agent's features, their change since the last step,
        and a one-hot of its last action.
    :param width: `BeliefPPO`'s `encoder_width`. Its `encoder_kwargs` follow as keywords.
    :param opponent: the sizes of the labels.
    """

    labels: ClassVar[tuple[str, ...]] = ()  # Any of "types", "actions" and "observations".
    default_updates: ClassVar[int] = 4  # After each rollout.
    default_steps: ClassVar[int] = 32  # In each training sequence.
    stored_by_name: ClassVar[bool] = True
    end_to_end: ClassVar[bool] = False  # Whether PPO's gradient trains it too, in one pass.
    size: int  # The embedding's columns.
    read_size: int | None = None  # The policy reads only so many, the first; by default, all.
    gates: ClassVar[bool] = False  # Whether those are weights, on as many heads of the actor.
    hides: Sequence[int] = ()  # The features that reach the policy only through it.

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
        It may leave out the last columns, if neither the policy nor `loss` reads them.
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

    def forecast(self, embedding: Tensor, features: Tensor, own_actions: Tensor) -> Tensor:
        """Return (row, member * action) logits of what the opponent plays on this step."""
        raise NotImplementedError(f"{type(self).__name__} makes no forecast")

    def bonus(self, embedding: Tensor, types: Tensor | None) -> Tensor | None:
        """Return a reward for each row's having come to this embedding, which training fades."""
        return None


class Perceiving(OpponentModel):
    """Begins each step with a layer over its inputs."""

    default_steps = 64

    def __init__(self, inputs: int, width: int, opponent: OpponentShape) -> None:
        super().__init__(inputs, width, opponent)
        self.first = nn.Sequential(Linear(inputs, width), nn.ReLU(inplace=True))

    def evidence(self, inputs: Tensor) -> Tensor:
        return self.first(inputs)


def lasting_gru(width: int) -> GRU:
    """Return a GRU whose update gates start nearly shut, so that it remembers."""
    cell = GRU(width, width)
    with torch.no_grad():
        cell.bias_hh[width : 2 * width] = torch.linspace(0, 6, width)
    return cell


def action_cross_entropy(logits: Tensor, actions: Tensor) -> Tensor:
    """Return the mean over (row, member), where a member that does not act counts as 0."""
    by_action = logits.reshape(actions.numel(), -1).T[None]  # A softmax along rows is the faster.
    total = functional.cross_entropy(
        by_action, actions.reshape(1, -1), ignore_index=-1, reduction="sum"
    )
    return total / actions.numel()


def match_numbers(dones: Tensor) -> Tensor:
    """Number each (step, sequence) by how many matches have ended before it."""
    return dones.cumsum(0) - dones.long()


def earlier_steps(dones: Tensor) -> tuple[Tensor, Tensor]:
    """Return what each step of some sequences remembers, as ones and zeros.

    First (sequence, step, step so far in the same match), then (sequence, step) for the memory
    that its sequence began with.
    """
    matches = match_numbers(dones).T
    return (matches[:, :, None] == matches[:, None]).tril().float(), (matches == 0).float()
