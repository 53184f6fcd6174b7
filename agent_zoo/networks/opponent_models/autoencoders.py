"""Models whose embedding must let a decoder give what the opponent sees or does."""

import torch
from torch import Tensor
from torch.nn import functional

from agent_zoo.networks.linear import Linear
from agent_zoo.networks.opponent_models.base import (
    Labels,
    OpponentShape,
    OwnShape,
    Perceiving,
    action_cross_entropy,
    lasting_gru,
    match_numbers,
)
from agent_zoo.networks.towers import two_layers


class Reconstructor(Perceiving):
    """LIAM: the embedding must give the opponent's observation and action."""

    labels = ("actions", "observations")

    def __init__(self, inputs: int, width: int, opponent: OpponentShape) -> None:
        super().__init__(inputs, width, opponent)
        self.size, self.cell = width, lasting_gru(width)
        self._parts = [opponent.members * opponent.features, opponent.members * opponent.actions]
        self.decoder = two_layers(width, width, sum(self._parts))

    def update(self, evidence: Tensor, embedding: Tensor) -> Tensor:
        return self.cell(evidence, embedding)

    def unroll(self, evidence: Tensor, embedding: Tensor, dones: Tensor) -> Tensor:
        return self.cell(evidence, embedding, [len(embedding)] * len(dones), dones)

    def loss(self, embeddings: Tensor, labels: Labels) -> Tensor:
        observations, logits = self.decoder(embeddings).split(self._parts, 1)
        reconstruction = functional.mse_loss(observations, labels.observations)
        return action_cross_entropy(logits, labels.actions) + reconstruction

    def forecast(self, embedding: Tensor, features: Tensor, own_actions: Tensor) -> Tensor:
        return self.decoder(embedding).split(self._parts, 1)[1]


class Meliba(Perceiving):
    """MeLIBA: a Gaussian belief over two latents, which must give the opponent's later actions.

    One latent lasts, and the other counts for less the later the action. The embedding is the
    belief's means and log variances, which the policy reads, and then a GRU's memory.

    :param latent_size: of each latent.
    :param kl_weight: on the divergence of each step's belief from the last one.
    """

    labels = ("actions",)
    _FADE = 0.8  # A step, of the changing latent.

    def __init__(
        self,
        inputs: int,
        width: int,
        opponent: OpponentShape,
        own: OwnShape,
        latent_size: int = 4,
        kl_weight: float = 0.01,
    ) -> None:
        super().__init__(inputs, width, opponent)
        self.read_size, self.size = 4 * latent_size, 4 * latent_size + width
        self._kl_weight, self._own_actions = kl_weight, own.actions
        self.cell, self.posterior = lasting_gru(width), Linear(width, 4 * latent_size)
        decoded = own.features + own.actions + 2 * latent_size
        self.decoder = two_layers(decoded, 2 * width, opponent.members * opponent.actions)

    def update(self, evidence: Tensor, embedding: Tensor) -> Tensor:
        memory = self.cell(evidence, embedding[:, self.read_size :])
        return torch.cat([self._belief(memory), memory], 1)

    def unroll(self, evidence: Tensor, embedding: Tensor, dones: Tensor) -> Tensor:
        sizes = [len(embedding)] * len(dones)
        return self._belief(self.cell(evidence, embedding[:, self.read_size :], sizes, dones))

    def _belief(self, memory: Tensor) -> Tensor:
        return 4 * (self.posterior(memory) / 4).tanh()  # Bounded, so that no variance overflows.

    def _decoded(self, latents: Tensor, features: Tensor, own_actions: Tensor) -> Tensor:
        played = functional.one_hot(own_actions, self._own_actions)
        return self.decoder(torch.cat([features, played, latents], 1))

    def loss(self, embeddings: Tensor, labels: Labels) -> Tensor:
        (steps, sequences), matches = labels.dones.shape, match_numbers(labels.dones)
        means, log_variances = embeddings[:, : self.read_size].chunk(2, 1)
        lasting, changing = (means + torch.randn_like(means) * (log_variances / 2).exp()).chunk(
            2, 1
        )
        # Each row decodes one step, drawn from those that its match has left in the sequence.
        left = (matches[:, None] >= matches).sum(1) - torch.arange(steps, device=means.device)[
            :, None
        ]
        ahead = (torch.rand_like(left, dtype=means.dtype) * left).long().flatten()
        later = torch.arange(len(ahead), device=means.device) + ahead * sequences
        latents = torch.cat([lasting, changing * self._FADE ** ahead[:, None]], 1)
        logits = self._decoded(latents, labels.features[later], labels.own_actions[later])

        # A match's first prior is the standard normal, whose columns are zeros.
        before = embeddings[:-sequences, : self.read_size] * ~labels.dones[:-1].reshape(-1, 1)
        prior_means, prior_logs = before.chunk(2, 1)
        log_ratios = log_variances[sequences:] - prior_logs
        shifts = (means[sequences:] - prior_means).square() / prior_logs.exp()
        divergence = 0.5 * (log_ratios.exp() + shifts - 1 - log_ratios).sum() / len(means)
        return action_cross_entropy(logits, labels.actions[later]) + self._kl_weight * divergence

    def forecast(self, embedding: Tensor, features: Tensor, own_actions: Tensor) -> Tensor:
        return self._decoded(embedding[:, : self.read_size].chunk(2, 1)[0], features, own_actions)
