"""DQN for opponent networks: DecoupleRlO (Liu et al. 2023), with DRON's multitask head."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from gymnasium import spaces
from pydantic import Field
from stable_baselines3 import DQN
from stable_baselines3.common.base_class import maybe_make_env
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, Schedule
from stable_baselines3.common.utils import should_collect_more_steps
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn
from torch.nn import functional

from agent_zoo.common.coordinates import coordinate_axes
from agent_zoo.common.encoding import encode_schedule
from agent_zoo.common.exploration import HeldExploration, epsilon_greedy, random_allowed
from agent_zoo.common.novelty import NoveltyBonus
from agent_zoo.common.optimizers import FlatParameters, finite_loss
from agent_zoo.common.reader import Observations, Step
from agent_zoo.common.replay import LockStepReplay, Transitions
from agent_zoo.common.schedules import Decay
from agent_zoo.common.tracing import Function, Traces, can_be_traced
from agent_zoo.common.wrappers import Unnormalized
from agent_zoo.learners.base import Learner, checked_device
from agent_zoo.learners.settings import Averaging, Exploration, Novelty
from agent_zoo.networks.policies import POLICIES, OpponentPolicy, best_allowed
from agent_zoo.networks.q_functions import Moe
from agent_zoo.networks.team_policy import Memory
from opponent_envs.toolkit import SharedVecEnv

_ROWS_PER_SAMPLE = 2048  # Consecutive minibatches are drawn together.
_EXPLORING_UPDATES = 22_000
_UNCLIPPED = 1e9


class DQNSettings(Exploration, Averaging, Novelty):
    buffer_size: int = Field(ge=1)
    learning_starts: int = Field(ge=0)
    batch_size: int = Field(ge=1, le=1_000_000)
    tau: float = Field(gt=0, le=1)
    gamma: float = Field(ge=0, le=1)
    gradient_steps: int = Field(ge=-1)
    n_steps: int = Field(ge=1, le=100_000)
    target_update_interval: int = Field(ge=1)
    double_q: bool
    per_game_returns: bool
    multitask: Literal["type", "action"] | None
    multitask_weight: float = Field(ge=0)
    exploration_hold: int = Field(ge=1)
    max_grad_norm: float | None = Field(gt=0)
    huber_delta: float | None = Field(gt=0)


class OpponentDQN(Learner, DQN):
    """SB3's DQN with masks and the arguments below. Its defaults suit some 256 games at once.

    Like SB3, it counts a timestep for each row of its env.

    :param learning_rate: a number, an SB3 schedule or a `Decay`; by default `default_rate`.
    :param n_steps: the length of a return.
    :param double_q: use the decoupled target: the online network picks the next action, and the
        target network values it (Liu's equation 8).
    :param multitask: also predict the opponent's "type" or next "action" from the opponent layer.
        The env must be made with `labels=True`.
    :param multitask_weight: the weight of that cross-entropy in the loss.
    :param exploration_fraction: epsilon falls over this share of the budget, as in SB3. By default
        it falls over the model's first 22,000 updates, however `learn` is called.
    :param exploration_steps: or over this many timesteps.
    :param exploration_hold: a random action is repeated for 1 to this many steps.
    :param per_game_returns: in a match, value each game by itself, as if it ended the episode.
    :param averaging: it plays with the mean of its weights over about this share of its latest
        updates. By default 0.1 under a `Decay`, and 0 under any other learning rate.
    :param novelty: the weight of a bonus, in training, for seldom visited cells of the policy's
        `coordinates`. By default 0.06, or 0 if there are no coordinates.
    :param huber_delta: the TD error is clipped at this. By default 1; but in a game of chance, such
        as poker, not at all, since a clipped error seeks the median reward and not the mean.
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        **POLICIES,
        "MlpPolicy": POLICIES["PlainFeaturesPolicy"],
    }
    family = "OpponentDQN"
    may_sample = False
    default_rate = Decay(1.5e-3, 20_000)
    saved_attributes = ("exploration_rate", "_n_calls")
    policy: OpponentPolicy
    replay_buffer: Any
    double_q: bool
    multitask: str | None
    multitask_weight: float
    exploration_hold: int
    per_game_returns: bool
    novelty: float | None
    huber_delta: float | None
    _novelty: NoveltyBonus
    _traces: Traces | None = None
    _averaging_rounds = 1000
    _team = (1, 0)  # Each row learns by itself.

    def __init__(
        self,
        policy: str | type[OpponentPolicy],
        env: GymEnv | str | None,
        learning_rate: float | Schedule | Decay | None = None,
        buffer_size: int = 60_000,
        learning_starts: int = 5_000,
        batch_size: int = 256,
        tau: float = 1.0,
        gamma: float = 0.98,
        train_freq: int | tuple[int, str] = 1,
        gradient_steps: int = 1,
        n_steps: int = 4,
        target_update_interval: int = 4_000,
        double_q: bool = False,
        multitask: Literal["type", "action"] | None = None,
        multitask_weight: float = 1.0,
        exploration_fraction: float | None = None,
        exploration_steps: int | None = None,
        exploration_initial_eps: float = 0.08,
        exploration_final_eps: float = 0.004,
        exploration_hold: int = 10,
        per_game_returns: bool = False,
        max_grad_norm: float | None = 10,
        stats_window_size: int = 100,
        tensorboard_log: str | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: torch.device | str = "cpu",
        averaging: float | None = None,
        novelty: float | None = None,
        huber_delta: float | None = None,
        _init_setup_model: bool = True,
    ) -> None:
        settings = DQNSettings.taken_from(dict(locals()))
        if isinstance(policy, str) and policy not in self.policy_aliases:
            raise ValueError(f"unknown policy {policy!r}; use {', '.join(self.policy_aliases)}")
        self.verbose = verbose
        DQN.__init__(
            self,
            self.policy_aliases[policy] if isinstance(policy, str) else policy,  # type: ignore[arg-type]
            None if env is None else self._vec_env(env),  # type: ignore[arg-type]
            self._checked_rate(learning_rate),
            train_freq=train_freq,
            stats_window_size=stats_window_size,
            tensorboard_log=tensorboard_log,
            policy_kwargs=dict(policy_kwargs or {}),
            verbose=verbose,
            seed=seed,
            device=checked_device(device),
            _init_setup_model=False,
        )
        vars(self).update(settings)
        if _init_setup_model:
            self._setup_model()

    @property
    def settings(self) -> Any:
        """As in SB3, each setting is an attribute of the model."""
        return self

    def _change_settings(self, **changes: Any) -> None:
        vars(self).update(changes)

    @classmethod
    def needs_labels(cls, arguments: Mapping[str, Any]) -> bool:
        return bool(arguments.get("multitask"))

    @property
    def told(self) -> tuple[str, ...]:
        return (f"{self.multitask}s",) if self.multitask else ()

    @classmethod
    def run_arguments(cls, rows: int, update_interval: int | None) -> dict[str, Any]:
        rate = Fraction(rows, update_interval or rows)
        if rate.denominator > 64 and rate.numerator > 1:
            raise ValueError(f"update_interval should divide {rows} or be a multiple of it")
        return {"train_freq": rate.denominator, "gradient_steps": rate.numerator}

    @property
    def timesteps_per_step(self) -> int:
        games = self.env and self.env.unwrapped
        return games.rows_per_game if isinstance(games, SharedVecEnv) else 1

    @property
    def timesteps_before_learning(self) -> int:
        return self.learning_starts + self.train_freq[0] * self.n_envs  # type: ignore[index]

    def _vec_env(self, env: Any) -> VecEnv:
        self._check_it_can_play(env)
        env = self._wrap_env(maybe_make_env(env, self.verbose), self.verbose)
        if isinstance(env.action_space, spaces.MultiDiscrete):
            raise ValueError("this env leads a team: use make_vec_env(..., per_agent=True)")
        return env

    def _arguments(self) -> dict[str, Any]:
        frequency, unit = self.train_freq  # type: ignore[misc]
        plain = (*DQNSettings.model_fields, "policy_kwargs", "seed")
        return {
            "policy": self.policy_class,
            "learning_rate": encode_schedule(self.learning_rate),
            "train_freq": frequency if unit.value == "step" else [frequency, unit.value],  # type: ignore[union-attr]
            "stats_window_size": self._stats_window_size,
            **{name: getattr(self, name) for name in plain},
        }

    def _build(self) -> None:
        if not issubclass(self.policy_class, OpponentPolicy):
            raise ValueError(f"OpponentDQN trains {', '.join(POLICIES)} and their subclasses")
        if self.multitask and "label_count" not in self.policy_kwargs:
            self.policy_kwargs["label_count"] = _count_labels(self.env, self.multitask)
        if isinstance(self.train_freq, list):
            self.train_freq = tuple(self.train_freq)
        self._convert_train_freq()
        self.policy = self.policy_class(
            self.observation_space,
            self.action_space,  # type: ignore[arg-type]
            self.lr_schedule,
            **self.policy_kwargs,
        )
        self.policy.to(self.device).eval()
        self._create_aliases()
        axes = coordinate_axes(self.observation_space, self.policy_kwargs.get("coordinates"))
        self._novelty = NoveltyBonus(self.observation_space, axes)
        self._novelty.weight(self.novelty)
        self._flat = FlatParameters(self.q_net)
        kind, options = self.policy.optimizer_class, self.policy.optimizer_kwargs
        weights = self._flat.weights_for(kind)
        self.policy.optimizer = kind(weights, **{"lr": self.lr_schedule(1), **options})
        self._target_flat = FlatParameters(self.q_net_target)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._flat.tie()
        self._target_flat.tie()

    def weight_count(self) -> int:
        return self._flat.vector.numel()

    @property
    def _trained_network(self) -> nn.Module:
        return self.q_net

    def scores(self, features: Tensor, masks: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        return self.policy.q_net.function(features)[0].where(masks, -torch.inf), memory.hidden

    def probs(self, scores: Tensor, masks: Tensor) -> Tensor:
        return epsilon_greedy(scores.max(1).indices, masks, self.exploration_rate)

    def gate_weights(self, observation: Any) -> np.ndarray | None:
        """Return a Moe network's weight on each expert, for each observation; otherwise None."""
        if not isinstance(network := self.policy.q_net.function, Moe):
            return None
        [features] = self._tensors(self._network_inputs(self._read_features(observation)[0]))
        with torch.no_grad(), self._playing_weights():
            return network.gating(features)[0].cpu().numpy()

    def _as_inputs(self, observations: Observations) -> Observations:
        return observations  # The replay buffer is NumPy's.

    def _step_as_inputs(self, step: Step) -> Step:
        return step

    def _make_replay_buffer(self) -> LockStepReplay:
        sizes = self.policy.feature_count, self.policy.shape.actions
        return LockStepReplay(self.buffer_size, self.n_envs, *sizes)

    def start(self, continued: bool) -> None:
        assert self.env is not None
        self._unnormalized = Unnormalized(self.env)
        if not (continued and self.replay_buffer):
            features, masks, _ = self._observations
            self._explore = HeldExploration(self.n_envs, self.exploration_hold)
            self.replay_buffer = self.replay_buffer or self._make_replay_buffer()
            self.replay_buffer.start(self._unnormalized.latest(features), masks)
        self._flat.tie()
        self._target_flat.tie()
        self._update_exploration()
        self._traces = (self._traces or Traces()) if self._can_be_traced() else None

    def _can_be_traced(self) -> bool:
        methods = (
            getattr(self, each) for each in ("targets", "_label_loss", "_loss_and_gradients")
        )
        ours = all(getattr(method, "__module__", None) == __name__ for method in methods)
        return ours and can_be_traced(self.policy)

    def _run(self, key: Hashable, function: Function, *arrays: np.ndarray) -> Sequence[Tensor]:
        if self._traces:
            return self._traces.run(key, function, *arrays)
        return function(*self._tensors(*arrays))

    def _update_exploration(self) -> None:
        self._note_progress()
        self.exploration_rate = self._epsilon(self, _EXPLORING_UPDATES)

    def _round_is_over(self, steps: int, episodes: int) -> bool:
        return not should_collect_more_steps(self.train_freq, steps, episodes)  # type: ignore[arg-type]

    def _best_actions(self, features: Tensor, masks: Tensor) -> list[Tensor]:
        with torch.no_grad():
            return [best_allowed(self.policy.q_net.function(features)[0], masks)]

    def act(self, observations: Observations) -> np.ndarray:
        features, masks, _ = observations
        if self.lifetime_timesteps < self.learning_starts:
            return random_allowed(masks, self.rng)
        [greedy] = self._run(("act", len(masks)), self._best_actions, features, masks)
        return self._explore(greedy.cpu().numpy(), masks, self.exploration_rate, self.rng)

    def store(self, observations: Observations, actions: np.ndarray, step: Step) -> None:
        raw, after = self._unnormalized, step.observations
        features = raw.latest(after.features)
        bonus = self._novelty_bonus(step, features)
        self.replay_buffer.add(
            actions=actions,
            labels=self._labels(step),
            rewards=raw.rewards(step.rewards) + bonus,
            dones=step.restarts if self.per_game_returns else step.dones,
            next_features=features,
            next_masks=after.masks,
        )
        if step.last is not None:
            last = raw.features(step.last.features)
            self.replay_buffer.truncate(step.truncated, last, step.last.masks)
        self._explore.stop(step.dones)

    def _labels(self, step: Step) -> np.ndarray | int:
        if not self.multitask:
            return -1
        labels = step.labels(f"opponent_{self.multitask}")
        if labels.ndim > 1:
            raise ValueError('the opponent is a team with many actions: use multitask="type"')
        if labels.max() >= self.policy.label_count:
            raise ValueError(
                f"the opponent's {self.multitask} is {labels.max()}, beyond the multitask head: "
                "make room with policy_kwargs={'label_count': N}"
            )
        return labels

    def _count(self, timesteps: int) -> None:
        super()._count(timesteps)
        self._on_step()

    def _on_step(self) -> None:
        self._n_calls += 1
        if self._n_calls % max(self.target_update_interval // self.n_envs, 1) == 0:
            self._target_flat.vector.data.lerp_(self._flat.vector.data, self.tau)
            for statistics, target in zip(self.q_net.buffers(), self.q_net_target.buffers()):
                target.copy_(statistics)
        self._update_exploration()
        self.logger.record("rollout/exploration_rate", self.exploration_rate)

    @property
    def _updates_due(self) -> int:
        count = self.gradient_steps if self.gradient_steps >= 0 else self._round_timesteps
        return count * (self.lifetime_timesteps > self.learning_starts)

    def _update(self) -> None:
        if self._updates_due:
            self.train(gradient_steps=self._updates_due, batch_size=self.batch_size)

    def targets(self, batch: Transitions[Tensor]) -> Tensor:
        """Return Liu's equation 8 with `double_q`, and equation 7 without."""
        with torch.no_grad():
            values = choices = self.policy.q_net_target.function(batch.next_features)[0]
            if self.double_q:
                choices = self.policy.q_net.function(batch.next_features)[0]
            chosen = best_allowed(choices, batch.next_masks).unsqueeze(-1)
            return batch.returns.addcmul(batch.discounts, values.gather(-1, chosen).squeeze(-1))

    @property
    def _max_error(self) -> float:
        game = self.training_game
        return self.huber_delta or (_UNCLIPPED if game and game.needs_sampling else 1.0)

    def _loss_and_gradients(self, *columns: Tensor) -> list[Tensor]:
        batch, network = Transitions(*columns), self.policy.q_net
        q_values, opponent_layer = network.function(batch.features)
        played = q_values.gather(-1, batch.actions.unsqueeze(-1)).squeeze(-1)
        loss = functional.huber_loss(played, self.targets(batch), "none", self._max_error).mean(-1)
        if network.label_head is not None:
            loss = loss + self._label_loss(network.label_head(opponent_layer), batch.labels)
        return [loss, *self._flat.gradients(loss.sum(), self.max_grad_norm)]

    def _label_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        # Over all rows, because the mean over those with a known label may be of none.
        losses = functional.cross_entropy(
            logits.movedim(-1, 1), labels, ignore_index=-1, reduction="none"
        )
        return losses.mean(-1) * self.multitask_weight

    @property
    def _can_sample(self) -> bool:
        """After a load the buffer is empty, and refills under the trained policy."""
        replay = self.replay_buffer
        return bool(replay) and replay.stored >= min(self.learning_starts, replay.room)

    def train(self, gradient_steps: int, batch_size: int = 256) -> None:  # type: ignore[override]
        if self._can_sample:
            loss = self._optimize(self._samples(gradient_steps, batch_size), batch_size)
            self._note_updates(gradient_steps, loss)

    def _samples(self, count: int, size: int) -> Iterator[Transitions[np.ndarray]]:
        """Yield `count` minibatches' rows, several minibatches at a time."""
        together = max(_ROWS_PER_SAMPLE // size, 1)
        for done in range(0, count, together):
            rows = min(together, count - done) * size
            sample = self.replay_buffer.sample(rows, self.n_steps, self.gamma, self.rng)
            yield self._unnormalized.normalized(sample)

    def _optimize(self, samples: Iterable[Sequence[np.ndarray]], size: int) -> Any:
        """Take a step for each minibatch, and return the mean loss, or each stacked network's."""
        optimizer, losses = self.policy.optimizer, []
        key = (size, self.double_q, self.multitask_weight, self.max_grad_norm, self._max_error)
        seeds = (slice(None),) * (self._flat.vector.ndim - 1)
        for sample in samples:
            for first in range(0, sample[1].shape[-1], size):
                batch = [column[*seeds, first : first + size] for column in sample]
                loss, *gradients = self._run(key, self._loss_and_gradients, *batch)
                losses.append(finite_loss(loss, self.num_timesteps))
                for weights, gradient in zip(optimizer.param_groups[0]["params"], gradients):
                    weights.grad = gradient
                optimizer.step()
        return np.mean(losses, 0)

    def _note_updates(self, count: int, loss: float) -> None:
        self._n_updates += count
        self.logger.record("train/loss", float(loss))


def _count_labels(env: VecEnv | None, kind: str) -> int:
    attribute = "opponent_types" if kind == "type" else "opponent_action_count"
    if env is None or not env.has_attr(attribute):
        raise ValueError(
            f"say how many opponent {kind}s there are: policy_kwargs={{'label_count': N}}"
        )
    known = env.get_attr(attribute, 0)[0]
    return len(known) if kind == "type" else known
