"""What every team learner's networks share: the actor, and its memory."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from agent_zoo.networks.towers import Tower

NO_ACTION = -1
_MIN_RETURN_WEIGHT = 0.01  # The returns' mean and std follow about the last 100 rollouts.


class TeamShape(NamedTuple):
    agents: int
    states: int
    features: int
    actions: int


class Memory(NamedTuple):
    """What each actor carries from one step to the next."""

    hidden: Tensor
    previous_actions: Tensor

    def wiped(self, rows: Tensor) -> Memory:
        hidden = self.hidden.masked_fill(rows[:, None], 0)
        return Memory(hidden, self.previous_actions.masked_fill(rows, NO_ACTION))


class TeamPolicy(nn.Module):
    """Every network of a learner. Only `scores` is needed to play."""

    actor: Tower
    optimizer: torch.optim.Optimizer
    standard_features: nn.Module  # A Standardizer, or the identity.
    standard_states: nn.Module
    return_statistics: Tensor  # The returns' mean, their variance, and the rollouts seen.
    needs_masks = False

    @property
    def remembers(self) -> bool:
        return self.memory_size > 0

    @property
    def memory_size(self) -> int:
        return self.actor.memory_size

    def blank_memory(self, rows: int) -> Memory:
        hidden = self.actor.head.weight.new_zeros(rows, self.memory_size)
        return Memory(hidden, torch.full((rows,), NO_ACTION, device=hidden.device))

    def track_returns(self, persistent: bool = True) -> None:
        self.register_buffer("return_statistics", torch.tensor([0.0, 1.0, 0.0]), persistent)

    def return_scale(self) -> tuple[Tensor, Tensor]:
        mean, variance, _ = self.return_statistics
        return mean, variance.clamp(1e-4).sqrt()

    def scaled(self, returns: Tensor) -> Tensor:
        """Return them as the networks learn them: less their running mean, over their std."""
        mean, std = self.return_scale()
        return (returns - mean) / std

    def unscaled(self, values: Tensor) -> Tensor:
        """Return a network's values in the rewards' own units."""
        mean, std = self.return_scale()
        return values * std + mean

    def note_returns(self, returns: Tensor) -> None:
        mean, variance, count = self.return_statistics.double()
        new_mean = returns.mean()
        new_variance = (returns - new_mean).square().mean()
        weight = (1 / (count + 1)).clamp(_MIN_RETURN_WEIGHT)
        shift = new_mean - mean
        variance = variance + weight * (new_variance - variance + (1 - weight) * shift**2)
        self.return_statistics.copy_(torch.stack([mean + weight * shift, variance, count + 1]))

    def actor_inputs(self, features: Tensor, memory: Memory) -> Tensor:
        return features

    def scores(self, inputs: Tensor, masks: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Return each action's logit or value, -inf where it is masked, and the new memory."""
        scores, hidden = self.actor(inputs, hidden)
        return scores.where(masks, -math.inf), hidden

    def forward(
        self,
        observation: Tensor | dict[str, Tensor],
        deterministic: bool = False,
        masks: Tensor | None = None,
        memory: tuple[Tensor, Tensor] | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the actions, their scores and the new hidden state, as tensors: for export.

        :param memory: the last hidden state and actions. At first, `blank_memory(rows)`.
        """
        if isinstance(observation, dict):
            masks, observation = observation["action_mask"], observation["observation"]
        if masks is None and self.needs_masks:
            raise ValueError("this policy trained with masks: pass masks=")
        if memory is None and self.remembers:
            raise ValueError("this policy has a memory: pass memory=, at first blank_memory(rows)")
        features = self.standard_features(observation.float().flatten(1))
        before = Memory(*memory or self.blank_memory(features.shape[0]))
        allowed = features.new_ones(1) > 0 if masks is None else masks > 0
        scores, hidden = self.scores(self.actor_inputs(features, before), allowed, before.hidden)
        actions = scores.argmax(1) if deterministic else scores.softmax(1).multinomial(1)[:, 0]
        return actions, scores, hidden
