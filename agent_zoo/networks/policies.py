"""SB3 policies for the opponent networks. They work under stock DQN and under OpponentDQN."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor, nn

from agent_zoo.common.coordinates import Axes, coordinate_axes
from agent_zoo.networks.differences import Differences
from agent_zoo.networks.linear import Linear
from agent_zoo.networks.q_functions import Fc2, Moe, Plain, QFunction, Shape
from opponent_envs.toolkit import features_space, layout_of

MAX_WIDTH = 8192
NORMALIZED_MASK = (
    "VecNormalize has scaled the action mask, and it is then rounded: "
    'give VecNormalize norm_obs_keys=["observation"]'
)


def history_columns(space: spaces.Space, frames: int = 1) -> list[int]:
    """Return the opponent's columns: the "history" block of the space's layout.

    :param frames: for `VecFrameStack`, the number of frames. Give the space from before stacking.
    """
    if (layout := layout_of(space)) is None:
        raise ValueError(
            "this observation space has no layout (a wrapper may have dropped it): name "
            "the opponent's columns, as in policy_kwargs={'opponent_features': [4, 5, 6]}. "
            "For stacked frames they are history_columns(unstacked_space, frames)"
        )
    return [frame * len(layout) + column for frame in range(frames) for column in layout["history"]]


def network_shape(
    space: spaces.Space,
    opponent_features: slice | Sequence[int] | None,
    *,
    actions: int,
    activation: type[nn.Module],
    dueling: bool,
    needs_history: bool,
    coordinates: Axes | None,
    **sizes: int,
) -> Shape:
    """Check a policy's options, and divide the columns between the situation and the opponent."""
    box = features_space(space)
    if not isinstance(box, spaces.Box):
        raise ValueError(f"the observation must be a Box; flatten {box} with a wrapper")
    for name, size in sizes.items():
        if not 1 <= size <= MAX_WIDTH:
            raise ValueError(f"{name} must be 1 to {MAX_WIDTH}, not {size}")
    count = math.prod(box.shape)
    given = history_columns(space) if opponent_features is None else opponent_features
    try:
        history = sorted(set(np.arange(count)[given].tolist()))
    except IndexError, TypeError:
        raise ValueError(f"opponent_features must be columns 0..{count - 1}: {given!r}") from None
    if len(history) == count or (needs_history and not history):
        raise ValueError(
            f"{len(history)} of the {count} features describe the opponent, and "
            "this network needs some of each kind: turn on the game's opponent features "
            "(history=True) or give opponent_features= in policy_kwargs"
        )
    return Shape(
        situation=sorted(set(range(count)) - set(history)),
        history=history,
        actions=actions,
        dueling=dueling,
        activation=activation,
        differences=Differences.of(space, coordinate_axes(space, coordinates)),
        **sizes,
    )


def observed_features(observation: PyTorchObs) -> Tensor:
    """Return a row of features for each observation, with or without `dict_observations`."""
    features = observation["observation"] if isinstance(observation, dict) else observation
    return features.float().flatten(1)


def observed_masks(observation: PyTorchObs, actions: int) -> Tensor | None:
    """Return the boolean masks in dict observations, which may be normalised or stacked."""
    if not isinstance(observation, dict):
        return None
    masks = observation["action_mask"]
    # Less a running mean, which is at least 0 and under 1, only an allowed entry is positive.
    allowed = masks[:, -actions:] > 0
    # VecFrameStack stores masks as integers, which loses that sign if they were normalised first.
    stacked_integers = masks.shape[1] > actions and not masks.is_floating_point()
    if stacked_integers and (masks.min() < 0 or masks.max() > 1 or not allowed.any(1).all()):
        raise ValueError(NORMALIZED_MASK)
    return allowed


def best_allowed(q_values: Tensor, masks: Tensor | None) -> Tensor:
    """Return the best action of each row among those that its boolean mask allows."""
    return (q_values if masks is None else q_values.where(masks, -math.inf)).max(-1).indices


class OpponentQNetwork(BasePolicy):
    """What SB3 knows as `q_net`: observations in, Q-values out."""

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        function: QFunction,
        label_count: int,
    ) -> None:
        super().__init__(observation_space, action_space)
        self.function = function
        self.label_head = Linear(function.modelling_width, label_count) if label_count else None

    def forward(self, observation: PyTorchObs) -> Tensor:
        return self.function(observed_features(observation))[0]

    def _predict(self, observation: PyTorchObs, deterministic: bool = True) -> Tensor:
        q_values = self(observation)
        return best_allowed(q_values, observed_masks(observation, q_values.shape[1]))


class OpponentPolicy(DQNPolicy):
    """The options that all the networks share.

    :param opponent_features: the columns that describe the opponent, as a slice or a list.
        By default, the "history" block of the space's layout.
    :param width: units in each hidden layer over the situation.
    :param opponent_width: units in the opponent layer (Fc2) or the gate's hidden layer (Moe).
    :param experts: how many experts a Moe network mixes.
    :param label_count: classes of the multitask head, or 0 for none.
    :param coordinates: the columns along each axis, whose squashed differences are further
        inputs. By default those of the space's layout; `[]` is none.
    """

    q_function: ClassVar[type[Fc2 | Moe | Plain]]
    dueling: ClassVar[bool] = False
    layout_optional: ClassVar[bool] = False
    q_net: OpponentQNetwork  # type: ignore[assignment]
    q_net_target: OpponentQNetwork  # type: ignore[assignment]

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Discrete,
        lr_schedule: Schedule,
        opponent_features: slice | Sequence[int] | None = None,
        width: int = 64,
        opponent_width: int = 32,
        experts: int = 3,
        label_count: int = 0,
        activation_fn: type[nn.Module] = nn.ReLU,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
        coordinates: Axes | None = None,
    ) -> None:
        if opponent_features is None and self.layout_optional and not layout_of(observation_space):
            opponent_features = []
        sizes = {"width": width, "opponent_width": opponent_width, "experts": experts}
        self.shape = network_shape(
            observation_space,
            opponent_features,
            actions=int(action_space.n),
            activation=activation_fn,
            dueling=self.dueling,
            needs_history=self.q_function is not Plain,
            coordinates=coordinates,
            **sizes,
        )
        history = self.shape.history
        self.feature_count = self.shape.features
        self.label_count = label_count
        self._arguments: dict[str, Any] = {
            "opponent_features": history,
            "label_count": label_count,
            **sizes,
        }
        self._arguments["coordinates"] = coordinates
        if optimizer_class is torch.optim.Adam and optimizer_kwargs is None:
            optimizer_kwargs = {"fused": True}
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            activation_fn=activation_fn,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )

    def _network_shape(self) -> Shape:
        return self.shape

    def make_q_net(self) -> OpponentQNetwork:  # type: ignore[override]
        function = self.q_function(self._network_shape())
        network = OpponentQNetwork(
            self.observation_space, self.action_space, function, self.label_count
        )
        return network.to(self.device)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        kept = ("observation_space", "action_space", "lr_schedule", "activation_fn", "optimizer_")
        inherited = super()._get_constructor_parameters().items()
        return {name: value for name, value in inherited if name.startswith(kept)} | self._arguments


class Fc2Policy(OpponentPolicy):
    """DRON-Fc2: the situation's and the opponent's layers, joined."""

    q_function = Fc2


class MoePolicy(OpponentPolicy):
    """DRON-Moe: experts mixed by a gate that sees the opponent."""

    q_function = Moe


class DualFc2Policy(Fc2Policy):
    """Fc2 with separate state value and advantages."""

    dueling = True


class DualMoePolicy(MoePolicy):
    """Moe whose experts each give a state value and advantages."""

    dueling = True


class PlainPolicy(OpponentPolicy):
    """Two hidden layers over the situation alone: the baseline with no opponent features."""

    q_function = Plain

    def _network_shape(self) -> Shape:
        return replace(self.shape, history=[])


class PlainFeaturesPolicy(PlainPolicy):
    """Two hidden layers over every feature, widened to have as many weights as Fc2."""

    layout_optional = True

    def _network_shape(self) -> Shape:
        if not self.shape.history:
            return self.shape
        weights = sum(parameter.numel() for parameter in Fc2(self.shape).parameters())
        # Solve width**2 + linear * width + actions = weights.
        linear = self.feature_count + self.shape.differences.size + 2 + self.shape.actions
        width = (math.sqrt(linear**2 + 4 * (weights - self.shape.actions)) - linear) / 2
        return replace(self.shape, width=round(width))


POLICIES: dict[str, type[BasePolicy]] = {
    policy.__name__: policy
    for policy in (
        Fc2Policy,
        MoePolicy,
        DualFc2Policy,
        DualMoePolicy,
        PlainPolicy,
        PlainFeaturesPolicy,
    )
}
