"""IMAX's models of how the enemies that an agent sees will change in the next step."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from agent_zoo.networks.linear import Linear
from agent_zoo.networks.towers import two_layers

WIDTH = 64
_LOG_STD_RANGE = (-5.0, 2.0)

# Takes a loss and the weights to step; returns the loss.
OptimizerStep = Callable[[Tensor, Iterable[Tensor]], object]


class Pairs(NamedTuple):
    """What an agent knew, and what one of its enemies then did."""

    contexts: Tensor  # An observation, the agent's previous action, the enemy's columns and number.
    changes: Tensor  # In units of each column's largest change.
    counted: Tensor  # 1 for each column that has ever changed.
    next_contexts: Tensor
    goes_on: Tensor  # 1 if the enemy was seen to change once more.
    noise: Tensor  # (2, pair, column), standard normal.


class Imitator(nn.Module):
    """One network for every enemy. Left untrained it is the control, and carries nothing learnt."""

    columns: Tensor
    numbers: Tensor
    scales: Tensor

    def __init__(self, shared: int, enemies: Sequence[Sequence[int]]) -> None:
        super().__init__()
        self.size = len(enemies[0])
        self.contexts = shared + self.size + len(enemies)
        self.register_buffer("columns", torch.tensor(enemies), persistent=False)
        self.register_buffer("numbers", torch.eye(len(enemies)), persistent=False)
        self.register_buffer("scales", torch.zeros(self.size))
        self.generator = two_layers(self.contexts, WIDTH, self.size)

    def enemies(self, features: Tensor) -> Tensor:
        """Return the (..., enemy, column) values."""
        return features.index_select(-1, self.columns.flatten()).unflatten(-1, (-1, self.size))

    def forward(self, contexts: Tensor) -> Tensor:
        """Predict the change. The likeliest one, so that an agent can play deterministically."""
        return self.generator(contexts).tanh()

    def for_each_enemy(self, shared: Tensor, values: Tensor) -> Tensor:
        """As `forward`, but the part of a context that the enemies share is multiplied once."""
        first, _, head = self.generator
        assert isinstance(first, Linear)
        parts = [shared.shape[1], self.size, len(self.numbers)]
        by_shared, by_values, by_number = first.weight.split(parts, 1)
        hidden = functional.linear(values, by_values).add_(by_number.T + first.bias)
        return head(hidden.add_(functional.linear(shared, by_shared)[:, None]).relu_()).tanh_()

    def improve(self, pairs: Pairs, step: OptimizerStep) -> None:
        """Take a gradient step for each network."""


class Regression(Imitator):
    """Sup-MAPPO's imitator: least squares."""

    def improve(self, pairs: Pairs, step: OptimizerStep) -> None:
        errors = self(pairs.contexts) * pairs.counted - pairs.changes
        step(errors.square().sum(1).mean(), self.parameters())


class _Critic(nn.Module):
    """Scores a change in its context, by a parabola whose peak depends on the context.

    Most real changes are exactly zero. A freer network tells a guess by that alone, and its
    gradient then says nothing of which way the enemy goes.
    """

    def __init__(self, contexts: int, changes: int) -> None:
        super().__init__()
        self.level_and_slopes = two_layers(contexts, WIDTH, 1 + changes)
        self.curvatures = nn.Parameter(torch.ones(changes))

    def forward(self, contexts: Tensor, changes: Tensor) -> Tensor:
        """`changes` may stack several for each context, whose layers are then computed once."""
        terms = self.level_and_slopes(contexts)
        return terms[:, 0] + (changes * (terms[:, 1:] - self.curvatures * changes)).sum(-1)


class Adversarial(Imitator):
    """GAIL: a Gaussian policy, rewarded for changes that a discriminator takes for real."""

    def __init__(self, shared: int, enemies: Sequence[Sequence[int]]) -> None:
        super().__init__(shared, enemies)
        self.log_std = nn.Parameter(torch.full((self.size,), -1.0))
        self.discriminator = _Critic(self.contexts, self.size)

    def improve(self, pairs: Pairs, step: OptimizerStep) -> None:
        policy = torch.distributions.Normal(self(pairs.contexts), self.log_std.exp(), False)
        drawn = (policy.mean + policy.stddev * pairs.noise).detach()
        changes = torch.cat([pairs.changes[None], drawn * pairs.counted])
        real, fake = self.discriminator(pairs.contexts, changes).split([1, 2])
        mistakes = functional.softplus(-real).mean() + functional.softplus(fake).mean()
        step(mistakes, self.discriminator.parameters())
        # A guess never changes what comes next, so the baseline can be the other draw's reward.
        rewards = functional.softplus(fake.detach())  # -log(1 - D)
        advantages = rewards - rewards.flip(0)
        log_probs = (policy.log_prob(drawn) * pairs.counted).sum(2)
        loss = -(log_probs * advantages).mean() / (advantages.std() + 1e-8)
        step(loss, [*self.generator.parameters(), self.log_std])


class InverseQ(Imitator):
    """IQ-Learn with the chi-square divergence, twin critics and a SAC actor."""

    GAMMA, TEMPERATURE, TAU = 0.99, 0.1, 0.005

    def __init__(self, shared: int, enemies: Sequence[Sequence[int]]) -> None:
        super().__init__(shared, enemies)
        self.log_std = Linear(WIDTH, self.size)
        nn.init.constant_(self.log_std.bias, -1)
        self.critics = nn.ModuleList(_Critic(self.contexts, self.size) for _ in range(2))
        self.targets = copy.deepcopy(self.critics).requires_grad_(False)

    def _draw(self, contexts: Tensor, counted: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Return a change from the squashed Gaussian, and its log-density."""
        hidden = self.generator[:-1](contexts)
        log_std = self.log_std(hidden).clamp(*_LOG_STD_RANGE)
        changes = (self.generator[-1](hidden) + log_std.exp() * noise).tanh()
        gaussian = -0.5 * (noise.square() + math.log(2 * math.pi)) - log_std
        density = gaussian - (1 - changes.square() + 1e-6).log()
        return changes * counted, (density * counted).sum(1)

    def _scores(self, critics: nn.ModuleList, contexts: Tensor, changes: Tensor) -> Tensor:
        return torch.stack([critic(contexts, changes) for critic in critics])

    def losses(self, pairs: Pairs) -> tuple[Tensor, Tensor]:
        """Return the critics' loss and the actor's."""
        with torch.no_grad():
            drawn, density = self._draw(pairs.next_contexts, pairs.counted, pairs.noise[1])
            best = self._scores(self.targets, pairs.next_contexts, drawn).amin(0)
            future = self.GAMMA * pairs.goes_on * (best - self.TEMPERATURE * density)
        drawn, density = self._draw(pairs.contexts, pairs.counted, pairs.noise[0])
        scores = self._scores(self.critics, pairs.contexts, torch.stack([pairs.changes, drawn]))
        values, rewards = scores[:, 1] - self.TEMPERATURE * density, scores - future
        # The penalty covers the actor's own changes too, whose reward could else fall without end.
        penalty = 0.5 * rewards.square().mean()
        return -rewards[:, 0].mean() + (values - future).mean() + penalty, -values.amin(0).mean()

    def improve(self, pairs: Pairs, step: OptimizerStep) -> None:
        critic_loss, actor_loss = self.losses(pairs)
        # Both gradients are taken before either step: the critics' go first, and wait in .grad.
        critic_loss.backward(inputs=list(self.critics.parameters()), retain_graph=True)
        step(actor_loss, [*self.generator.parameters(), *self.log_std.parameters()])
        for target, weights in zip(self.targets.parameters(), self.critics.parameters()):
            target.lerp_(weights.detach(), self.TAU)


IMITATORS = {"inq": InverseQ, "gail": Adversarial, "supervised": Regression, "untrained": Imitator}
