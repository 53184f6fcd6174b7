"""IMAX's models of how the enemies that an agent sees will change in the next step."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from agent_zoo.networks.towers import two_layers

WIDTH = 128
_LOG_STD_RANGE = (-5.0, 2.0)

# Takes a loss and the weights to step; returns the loss as a number.
Descend = Callable[[Tensor, Iterable[Tensor]], float]


class Pairs(NamedTuple):
    """What agents knew, and what their enemies then did."""

    contexts: Tensor  # An observation and the agent's previous action.
    changes: Tensor  # In units of each column's largest change; zero where not `counted`.
    counted: Tensor  # 1 for the columns of an enemy that was seen before and after.
    next_contexts: Tensor
    next_counted: Tensor
    noise: Tensor  # (2, pair, column), standard normal.


class Imitator(nn.Module):
    """Left untrained, this is the control: the actor's extra inputs then carry nothing learnt."""

    columns: Tensor
    owners: Tensor
    scales: Tensor

    def __init__(self, contexts: int, enemies: Sequence[Sequence[int]], unseen: float) -> None:
        super().__init__()
        self.unseen, sizes = unseen, torch.tensor([len(enemy) for enemy in enemies])
        columns = torch.tensor([column for enemy in enemies for column in enemy])
        owners = torch.arange(len(enemies)).repeat_interleave(sizes)
        self.size = len(columns)
        self.register_buffer("columns", columns, persistent=False)
        self.register_buffer("owners", functional.one_hot(owners).float(), persistent=False)
        self.register_buffer("scales", torch.zeros(self.size))
        self.generator = two_layers(contexts, WIDTH, self.size)

    def enemies(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the enemies' columns, and 1 for each whose enemy is seen."""
        values = features.index_select(-1, self.columns)
        seen = ((values - self.unseen).abs() @ self.owners).sign()
        return values, seen @ self.owners.T

    def forward(self, contexts: Tensor) -> Tensor:
        """Predict the change. The likeliest one, so that an agent can play deterministically."""
        return self.generator(contexts).tanh()

    def improve(self, pairs: Pairs, descend: Descend) -> None:
        """Take a gradient step for each network."""


class Regression(Imitator):
    """Sup-MAPPO's imitator: least squares."""

    def improve(self, pairs: Pairs, descend: Descend) -> None:
        errors = self(pairs.contexts) * pairs.counted - pairs.changes
        descend(errors.square().sum(1).mean(), self.parameters())


class _Judge(nn.Module):
    """Scores a change in its context."""

    def __init__(self, contexts: int, changes: int) -> None:
        super().__init__()
        self.context, self.change = nn.Linear(contexts, WIDTH), nn.Linear(changes, WIDTH, False)
        self.head = nn.Linear(WIDTH, 1)

    def forward(self, contexts: Tensor, changes: Tensor) -> Tensor:
        """`changes` may stack several for each context, whose layer is then computed once."""
        return self.head((self.context(contexts) + self.change(changes)).relu_())[..., 0]


class Adversarial(Imitator):
    """GAIL: a Gaussian policy, rewarded for changes that a discriminator takes for real."""

    def __init__(self, contexts: int, enemies: Sequence[Sequence[int]], unseen: float) -> None:
        super().__init__(contexts, enemies, unseen)
        self.log_std = nn.Parameter(torch.full((self.size,), -1.0))
        self.discriminator = _Judge(contexts, self.size)

    def improve(self, pairs: Pairs, descend: Descend) -> None:
        policy = torch.distributions.Normal(self(pairs.contexts), self.log_std.exp(), False)
        drawn = (policy.mean + policy.stddev * pairs.noise).detach()
        changes = torch.cat([pairs.changes[None], drawn * pairs.counted])
        real, fake = self.discriminator(pairs.contexts, changes).split([1, 2])
        mistakes = functional.softplus(-real).mean() + functional.softplus(fake).mean()
        descend(mistakes, self.discriminator.parameters())
        # A guess never changes what comes next, so the baseline can be the other draw's reward.
        rewards = functional.softplus(fake.detach())  # -log(1 - D)
        gains = rewards - rewards.flip(0)
        chances = (policy.log_prob(drawn) * pairs.counted).sum(2)
        loss = -(chances * gains).mean() / (gains.std() + 1e-8)
        descend(loss, [*self.generator.parameters(), self.log_std])


class InverseQ(Imitator):
    """IQ-Learn with the chi-square divergence, twin critics and a SAC actor."""

    GAMMA, TEMPERATURE, TAU = 0.99, 0.01, 0.005

    def __init__(self, contexts: int, enemies: Sequence[Sequence[int]], unseen: float) -> None:
        super().__init__(contexts, enemies, unseen)
        self.log_std = nn.Linear(WIDTH, self.size)
        nn.init.constant_(self.log_std.bias, -1)
        self.critics = nn.ModuleList(_Judge(contexts, self.size) for _ in range(2))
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
            drawn, density = self._draw(pairs.next_contexts, pairs.next_counted, pairs.noise[1])
            best = self._scores(self.targets, pairs.next_contexts, drawn).amin(0)
            goes_on = pairs.next_counted.amax(1)
            future = self.GAMMA * goes_on * (best - self.TEMPERATURE * density)
        drawn, density = self._draw(pairs.contexts, pairs.counted, pairs.noise[0])
        scores = self._scores(self.critics, pairs.contexts, torch.stack([pairs.changes, drawn]))
        values = scores[:, 1].amin(0) - self.TEMPERATURE * density
        rewards = scores[:, 0] - future
        critic_loss = -rewards.mean() + (values - future).mean() + 0.5 * rewards.square().mean()
        return critic_loss, -values.mean()

    def improve(self, pairs: Pairs, descend: Descend) -> None:
        critic_loss, actor_loss = self.losses(pairs)
        # Both gradients are taken before either step: the critics' go first, and wait in .grad.
        critic_loss.backward(inputs=list(self.critics.parameters()), retain_graph=True)
        descend(actor_loss, [*self.generator.parameters(), *self.log_std.parameters()])
        for target, weights in zip(self.targets.parameters(), self.critics.parameters()):
            target.lerp_(weights.detach(), self.TAU)


IMITATORS = {"inq": InverseQ, "gail": Adversarial, "supervised": Regression, "untrained": Imitator}
