"""Join the agents' values into the team's, so that each one's best action is best for all."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from agent_zoo.networks.linear import Linear
from agent_zoo.networks.towers import two_layers

HYPER_WIDTH, MIXING_WIDTH, HEADS = 64, 32, 4


class Mixer(nn.Module):
    """Maps (row, agent) values, their gaps to each agent's best, and the actions, to (row,)."""

    def __init__(self, states: int, agents: int, actions: int) -> None:
        super().__init__()

    def greedy(self, states: Tensor, values: Tensor) -> Tensor:
        """Return the team's value where every agent plays its best action."""
        raise NotImplementedError

    def forward(self, states: Tensor, values: Tensor, gaps: Tensor, actions: Tensor) -> Tensor:
        return self.greedy(states, values)


class MonotonicMixer(Mixer):
    """QMIX: two layers whose weights come from the state and are never negative."""

    def __init__(self, states: int, agents: int, actions: int) -> None:
        super().__init__(states, agents, actions)
        self.first_weights = two_layers(states, HYPER_WIDTH, agents * MIXING_WIDTH)
        self.first_bias = Linear(states, MIXING_WIDTH)
        self.second_weights = two_layers(states, HYPER_WIDTH, MIXING_WIDTH)
        self.second_bias = two_layers(states, MIXING_WIDTH, 1)

    def greedy(self, states: Tensor, values: Tensor) -> Tensor:
        weights = self.first_weights(states).abs().unflatten(1, (-1, MIXING_WIDTH))
        hidden = functional.elu((values[..., None] * weights).sum(1) + self.first_bias(states))
        return (hidden * self.second_weights(states).abs()).sum(1) + self.second_bias(states)[:, 0]


class DuplexMixer(Mixer):
    """QPLEX: a weighted sum, in which each agent's gap is rescaled by the joint action."""

    def __init__(self, states: int, agents: int, actions: int) -> None:
        super().__init__(states, agents, actions)
        self.actions = actions
        self.transform = two_layers(states, HYPER_WIDTH, 2 * agents)
        self.keys_and_agents = two_layers(states, HYPER_WIDTH, HEADS * (1 + agents))
        self.joint = two_layers(states + agents * actions, HYPER_WIDTH, HEADS * agents)

    def _transformed(self, states: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        weights, biases = self.transform(states).chunk(2, 1)
        weights = weights.abs() + 1e-10
        return (weights * values + biases).sum(1), weights

    def greedy(self, states: Tensor, values: Tensor) -> Tensor:
        return self._transformed(states, values)[0]

    def forward(self, states: Tensor, values: Tensor, gaps: Tensor, actions: Tensor) -> Tensor:
        total, weights = self._transformed(states, values)
        played = functional.one_hot(actions, self.actions).flatten(1)
        by_action = self.joint(torch.cat([states, played], 1)).unflatten(1, (HEADS, -1)).sigmoid()
        by_state = self.keys_and_agents(states).unflatten(1, (HEADS, -1))
        # The keys must grow large to escape a poor equilibrium: with abs() in place of exp(), as
        # published, this mixer stays stuck on the non-monotonic matrix game.
        importance = (by_state[..., :1].exp() * by_state[..., 1:].sigmoid() * by_action).sum(1)
        return total + ((importance - 1) * (weights * gaps).detach()).sum(1)
