"""The opponent networks as policies for SB3's PPO and A2C, and for sb3-contrib's MaskablePPO."""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor, nn

from agent_zoo.common.coordinates import Axes
from agent_zoo.networks.policies import (
    NORMALIZED_MASK,
    network_shape,
    observed_features,
    observed_masks,
)
from agent_zoo.networks.q_functions import Fc2, Moe

type Masks = np.ndarray | Tensor | None

_BARRED_LOGIT = -1e8  # Finite, so that the entropy's gradient is.


class OpponentActorCriticPolicy(ActorCriticPolicy):
    """An actor and a critic of one architecture, which share no weights.

    Masks come from `dict_observations`, or from `action_masks=`, which MaskablePPO supplies.

    :param opponent_features: the columns that describe the opponent, as a slice or a list.
        By default, the "history" block of the space's layout.
    :param width: units in each hidden layer over the situation.
    :param opponent_width: units in the opponent layer (Fc2) or the gate's hidden layer (Moe).
    :param experts: how many experts a Moe network mixes.
    :param ortho_init: start from orthogonal weights and nearly uniform actions, as SB3 does.
    :param coordinates: the columns along each axis, whose squashed differences are further
        inputs. By default those of the space's layout; `[]` is none.
    """

    network: ClassVar[type[Fc2 | Moe]]

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        opponent_features: slice | Sequence[int] | None = None,
        width: int = 64,
        opponent_width: int = 32,
        experts: int = 3,
        activation_fn: type[nn.Module] = nn.ReLU,
        ortho_init: bool = True,
        use_sde: bool = False,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
        coordinates: Axes | None = None,
    ) -> None:
        if use_sde or not isinstance(action_space, spaces.Discrete | spaces.MultiDiscrete):
            raise ValueError(f"the actions must be Discrete or MultiDiscrete, not {action_space}")
        sizes = {"width": width, "opponent_width": opponent_width, "experts": experts}
        self.shape = network_shape(
            observation_space,
            opponent_features,
            actions=spaces.flatdim(action_space),
            activation=activation_fn,
            dueling=False,
            needs_history=True,
            coordinates=coordinates,
            **sizes,
        )
        self._arguments = {
            "opponent_features": self.shape.history,
            "coordinates": coordinates,
            **sizes,
        }
        if optimizer_class is torch.optim.Adam and optimizer_kwargs is None:
            optimizer_kwargs = {"eps": 1e-5, "fused": True}
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            activation_fn=activation_fn,
            ortho_init=ortho_init,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )
        # MaskablePPO checks its policy against this abstract class, whose methods are all here.
        # Whoever uses it has imported that module, so nobody else pays for sb3-contrib.
        if maskable := sys.modules.get("sb3_contrib.common.maskable.policies"):
            maskable.MaskableActorCriticPolicy.register(OpponentActorCriticPolicy)

    def _build(self, lr_schedule: Schedule) -> None:
        self.actor = self.network(self.shape)
        self.critic = self.network(replace(self.shape, actions=1))
        if self.ortho_init:
            self.apply(partial(self.init_weights, gain=math.sqrt(2)))
            self.init_weights(self.actor.output_layer, gain=0.01)
            self.init_weights(self.critic.output_layer, gain=1)
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def get_distribution(self, obs: PyTorchObs, action_masks: Masks = None) -> Distribution:
        """Return the distribution over the allowed actions."""
        logits = self.actor(observed_features(obs))[0]
        if action_masks is None:
            allowed = observed_masks(obs, self.shape.actions)
        else:
            allowed = torch.as_tensor(action_masks, device=logits.device).reshape(logits.shape) > 0
        if allowed is not None:
            logits = logits.where(allowed, _BARRED_LOGIT)
        return self.action_dist.proba_distribution(action_logits=logits)

    def predict_values(self, obs: PyTorchObs) -> Tensor:
        """Return the critic's value of each observation."""
        return self.critic(observed_features(obs))[0]

    def forward(
        self, obs: PyTorchObs, deterministic: bool = False, action_masks: Masks = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return actions, values and the actions' log-probabilities, for a rollout."""
        if action_masks is None and self._rollout_would_round_mask(obs):
            raise ValueError(NORMALIZED_MASK)
        distribution = self.get_distribution(obs, action_masks)
        actions = distribution.get_actions(deterministic=deterministic)
        return actions, self.predict_values(obs), distribution.log_prob(actions)

    def _rollout_would_round_mask(self, obs: PyTorchObs) -> bool:
        """SB3 stores an observation as its space's type, and the update would read other masks."""
        if not (isinstance(obs, dict) and isinstance(self.observation_space, spaces.Dict)):
            return False
        masks, stored_as = obs["action_mask"], np.dtype(self.observation_space["action_mask"].dtype)
        return stored_as.kind != "f" and bool(((masks != 0) & (masks != 1)).any())

    def evaluate_actions(
        self, obs: PyTorchObs, actions: Tensor, action_masks: Masks = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """Return values, the actions' log-probabilities and the entropy, for an update."""
        distribution = self.get_distribution(obs, action_masks)
        return self.predict_values(obs), distribution.log_prob(actions), distribution.entropy()

    def predict(
        self,
        observation: np.ndarray | dict[str, np.ndarray],
        state: tuple[np.ndarray, ...] | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...] | None]:
        """SB3's `predict`, which also takes masks."""
        if action_masks is None:
            return super().predict(observation, state, episode_start, deterministic)
        self.set_training_mode(False)
        obs, vectorized = self.obs_to_tensor(observation)
        with torch.no_grad():
            actions = self.get_distribution(obs, action_masks).get_actions(deterministic)
        return (actions if vectorized else actions[0]).cpu().numpy(), state

    def _get_constructor_parameters(self) -> dict[str, Any]:
        kept = ("observation_space", "action_space", "lr_", "activation_fn", "ortho_", "optimizer_")
        inherited = super()._get_constructor_parameters().items()
        return {name: value for name, value in inherited if name.startswith(kept)} | self._arguments


class Fc2ActorCriticPolicy(OpponentActorCriticPolicy):
    """DRON-Fc2 for PPO, A2C and MaskablePPO: the situation's and the opponent's layers, joined."""

    network = Fc2


class MoeActorCriticPolicy(OpponentActorCriticPolicy):
    """DRON-Moe for PPO, A2C and MaskablePPO: a gate that sees the opponent mixes the logits."""

    network = Moe
    actor: Moe

    def gate_weights(self, observation: np.ndarray | dict[str, np.ndarray]) -> np.ndarray:
        """Return the actor's weight on each expert, in a row for each observation."""
        self.set_training_mode(False)
        features = observed_features(self.obs_to_tensor(observation)[0])
        with torch.no_grad():
            return self.actor.gating(features)[0].cpu().numpy()
