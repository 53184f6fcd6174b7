"""What the PPO and QMIX families share: one actor for a whole team, and the game's state."""

from collections.abc import Callable, Generator
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from agent_zoo.common.coordinates import coordinate_axes
from agent_zoo.common.exploration import random_allowed
from agent_zoo.common.novelty import NoveltyBonus
from agent_zoo.common.reader import Observations, Step
from agent_zoo.common.soap import Soap
from agent_zoo.common.tensor_team import TensorTeam
from agent_zoo.learners.base import Learner
from agent_zoo.learners.playing import sample
from agent_zoo.learners.resident import Resident
from agent_zoo.learners.settings import Novelty, Settings, setting
from agent_zoo.networks.differences import Differences
from agent_zoo.networks.policies import MAX_WIDTH
from agent_zoo.networks.standardizer import Standardizer
from agent_zoo.networks.team_policy import Memory, TeamPolicy

MAX_BYTES = 2**35
_STANDARDIZING_STEPS = 100  # Of each game.
_STANDARDIZING_GAMES = 1024  # At most, that are looked at.


class TeamSettings(Settings, Novelty):
    optimizer: Literal["soap", "adam"] = setting("soap", "SOAP, or plain Adam.")
    coordinates: list[list[int]] | None = setting(
        None,
        "the columns along each axis, whose squashed differences are further inputs. By default "
        "those of the layout; [] is none.",
    )
    state_coordinates: list[list[int]] | None = setting(
        None, "the same for the state; by default its layout's, unless there are no coordinates."
    )
    width: int = setting(64, "units in each hidden layer.", ge=1, le=MAX_WIDTH)
    chunk_length: int = setting(8, "the steps of a training sequence.", ge=1, le=10_000)
    standardize: bool = setting(False, "scale each feature by its mean and std in random play.")


class Decision(NamedTuple):
    """How the actors came to their latest actions."""

    memory: Memory  # Before them.
    inputs: Tensor
    scores: Tensor


class TeamLearner(Learner):
    """A learner whose policy is a `TeamPolicy`."""

    settings_class: ClassVar[type[Any]] = TeamSettings
    policies: ClassVar[tuple[str, ...]] = ("MlpPolicy", "GruPolicy")
    reads_states = plays_on_device = True
    _resident: Resident | None = None  # While it learns from a batch on a device.
    policy: TeamPolicy
    _novelty: NoveltyBonus

    def make_policy(self) -> TeamPolicy:
        self._settle_coordinates()
        policy = self._make_networks(recurrent=self.policy_name == "GruPolicy")
        standard = Standardizer if self.settings.standardize else nn.Identity
        policy.standard_features = standard(self.shape.features)
        policy.standard_states = standard(self.shape.states)
        self.memory_size = policy.memory_size
        return policy

    def _settle_coordinates(self) -> None:
        axes = coordinate_axes(self.observation_space, self.settings.coordinates)
        given = self.settings.state_coordinates
        games = self.env.unwrapped if self.env and axes else None
        state_axes = coordinate_axes(getattr(games, "state_space", self._state_space), given)
        self._change_settings(coordinates=axes, state_coordinates=state_axes)
        self._novelty = NoveltyBonus(self.observation_space, axes)
        self._novelty.weight(self.settings.novelty)
        self._differences = (
            Differences.of(self.observation_space, axes),
            Differences.of(self._state_space, state_axes),
        )

    @property
    def _state_space(self) -> spaces.Box:
        return spaces.Box(-np.inf, np.inf, (self.shape.states,))

    def _make_optimizer(self, weights: list[nn.Parameter]) -> torch.optim.Optimizer:
        if self.settings.optimizer == "adam":
            return super()._make_optimizer(weights)
        return Soap(weights, self.lr_schedule(1))

    def _make_networks(self, recurrent: bool) -> TeamPolicy:
        raise NotImplementedError

    @property
    def _has_memory(self) -> bool:
        return self.policy.remembers

    def weight_count(self) -> int:
        return sum(weights.numel() for weights in self.policy.actor.parameters())

    @property
    def timesteps_before_learning(self) -> int:
        fitting = _STANDARDIZING_STEPS * self._must_fit * self.n_envs // self._team_size
        return fitting + super().timesteps_before_learning

    def scores(self, features: Tensor, masks: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        inputs = self.policy.actor_inputs(self.policy.standard_features(features), memory)
        return self.policy.scores(inputs, masks, memory.hidden)

    def act(self, observations: Observations) -> Tensor:
        memory, masks = self._memory, observations.masks
        inputs = self.policy.actor_inputs(observations.features, memory)
        scores, hidden = self.policy.scores(inputs, masks, memory.hidden)
        self._decision = Decision(memory=memory, inputs=inputs, scores=scores)
        self._memory = Memory(hidden, self._explore(scores, masks))
        return self._memory.previous_actions

    def _explore(self, scores: Tensor, masks: Tensor) -> Tensor:
        return sample(self.probs(scores, masks), self._draws.random(len(scores), np.float32))

    @property
    def _draws(self) -> Any:
        return self._resident.draws if self._resident else self.rng

    def _collecting(self, *arguments: Any, **keywords: Any) -> Generator[None]:
        try:
            yield from super()._collecting(*arguments, **keywords)
        finally:
            self._resident = None

    def _make_reader(self, env: VecEnv) -> Any:
        if not isinstance(env, TensorTeam):
            return super()._make_reader(env)
        if env.device.type != self.device.type:
            raise ValueError(
                f"the games are on {env.device.type} and the learner is on {self.device.type}: "
                f'make or load it with device="{env.device.type}"'
            )
        self._resident = Resident(self, env)
        return self._resident.reader

    def _collect(self, callback: BaseCallback, games: int) -> bool:
        resident = self._resident
        return resident.collect(callback) if resident else super()._collect(callback, games)

    def _update(self) -> None:
        (self._resident.update if self._resident else self.train)()

    def _varying(self, name: str, value: Callable[[], float]) -> Any:
        return self._resident.varying(name, value) if self._resident else value()

    def _checked_loss(self, loss: Tensor) -> Any:
        return self._resident.note_loss(loss) if self._resident else super()._checked_loss(loss)

    def _log(self, name: str, figure: Tensor, is_diagnostic: bool = False) -> None:
        if self._resident:
            self._resident.note(name, figure, is_diagnostic)
        else:
            self._publish(name, figure.item(), is_diagnostic)

    def _publish(self, name: str, figure: float, is_diagnostic: bool) -> None:
        if is_diagnostic:
            self.diagnostics = {**self.diagnostics, name: figure}
        (self.logger.record if is_diagnostic else self.logger.record_mean)(name, figure)

    def _bootstrapped(self, rewards: Tensor, index: Tensor, values: Tensor, step: Step) -> Tensor:
        """Add the value beyond a time limit to the rewards of these rows or games."""
        if (cut := step.really_truncated) is not None:
            values = values.where(cut.repeat_interleave(len(values) // len(cut)), 0)
        return rewards.index_add(0, index, values, alpha=self.settings.gamma)

    def _as_inputs(self, observations: Observations) -> Observations:
        (features, masks, states), policy = self._tensors(*observations), self.policy
        return Observations(
            policy.standard_features(features), masks, policy.standard_states(states)
        )

    def _step_as_inputs(self, step: Step) -> Step:
        bonus = self._novelty_bonus(step, step.observations.features)
        self._bonus = bonus if isinstance(bonus, float) else self._tensors(bonus)[0].float()
        return super()._step_as_inputs(step)

    @property
    def _must_fit(self) -> bool:
        standard = self.policy.standard_features
        return isinstance(standard, Standardizer) and not standard.fitted

    def _before_first_step(self) -> None:
        """Take the inputs' statistics from random play."""
        if not self._must_fit:
            return
        played = []
        for _ in range(_STANDARDIZING_STEPS):
            features, masks, states = self._reader.observe(self._last_obs)
            some = features[: _STANDARDIZING_GAMES * self._team_size], states[:_STANDARDIZING_GAMES]
            played.append([each.clone() for each in self._tensors(*some)])
            self._last_obs = self._reader.play(random_allowed(masks, self._draws))[0]
            self._count(self.n_envs // self._team_size)
        features, states = map(torch.cat, zip(*played))
        parts = self.policy.standard_features, self.policy.standard_states
        for part, rows, reader in zip(parts, (features, states), self._differences):
            assert isinstance(part, Standardizer)
            part.fit(rows)
            reader.to(self.device).undo(part.shifts, part.scales)

    def _rows_of(self, games: Tensor) -> Tensor:
        members = torch.arange(self.shape.agents, device=self.device)
        return (games[:, None] * self.shape.agents + members).flatten()

    def _check_size(self, steps: int, floats_per_row: int, what: str) -> None:
        if 4 * steps * (self.shape.agents * floats_per_row + self.shape.states) > MAX_BYTES:
            raise ValueError(f"{what} of {steps:,} steps needs over {MAX_BYTES >> 30} GiB")
