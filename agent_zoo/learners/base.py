"""The contract of a learner, and the one loop that acts, logs and calls back."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from typing import Any, ClassVar, Self

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ProgressBarCallback
from stable_baselines3.common.type_aliases import MaybeCallback, Schedule
from stable_baselines3.common.utils import safe_mean, update_learning_rate
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from agent_zoo.common.encoding import encode_schedule
from agent_zoo.common.gym_team import team_env
from agent_zoo.common.optimizers import finite_loss, modal_layers
from agent_zoo.common.reader import EnvReader, Observations, Step
from agent_zoo.common.schedules import Decay
from agent_zoo.common.tensor_team import TensorTeam
from agent_zoo.common.training_game import TrainingGame
from agent_zoo.learners.playing import sample
from agent_zoo.learners.scheduled import Scheduled
from agent_zoo.learners.settings import Settings, checked_rate, publish_settings
from agent_zoo.networks.team_policy import Memory, TeamShape
from opponent_envs.toolkit import Preprocessing, TensorBatch, features_space, with_stacked_layout


class _ProgressBar(ProgressBarCallback):
    def _on_step(self) -> bool:
        self.pbar.update(self.locals["games"])
        return True


class Learner(Scheduled):
    """The base of every learner: SB3's interface, with masks, teams, memory and safe saving.

    A subclass writes `make_policy`, `scores`, `store` and `train`. The loop plays `n_steps` steps
    of every game, hands each to `store`, and then calls `train`. `num_timesteps` counts steps of
    a game, however many agents play in it.
    """

    settings_class: ClassVar[type[Any]] = Settings
    family: ClassVar[str] = "PPO"  # Whose presets give its runs their budget and settings.
    policies: ClassVar[tuple[str, ...]] = ("MlpPolicy",)
    default_rate: ClassVar[Decay] = Decay(3e-3, 2000)
    plays_on_device: ClassVar[bool] = False  # Whether it takes `make_batch(..., device=)`.
    reads_states: ClassVar[bool] = False  # Whether `Observations` hold each game's state.
    diagnostics: Mapping[str, float] = {}  # The latest figures that a run's result should keep.
    # Of a step's (observations, masks, actions): more reward for each row, in training alone.
    reward_bonus: Callable[[Any, Any, np.ndarray], np.ndarray] | None = None
    policy: Any
    _memory: Memory
    _last_obs: Any
    _averaging_rounds: ClassVar[int] = 50  # The most that the average looks back over.

    def __init_subclass__(cls) -> None:
        if "settings_class" in vars(cls) and "__init__" not in vars(cls):
            publish_settings(cls)

    def __init__(
        self,
        policy: str,
        env: Any,
        learning_rate: float | Schedule | Decay | None = None,
        *,
        stats_window_size: int = 100,
        tensorboard_log: str | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: torch.device | str | None = None,
        _team: tuple[int, int] | None = None,
        _init_setup_model: bool = True,
        **settings: Any,
    ) -> None:
        """Make the learner. The arguments that are not listed here are SB3's.

        :param policy: one of the class's `policies`, such as "MlpPolicy".
        :param env: `make_vec_env(..., per_agent=True)`, a Gymnasium env, a PettingZoo parallel
            env, a `PettingZooTeam`, or for a team learner `make_batch(..., device=)`.
        :param device: by default that of the games.
        :param learning_rate: a number, an SB3 schedule or a `Decay`; by default `default_rate`.
        """
        if policy not in self.policies:
            raise ValueError(f"unknown policy {policy!r}; use {' or '.join(self.policies)}")
        for name in settings.keys() - self.settings_class.model_fields.keys():
            known = ", ".join(["learning_rate", *self.settings_class.model_fields])
            raise ValueError(f"{type(self).__name__} has no setting {name!r}; it has {known}")
        self.settings, self.policy_name = self.settings_class.checked(settings), policy
        if env is None and not _team:
            raise ValueError("a new learner needs an env")
        self._team: Any = _team and tuple(_team)
        BaseAlgorithm.__init__(
            self,
            nn.Module,  # type: ignore[arg-type]
            None if env is None else self._vec_env(env),
            self._checked_rate(learning_rate),
            stats_window_size=stats_window_size,
            tensorboard_log=tensorboard_log,
            verbose=verbose,
            device=checked_device(device or _device_of(env)),
            support_multi_env=True,
            seed=seed,
        )
        if _init_setup_model:
            self._setup_model()

    # What a subclass writes.

    def make_policy(self) -> nn.Module:
        """Return one module with all of its networks, for `self.shape`."""
        raise NotImplementedError

    def store(self, observations: Observations, actions: Any, step: Step) -> None:
        """Keep one step of every game: what the agents saw, what they played and what followed."""
        raise NotImplementedError

    def train(self) -> None:
        """Update the policy from what has been stored."""
        raise NotImplementedError

    # What it may override.

    @classmethod
    def needs_labels(cls, arguments: Mapping[str, Any]) -> bool:
        """Tell whether, with these arguments, its env must be made with `labels=True`."""
        return False

    @classmethod
    def run_arguments(cls, rows: int, update_interval: int | None) -> dict[str, Any]:
        """Return the arguments that follow from a run's number of rows and `update_interval`."""
        if update_interval:
            raise ValueError(f"{cls.__name__} has no update_interval: set n_steps instead")
        return {}

    def start(self, continued: bool) -> None:
        """Prepare for `learn`. Unless it is `continued`, the games have just been reset."""

    def act(self, observations: Observations) -> Any:
        """Return the actions to train on."""
        scores, hidden = self.scores(observations.features, observations.masks, self._memory)
        actions = sample(self.probs(scores, observations.masks), self._uniforms(len(scores)))
        self._memory = Memory(hidden, actions)
        return actions

    def weight_count(self) -> int:
        """Return the size of the networks that pick actions."""
        return sum(weights.numel() for weights in self.policy.parameters())

    @property
    def told(self) -> tuple[str, ...]:
        """What training showed it beyond its own observations: labels' names, or "state"."""
        return ("state",) * self.reads_states

    @property
    def timesteps_per_step(self) -> int:
        """How much `num_timesteps` grows with one step of one game."""
        return 1

    @property
    def timesteps_before_learning(self) -> int:
        """How many timesteps pass before its first update."""
        return self.settings.n_steps * self.n_envs // self._team_size

    # What it may call.

    def optimizer_step(self, loss: Tensor, weights: Iterable[Tensor] | None = None) -> Any:
        """Step down the loss's gradient, clipped, and return the loss.

        That is a number, or with a batch on a device a tensor.

        :param weights: those that the loss trains. By default all, which counts as an update.
        """
        value, optimizer = self._checked_loss(loss), self.policy.optimizer
        everything = optimizer.param_groups[0]["params"]
        loss.backward(inputs=everything if weights is None else list(weights))
        nn.utils.clip_grad_norm_(everything, self.settings.max_grad_norm)
        optimizer.step()
        optimizer.zero_grad()
        self._n_updates += weights is None
        return value

    def _checked_loss(self, loss: Tensor) -> Any:
        return finite_loss(loss, self.num_timesteps)

    # Setting up.

    @property
    def _team_size(self) -> int:
        return self._team[0]

    def _check_it_can_play(self, env: Any) -> None:
        if isinstance(env, TensorBatch) and not self.plays_on_device:
            raise ValueError(
                f"{type(self).__name__} keeps its games on the CPU: give it make_vec_env(...)"
            )

    def _vec_env(self, env: Any) -> VecEnv:
        self._check_it_can_play(env)
        env = team_env(env)
        team = env.unwrapped.rows_per_game, env.unwrapped.state_size
        if self._team and team != self._team:
            raise ValueError(f"trained on (agents, state features) {self._team}, not {team}")
        self._team = team
        return env

    def _checked_rate(self, rate: Any) -> Any:
        return self.default_rate if rate is None else checked_rate(rate)

    def _arguments(self) -> dict[str, Any]:
        return {
            "policy": self.policy_name,
            "learning_rate": encode_schedule(self.learning_rate),
            "stats_window_size": self._stats_window_size,
            "seed": self.seed,
            "_team": self._team,
            **dict(self.settings),
        }

    def _setup_model(self) -> None:
        if self.env is not None:
            if Preprocessing.of(self.env).frames > 1:
                single = self.env.unwrapped.observation_space
                self.observation_space = with_stacked_layout(self.observation_space, single)
            self._note_game_space(self.env)
            self.training_game = TrainingGame.of(self.env)
        self._setup_lr_schedule()
        self.set_random_seed(self.seed)
        self.rng = np.random.default_rng(self.seed)
        self._build()
        self._setup_average()

    def _build(self) -> None:
        box, actions = features_space(self.observation_space), spaces.flatdim(self.action_space)
        agents, states = self._team
        self.shape = TeamShape(
            agents=agents, states=states, features=spaces.flatdim(box), actions=actions
        )
        self.policy = self.make_policy().to(self.device).eval()
        trained = [weights for weights in self.policy.parameters() if weights.requires_grad]
        self.policy.optimizer = self._make_optimizer(trained)

    def _make_optimizer(self, weights: list[nn.Parameter]) -> torch.optim.Optimizer:
        return torch.optim.Adam(weights, self.lr_schedule(1), eps=1e-5, fused=True)

    # The loop.

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int | None = 1000,
        tb_log_name: str | None = None,
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """Train as SB3 does, writing the log after every `log_interval` episodes.

        Under the default rates, one call and many give much the same agent.
        """
        options = log_interval, tb_log_name, reset_num_timesteps, progress_bar
        with closing(self._collecting(total_timesteps, callback, *options)) as rounds:
            for _ in rounds:
                with self._updating():
                    self._update()
        return self

    def _collecting(
        self,
        total_timesteps: int,
        callback: MaybeCallback,
        log_interval: int | None = 1000,
        tb_log_name: str | None = None,
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Generator[None]:
        """Do all of `learn` but the updates: pause wherever one is due."""
        if (env := self.env) is None:
            raise ValueError("this model has no env: pass env= to load, or call set_env")
        continued = not reset_num_timesteps and self._last_obs is not None
        self._retire_stored_schedules(reset_num_timesteps)
        self._before_reset(callback)
        total_timesteps, callback = BaseAlgorithm._setup_learn(
            self, total_timesteps, callback, reset_num_timesteps, tb_log_name or type(self).__name__
        )
        if progress_bar:
            callback = self._init_callback(CallbackList([callback, _ProgressBar()]))
        games, asked = env.num_envs // self._team_size, total_timesteps > self.num_timesteps
        self._start_reading(env, continued)
        with self._average.holding(training=True) if self._average else nullcontext():
            self._note_progress()
            self.start(continued)
            callback.on_training_start(locals(), globals())
            logged = self._episode_num
            while asked and self._collect(callback, games):
                yield
                if log_interval and self._episode_num >= logged + log_interval:
                    logged = self._episode_num
                    self.dump_logs()
                asked = self.num_timesteps < total_timesteps
        self.training_game = TrainingGame.of(env)
        if log_interval:
            self.dump_logs()
        callback.on_training_end()
        self.training_game = TrainingGame.of(env)  # A curriculum puts the whole mixture back.

    def _before_reset(self, callback: Any) -> None:
        """Let a callback fill a seat, since an opponent may have to move during the reset."""
        if isinstance(callback, list | CallbackList):
            for each in callback if isinstance(callback, list) else callback.callbacks:
                self._before_reset(each)
        elif getattr(callback, "seats_opponents", False):
            callback.init_callback(self)

    def _start_reading(self, env: VecEnv, continued: bool) -> None:
        # Once it has freed a block this large, glibc stops giving each update's memory back.
        np.empty(31 << 20, np.uint8)
        self._reader = self._make_reader(env)
        self.training_game = TrainingGame.of(env)
        self._sees_the_game_as_it_is, self._next_check = True, 0
        self._modal_layers = modal_layers(self._trained_network)
        if not continued:
            self._memory = self.blank_memory(env.num_envs)
            self._before_first_step()
        self._observations = self._as_inputs(self._reader.observe(self._last_obs))

    def _make_reader(self, env: VecEnv) -> Any:
        by_game = getattr(self.settings, "per_game_returns", False)
        return EnvReader(env, self._team_size, self.reads_states, by_game)

    @property
    def _trained_network(self) -> nn.Module:
        return self.policy

    def _note_needs(self, observations: Observations) -> None:
        """Notice what the agent will need in order to play as it trains."""
        if not (self.needs_masks or observations.masks.all()):
            # In our games a barred action is harmless, so a mask that leaves no choice is no loss.
            allowed, count = observations.masks.sum(1), observations.masks.shape[1]
            matters = allowed > 1
            if self.training_game is None:
                # In another env only that of a member who has left, and sees zeros, is no loss.
                matters |= observations.features.any(1)
            self.needs_masks = bool((matters & (allowed < count)).any())
        if (steps := self.num_timesteps - self._num_timesteps_at_start) >= self._next_check:
            self._sees_the_game_as_it_is &= self._reader.sees_the_game_as_it_is(observations)
            self._next_check = 2 * steps

    def _before_first_step(self) -> None:
        pass

    def _round_is_over(self, steps: int, episodes: int) -> bool:
        return steps >= self.settings.n_steps

    def _collect(self, callback: BaseCallback, games: int) -> bool:
        """Play one round's steps. Return False if the callback stops the training."""
        env, size, steps, episodes = self.env, self._team_size, 0, 0
        assert env is not None
        self._note_progress()
        callback.on_rollout_start()
        while not self._round_is_over(steps, episodes):
            with torch.no_grad():
                observations = self._observations
                chosen = self.act(observations)
                actions = chosen.cpu().numpy() if isinstance(chosen, Tensor) else chosen
                new_obs, rewards, dones, infos = self._reader.play(actions)
                read = self._reader.step(new_obs, rewards, dones, infos)
                if self.reward_bonus:
                    masks = np.asarray(torch.as_tensor(observations.masks).cpu())
                    bonus = self.reward_bonus(self._last_obs, masks, actions)
                    read = read._replace(rewards=read.rewards + bonus)
                step = self._step_as_inputs(read)
                self.store(observations, chosen, step)
            self._last_obs, self._observations = new_obs, step.observations
            self._note_needs(read.observations)
            if len(ended := read.dones.nonzero()[0] * size):
                self._update_info_buffer([infos[row] for row in ended], dones[ended])
                if self._has_memory:
                    self._memory = self._memory.wiped(self._per_row(step.dones))
            steps, episodes = steps + 1, episodes + len(ended)
            self._episode_num += len(ended)
            self._count(games)
            callback.update_locals(locals())
            if not callback.on_step():
                return False
        self._round_timesteps = steps * games
        callback.on_rollout_end()
        return True

    def _count(self, timesteps: int) -> None:
        self.num_timesteps += timesteps
        self.lifetime_timesteps += timesteps

    @contextmanager
    def _updating(self) -> Iterator[None]:
        rate = self.lr_schedule(self._current_progress_remaining)
        update_learning_rate(self.policy.optimizer, rate)
        self.logger.record("train/learning_rate", rate)
        for layer in self._modal_layers:
            layer.training = True
        try:
            yield
        finally:
            for layer in self._modal_layers:
                layer.training = False
        self._rounds += 1
        if self._average:
            horizon = min(self._averaging * self._rounds, self._averaging_rounds)
            self._average.update(1 / (1 + horizon))
        if not self._way_is_set:
            self._deterministic = None

    def _update(self) -> None:
        self.train()

    def _tensors(self, *arrays: Any) -> list[Any]:
        return [a if a is None else torch.as_tensor(a, device=self.device) for a in arrays]

    def _as_inputs(self, observations: Observations) -> Observations:
        return Observations(*self._tensors(*observations))

    def _step_as_inputs(self, step: Step) -> Step:
        rewards, dones, restarts, truncated = self._tensors(*step[:4])
        return Step(
            rewards=rewards.float(),
            dones=dones,
            restarts=restarts,
            truncated=truncated,
            last=step.last and self._as_inputs(step.last),
            observations=self._as_inputs(step.observations),
            infos=step.infos,
            really_truncated=step.really_truncated,
        )

    def _per_row(self, per_game: Tensor) -> Tensor:
        return per_game.repeat_interleave(self._team_size, -1)

    def dump_logs(self) -> None:
        seconds = max((time.time_ns() - self.start_time) / 1e9, 1e-9)
        if self.ep_info_buffer:
            for name, key in (("rew", "r"), ("len", "l")):
                mean = safe_mean([episode[key] for episode in self.ep_info_buffer])
                self.logger.record(f"rollout/ep_{name}_mean", mean)
        if self.ep_success_buffer:
            self.logger.record("rollout/success_rate", safe_mean(self.ep_success_buffer))
        steps = self.num_timesteps - self._num_timesteps_at_start
        self.logger.record("time/episodes", self._episode_num, exclude="tensorboard")
        self.logger.record("time/fps", int(steps / seconds))
        self.logger.record("time/time_elapsed", int(seconds), exclude="tensorboard")
        self.logger.record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.dump(self.num_timesteps)


def _device_of(env: Any) -> torch.device | str:
    return env.device if isinstance(env, TensorBatch | TensorTeam) else "cpu"


def checked_device(device: torch.device | str) -> torch.device | str:
    """SB3 would fall back to the CPU without a word."""
    if str(device).startswith("cuda") and not torch.cuda.is_available():
        raise ValueError(f"cannot use the device {str(device)!r}: torch finds no CUDA GPU")
    try:
        return device if device == "auto" else torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(
            f"cannot use the device {device!r}: {str(error).splitlines()[0]}"
        ) from None
