"""Models that attend over the match so far, and forecast the opponent's next action."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from agent_zoo.networks.attention import MAX_STEPS, LinearAttention
from agent_zoo.networks.linear import Linear
from agent_zoo.networks.opponent_models.base import (
    Labels,
    OpponentShape,
    OwnShape,
    Perceiving,
    action_cross_entropy,
    earlier_steps,
    lasting_gru,
)
from agent_zoo.networks.towers import two_layers


class InContext(Perceiving):
    """A causal transformer block with a token for each step, in the manner of TAO and OMIS.

    The policy reads the token and what it has attended to. The attention's memory follows.

    :param heads: of the attention, each with its own span.
    :param cells: the size of a head's keys.
    :param values: the size of its values.
    :param forecast_weight: of the forecast's cross-entropy, beside PPO's loss.
    """

    labels, end_to_end = ("actions",), True
    read_size: int

    def __init__(
        self,
        inputs: int,
        width: int,
        opponent: OpponentShape,
        own: OwnShape,
        heads: int = 4,
        cells: int = 8,
        values: int = 7,
        forecast_weight: float = 1.0,
    ) -> None:
        super().__init__(inputs, width, opponent)
        self.first.extend([Linear(width, width), nn.ReLU(inplace=True)])
        self.attention = LinearAttention(width, heads, cells, values)
        self.read_size = width + self.attention.output_size
        self.size = self.read_size + self.attention.memory_size
        self._width, self._own_actions, self._forecast_weight = width, own.actions, forecast_weight
        forecasts = opponent.members * opponent.actions
        self.head = two_layers(self.read_size + own.actions, 2 * width, forecasts)

    def _tokens(self, evidence: Tensor, embedding: Tensor, dones: Tensor | None) -> Tensor:
        return evidence

    def update(self, evidence: Tensor, embedding: Tensor) -> Tensor:
        tokens = self._tokens(evidence, embedding, None)
        return torch.cat([tokens, *self.attention(tokens, embedding[:, self.read_size :])], 1)

    def unroll(self, evidence: Tensor, embedding: Tensor, dones: Tensor) -> Tensor:
        if len(dones) > MAX_STEPS:
            raise ValueError(f"encoder_steps is at most {MAX_STEPS} for {type(self).__name__}")
        tokens, memory = self._tokens(evidence, embedding, dones), embedding[:, self.read_size :]
        return torch.cat([tokens, self.attention.along(tokens, memory, *earlier_steps(dones))], 1)

    def forecast(self, embedding: Tensor, features: Tensor, own_actions: Tensor) -> Tensor:
        played = functional.one_hot(own_actions, self._own_actions)
        return self.head(torch.cat([embedding[:, : self.read_size], played], 1))

    def loss(self, embeddings: Tensor, labels: Labels) -> Tensor:
        logits = self.forecast(embeddings, labels.features, labels.own_actions)
        return self._forecast_weight * action_cross_entropy(logits, labels.actions)


class Reader(InContext):
    """The same over a GRU's states, so that a token can stand for a pattern of several steps."""

    def __init__(
        self, inputs: int, width: int, opponent: OpponentShape, own: OwnShape, **sizes: Any
    ) -> None:
        super().__init__(inputs, width, opponent, own, **sizes)
        self.cell = lasting_gru(width)

    def _tokens(self, evidence: Tensor, embedding: Tensor, dones: Tensor | None) -> Tensor:
        sizes = None if dones is None else [len(embedding)] * len(dones)
        return self.cell(evidence, embedding[:, : self._width], sizes, dones)
