"""One learner for QMIX and QPLEX: they differ in the mixer."""

from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import model_validator
from torch import Tensor, nn

from agent_zoo.common.chunks import (
    ChunkReplay,
    Chunks,
    RolloutBuffer,
    has_choice,
    lambda_returns,
    pick,
    whole_sequences,
)
from agent_zoo.common.exploration import epsilon_greedy, random_allowed
from agent_zoo.common.reader import Observations, Step
from agent_zoo.common.schedules import Decay
from agent_zoo.learners.settings import Exploration, setting
from agent_zoo.learners.team import TeamLearner, TeamSettings
from agent_zoo.networks.mixed_values import MixedValues
from agent_zoo.networks.mixers import DuplexMixer, Mixer, MonotonicMixer
from agent_zoo.networks.team_policy import TeamPolicy

_EXPLORING_UPDATES = 800
_REPLAY_ONLY = {
    "gradient_steps",
    "batch_size",
    "buffer_size",
    "learning_starts",
    "target_update_interval",
}


class QSettings(TeamSettings, Exploration):
    replay: bool = setting(
        False,
        "learn from a replay buffer through target networks, as published, and not from each "
        "rollout (PQN). Giving any setting of the buffer turns it on.",
    )
    n_steps: int = setting(
        32, "steps of each game between updates; with replay, 2.", ge=1, le=1_000_000
    )
    td_lambda: float = setting(0.85, "the target is Q(lambda); with replay, 0.6.", ge=0, le=1)
    exploration_initial_eps: float = setting(0.5, "epsilon at first; with replay, 1.", ge=0, le=1)
    n_epochs: int = setting(1, "without replay: passes over each rollout.", ge=1, le=1000)
    n_minibatches: int = setting(8, "without replay: updates in each pass.", ge=1, le=100_000)
    gradient_steps: int = setting(1, "with replay: updates each time.", ge=1, le=100_000)
    batch_size: int = setting(64, "with replay: the chunks in an update.", ge=1, le=1_000_000)
    buffer_size: int = setting(100_000, "the steps that the replay buffer holds.", ge=1)
    learning_starts: int = setting(2_000, "the steps that it holds before any update.", ge=0)
    target_update_interval: int = setting(
        10_000, "with replay: steps between copies to the target.", ge=1
    )

    @model_validator(mode="before")
    @classmethod
    def _defaults_by_replay(cls, given: dict[str, Any]) -> dict[str, Any]:
        if not given.get("replay", bool(_REPLAY_ONLY & given.keys())):
            return given
        return {
            "replay": True,
            "n_steps": 2,
            "td_lambda": 0.6,
            "exploration_initial_eps": 1,
        } | given


class QMIX(TeamLearner):
    """Q-learning of the team's mean reward, through a mixer that is monotonic in each agent."""

    mixer_class: ClassVar[type[Mixer]] = MonotonicMixer
    settings_class = QSettings
    family = "Q"
    may_sample = False
    default_rate = Decay(3e-3, 8000)
    _averaging_rounds = 1000
    settings: QSettings
    policy: MixedValues
    saved_attributes = ("exploration_rate",)

    def _make_networks(self, recurrent: bool) -> TeamPolicy:
        self.exploration_rate = self.settings.exploration_initial_eps
        return MixedValues(
            self.shape,
            self.settings.width,
            recurrent,
            self.mixer_class,
            self._differences[0],
            self.settings.replay,
        )

    @property
    def timesteps_before_learning(self) -> int:
        settings, games = self.settings, self.n_envs // self._team_size
        if not settings.replay:
            return super().timesteps_before_learning
        filling = min(settings.learning_starts, settings.buffer_size)
        return super().timesteps_before_learning + max(filling, settings.chunk_length * games)

    def _explore(self, scores: Tensor, masks: Tensor) -> Tensor:
        self._best, choices = scores.max(1)
        if self._resident:
            epsilon = self._varying("epsilon", lambda: self.exploration_rate)
            explores = self._draws.random(len(masks)) < epsilon
            return random_allowed(masks, self._draws).where(explores, choices)
        actions = choices.cpu().numpy()
        rows = np.flatnonzero(self.rng.random(len(actions)) < self.exploration_rate)
        actions[rows] = random_allowed(masks.cpu().numpy()[rows], self.rng)
        return torch.as_tensor(actions, device=self.device)

    def probs(self, scores: Tensor, masks: Tensor) -> Tensor:
        return epsilon_greedy(scores.max(1).indices, masks, self.exploration_rate)

    def _make_replay_buffer(self) -> ChunkReplay:
        if not self.settings.replay:
            raise ValueError(f"this {type(self).__name__} has no replay buffer: give replay=True")
        settings, shape, games = self.settings, self.shape, self.n_envs // self._team_size
        steps = max(settings.buffer_size // games, settings.chunk_length + 1)
        self._check_size(steps * games, shape.features + self.memory_size, "a buffer")
        hidden = self.blank_memory(self.n_envs).hidden
        blank = Observations(
            features=hidden.new_zeros(self.n_envs, shape.features),
            masks=hidden.new_zeros(self.n_envs, shape.actions, dtype=torch.bool),
            states=hidden.new_zeros(games, shape.states),
        )
        return ChunkReplay(steps, self._chunk(blank, hidden))

    def start(self, continued: bool) -> None:
        self.policy.every_row = bool(self._resident)
        if not self.settings.replay:
            steps = self.settings.n_steps
            floats = self.shape.features + self.memory_size
            self._check_size(steps * self.n_envs // self._team_size, floats, "a rollout")
            self._rollout: RolloutBuffer[Chunks] = RolloutBuffer(steps)
            self._bests: list[Tensor] = []
        elif self.replay_buffer is None:
            if not self._n_updates:  # Standardizing may have changed how the actor reads.
                self.policy.copy_to_targets()
            self.replay_buffer = self._make_replay_buffer()
        elif not continued:
            self.replay_buffer.interrupt()
        self._update_exploration()

    def _update_exploration(self) -> None:
        self._note_progress()
        self.exploration_rate = self._epsilon(self.settings, _EXPLORING_UPDATES)
        self.logger.record("rollout/exploration_rate", self.exploration_rate)

    def store(self, observations: Observations, actions: Tensor, step: Step) -> None:
        rewards = (step.rewards + self._bonus).view(-1, self.shape.agents).mean(1)
        if step.last is not None:
            # The value beyond a time limit joins the reward, so its last observation is not kept.
            beyond = self._value(step.last, self._memory.hidden[self._rows_of(step.truncated)])
            rewards = self._bootstrapped(rewards, step.truncated, beyond, step)
        actions = actions.view(-1, self.shape.agents)
        chunk = self._chunk(observations, self._decision.memory.hidden)
        chunk = chunk._replace(actions=actions, rewards=rewards, dones=step.dones)
        if self.settings.replay:
            self.replay_buffer.add(chunk)
        else:
            self._rollout.add(chunk)
            self._bests.append(self._best)

    def _value(self, observations: Observations, hidden: Tensor) -> Tensor:
        return self._evaluate(self._chunk(observations, hidden))[1]

    def _evaluate(self, step: Chunks) -> list[Tensor]:
        """Return `MixedValues.evaluate` of a single step."""
        return [each[0] for each in self.policy.evaluate(Chunks(*(part[None] for part in step)))]

    def _chunk(self, observations: Observations, hidden: Tensor) -> Chunks:
        """Arrange one step by game, with nothing played yet."""
        teams = (len(observations.states), self.shape.agents)
        features, masks, hidden = (part.unflatten(0, teams) for part in (*observations[:2], hidden))
        actions, rewards = hidden.new_zeros(teams, dtype=torch.int64), hidden.new_zeros(teams[0])
        never = rewards.bool()
        return Chunks(
            features=features,
            masks=masks,
            hidden=hidden,
            actions=actions,
            states=observations.states,
            rewards=rewards,
            dones=never,
            interrupted=never,
        )

    def team_values(
        self, features: np.ndarray, states: np.ndarray, actions: np.ndarray
    ) -> np.ndarray:
        """Return the team's value of (game, agent) actions, with no masks and a blank memory."""
        rows = torch.tensor(features, dtype=torch.float32, device=self.device).flatten(0, 1)
        masks = rows.new_ones(len(rows), self.shape.actions, dtype=torch.bool)
        standard_states = self.policy.standard_states(rows.new_tensor(states))
        observations = Observations(self.policy.standard_features(rows), masks, standard_states)
        chunk = self._chunk(observations, self.policy.actor.blank_memory(len(rows)))
        chunk = chunk._replace(actions=chunk.actions.new_tensor(actions))
        with torch.no_grad(), self._playing_weights():
            return self._evaluate(chunk)[0].cpu().numpy()

    def train(self) -> None:
        if self.settings.replay:
            self._train_on_replay(self.replay_buffer)
        else:
            self._train_on_rollout(self._rollout.take())

    def _update(self) -> None:
        super()._update()
        self._update_exploration()

    def _step_down(self, loss: Tensor) -> None:
        self.optimizer_step(loss)
        self._log("train/loss", loss)

    def _train_on_rollout(self, rollout: Chunks) -> None:
        """PQN (Gallici et al., 2025): the targets come from the values that the agents acted on."""
        policy, settings = self.policy, self.settings
        best, self._bests = torch.stack(self._bests).view_as(rollout.actions), []
        with torch.no_grad():
            greedy = policy.greedy(rollout.states, best * has_choice(rollout.masks))
            greedy = torch.cat([greedy, self._value(self._observations, self._memory.hidden)[None]])
        returns = lambda_returns(rollout, greedy, settings.gamma, settings.td_lambda)
        policy.note_returns(returns)
        targets = policy.scaled(returns)
        length = settings.chunk_length if policy.remembers else 1
        passes = settings.n_epochs, settings.n_minibatches
        for index in whole_sequences(rollout.dones, length, *passes, self._draws):
            values = policy.played(rollout.picked(index))
            self._step_down(nn.functional.mse_loss(values, pick(targets, index)))

    def _train_on_replay(self, replay: ChunkReplay) -> None:
        policy, settings = self.policy, self.settings
        # After a load the buffer is empty, and refills under the trained policy.
        wanted = min(settings.learning_starts // replay.games, replay.steps)
        if replay.added <= max(wanted, settings.chunk_length):
            return
        for _ in range(settings.gradient_steps):
            chunks = replay.sample(settings.batch_size, settings.chunk_length + 1, self.rng)
            values, greedy = policy.evaluate(chunks)
            targets = lambda_returns(chunks, greedy, settings.gamma, settings.td_lambda)
            loss = nn.functional.mse_loss(
                values[:-1].where(~chunks.interrupted[:-1], targets), targets
            )
            self._step_down(loss)
        since_copy = self.lifetime_timesteps % settings.target_update_interval
        if since_copy < settings.n_steps * replay.games:
            policy.copy_to_targets()


class QPLEX(QMIX):
    """QMIX with the duplex dueling mixer, which can also represent non-monotonic payoffs."""

    mixer_class = DuplexMixer
