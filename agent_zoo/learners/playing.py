"""How a learner plays: it carries its preprocessing, its needs and its one way of choosing."""

import math
from collections.abc import Hashable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from torch import Tensor

from agent_zoo.common.averaging import AveragedWeights
from agent_zoo.common.tracing import Function, is_all_ours
from agent_zoo.common.training_game import TrainingGame
from agent_zoo.evaluation.scores import plays_better_greedily
from agent_zoo.learners.seat_traces import SeatTraces
from agent_zoo.learners.stacked_seat import StackedSeat, structure_of
from agent_zoo.learners.tensor_seat import TensorSeat
from agent_zoo.networks.policies import observed_masks
from agent_zoo.networks.softmax import row_softmax
from agent_zoo.networks.team_policy import NO_ACTION, Memory
from opponent_envs.toolkit import CURRENT_TURN, Normalize, Preprocessing, Unstated, features_space

State = tuple[np.ndarray, ...]
_VALIDATION_GAMES = 500
_TRACED_ROWS = 64
_NO_PREPROCESSING, _AS_THEY_ARE = Preprocessing(), nullcontext()
_CALLS_WITHOUT_STATE = 8  # On ever new observations: by then it is plainly playing a game.
_TELLING_COLUMNS = 8  # Normalising would take one of so many bounded features out of its range.
_NO_MASKS = (
    "this agent trained with masks, and was given none: pass predict(..., action_masks=), or make "
    "the env with dict_observations=True. agent_zoo.evaluate and agent_zoo.EvaluationCallback "
    "pass them; SB3's evaluate_policy and EvalCallback do not"
)
_NO_MEMORY = (
    "this agent has a memory, and was not given it back: pass the state that predict returns to "
    "its next call, with episode_start true where an episode begins. agent_zoo.evaluate and "
    "agent_zoo.EvaluationCallback do; sb3-contrib's maskable evaluators do not"
)


class Player(BaseAlgorithm):
    """The half of a learner that plays. A subclass gives `scores`, and `probs` if not a softmax."""

    may_sample: ClassVar[bool] = True  # False for a learner that samples only to explore.
    _scores_in_torch: ClassVar[bool] = True
    rng: np.random.Generator
    training_game: TrainingGame | None = None
    game_space: spaces.Space | None = None  # Its observations before any preprocessing.
    memory_size = 0
    _preprocessing: Preprocessing | None = None  # For when it has no env. None is unknown.
    _takes_raw = False
    _sees_the_game_as_it_is = True
    _deterministic: bool | None = None
    _way_is_set = False
    _average: AveragedWeights | None = None
    _seat_traces: SeatTraces | None = None
    _rounds = 0  # Of collecting and updating.
    _stateless_calls, _last_features = 0, None

    def scores(self, features: Tensor, masks: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """Return each action's logit or value, -inf where it is masked, and the new memory."""
        raise NotImplementedError

    def probs(self, scores: Tensor, masks: Tensor) -> Tensor:
        """Return the probability with which it samples each action."""
        return row_softmax(scores)

    def blank_memory(self, rows: int) -> Memory:
        hidden = torch.zeros(rows, self.memory_size, device=self.device)
        return Memory(hidden, torch.full((rows,), NO_ACTION, device=self.device))

    @property
    def needs_masks(self) -> bool:
        """Whether masks narrowed its choices in training, so that `predict` must be given them."""
        return getattr(self.policy, "needs_masks", False)

    @needs_masks.setter
    def needs_masks(self, needed: bool) -> None:
        self.policy.needs_masks = needed  # type: ignore[assignment]

    @property
    def _has_memory(self) -> bool:
        return self.memory_size > 0

    @property
    def remembers(self) -> bool:
        """Whether `predict` needs its state back."""
        return self._has_memory or self.preprocessing.frames > 1

    @property
    def preprocessing(self) -> Preprocessing:
        """What `VecNormalize` and `VecFrameStack` do to its observations."""
        if self.env is not None:
            return Preprocessing.of(self.env)
        return self._preprocessing or _NO_PREPROCESSING

    @property
    def deterministic(self) -> bool:
        """Whether it plays greedily, in any seat and any score. Assign to it to decide yourself.

        Q-learners do. Any other learner plays whichever way is better on validation games, or
        samples if the game `needs_sampling`.
        """
        if self._deterministic is None:
            self.choose_way_of_playing()
        return bool(self._deterministic)

    @deterministic.setter
    def deterministic(self, greedy: bool) -> None:
        self._deterministic, self._way_is_set = bool(greedy), True

    def choose_way_of_playing(self, games: int = _VALIDATION_GAMES) -> None:
        """Choose `deterministic` on so many validation games each way, unless it was assigned."""
        if self._way_is_set:
            return
        game = self.training_game
        if self.may_sample and self._rounds and game and self._sees_the_game_as_it_is:
            self._deterministic = plays_better_greedily(self, game, games)
        else:
            self._deterministic = not self.may_sample

    def play_as_trained(self) -> None:
        """Stop exploring, and take observations for the game's own unless they plainly are not."""
        self._takes_raw = self.env is None
        if hasattr(self, "exploration_rate"):
            self.exploration_rate = 0.0

    def check_playable(self) -> None:
        """Raise if it cannot play from a game's own observations."""
        if not self._sees_the_game_as_it_is:
            raise ValueError(
                "this agent trained on observations that a wrapper had changed, and it carries "
                "only VecNormalize and VecFrameStack: give an object whose predict makes the "
                "same change, and then calls the agent's"
            )

    def _playing_weights(self) -> AbstractContextManager[None]:
        average = self._average
        return average.holding(training=False) if average and average.training else _AS_THEY_ARE

    def predict(
        self,
        observation: np.ndarray | dict[str, np.ndarray],
        state: State | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool | None = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, State | None]:
        """Act for one agent or a row of each, never choosing an action that the mask bars.

        :param observation: the game's own, or as the training env's wrappers would show it.
        :param state: what the last call returned: the agents' memory.
        :param episode_start: true for the rows whose memory is to be wiped.
        :param deterministic: play greedily, or sample. None is the agent's own way.
        :param action_masks: needed in a game that has masks, unless the observation holds them.
        """
        if deterministic is None or isinstance(deterministic, Unstated):
            deterministic = self.deterministic
        features, masks, shape = self._read(observation, action_masks)
        starts = None
        if episode_start is not None and len(flags := np.asarray(episode_start, bool).ravel()):
            starts = flags if len(flags) == len(masks) else flags.repeat(len(masks) // len(flags))
        memory, frames = self._recalled(features, state, starts)
        if self._is_raw(features):
            features, frames = self.preprocessing(features, frames, starts)
        with self._playing_weights():
            if deterministic:
                chosen, *hidden = self._decided(self._greedy, features, masks, *memory)
            else:
                uniforms = self._uniforms(len(masks))
                chosen, *hidden = self._decided(self._sampled, features, masks, uniforms, *memory)
        actions = chosen.reshape(shape)
        kept = (*hidden, chosen.copy()) if hidden else ()
        return actions, (*kept, *frames) or None

    predict.takes_any_rows = True  # type: ignore[attr-defined]

    @property
    def _is_plain(self) -> bool:
        """Whether `_greedy` and `_sampled` are all that `predict` does, with fixed weights."""
        ours = type(self).__module__.startswith("agent_zoo.") and "predict" not in vars(self)
        in_torch = self._scores_in_torch and not self.preprocessing.steps
        # One that can still train swaps its weights in Python, which a stacked copy would miss.
        return ours and in_torch and is_all_ours(self.policy) and not self.env

    def tensor_policy(
        self, device: torch.device, rows: int, deterministic: Any
    ) -> TensorSeat | None:
        """Return what plays so many rows of games on a device, if it can without leaving there."""
        can = self._is_plain and self.device.type == device.type
        return TensorSeat(self, rows, bool(deterministic)) if can else None

    @property
    def stack_key(self) -> Hashable:
        """What it has in common with the agents that `stacked` may join it to, or None."""
        if self._has_memory or self.device.type != "cpu" or not self._is_plain:
            return None
        return type(self), getattr(self, "exploration_rate", 0), structure_of(self.policy)

    stacked = StackedSeat

    def _scored(self, features: Tensor, masks: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        """Return the scores, and the new memory if it has one. `memory` ends with the starts."""
        before = Memory(*memory[:2]).wiped(memory[2]) if memory else self.blank_memory(len(masks))
        return self.scores(features, masks, before)[: 1 + self._has_memory]

    @torch.no_grad()
    def _greedy(self, features: Tensor, masks: Tensor, *memory: Tensor) -> list[Tensor]:
        scores, *hidden = self._scored(features, masks, *memory)
        return [scores.max(1).indices, *hidden]

    @torch.no_grad()
    def _sampled(
        self, features: Tensor, masks: Tensor, uniforms: Tensor, *memory: Tensor
    ) -> list[Tensor]:
        scores, *hidden = self._scored(features, masks, *memory)
        return [sample(self.probs(scores, masks), uniforms), *hidden]

    def _decided(self, decide: Function, *arrays: np.ndarray) -> list[np.ndarray]:
        """Call `decide`, or in a seat for a few games, replay its trace."""
        if len(arrays[0]) <= _TRACED_ROWS and CURRENT_TURN.get():
            self._seat_traces = self._seat_traces or SeatTraces()
            key = decide.__name__, len(arrays), len(arrays[0]), getattr(self, "exploration_rate", 0)
            if trace := self._seat_traces.find(key, self, decide, arrays):
                trace(arrays)
                return [each.copy() for each in trace.arrays]
        return self._called(decide, arrays)

    def _called(self, decide: Function, arrays: tuple[np.ndarray, ...]) -> list[np.ndarray]:
        tensors = (torch.as_tensor(each, device=self.device) for each in arrays)
        return [each.cpu().numpy() for each in decide(*tensors)]

    def action_probabilities(self, observation: Any, action_masks: Any = None) -> np.ndarray:
        """Return how it plays each row, with a blank memory: one-hot if it plays greedily."""
        greedy, (features, masks, _) = self.deterministic, self._read(observation, action_masks)
        arrays = self._network_inputs(features), masks
        rows, allowed = (torch.as_tensor(array, device=self.device) for array in arrays)
        with torch.no_grad(), self._playing_weights():
            scores = self.scores(rows, allowed, self.blank_memory(len(rows)))[0]
        if greedy:
            return np.eye(masks.shape[1], dtype=np.float32)[scores.max(1).indices.cpu().numpy()]
        return self.probs(scores, allowed).cpu().numpy()

    def _read_features(self, observation: Any) -> tuple[np.ndarray, tuple[int, ...]]:
        """Return the features as rows, and the shape that their actions take."""
        if isinstance(observation, tuple):
            raise ValueError("predict takes an observation, not reset()'s (observation, info)")
        if isinstance(observation, dict):
            if "observation" not in observation:
                raise ValueError(
                    "predict takes one agent's observation or rows, not a dict of them"
                )
            observation = observation["observation"]
        features = np.array(observation, np.float32)
        given, own = features.shape, _feature_shape(self.observation_space)
        for space in (self.observation_space, self.game_space):
            if space is not None and (shape := _feature_shape(space)) in (given, given[1:]):
                return features.reshape(-1, math.prod(shape)), given[: len(given) - len(shape)]
        if len(own) == 1 and given[-1:] == (self._team_size * own[0],):  # A team, end to end.
            return features.reshape(-1, own[0]), (*given[:-1], self._team_size)
        raise ValueError(f"this agent reads observations of shape {own}, not {given}")

    @property
    def _team_size(self) -> int:
        return 1

    def _read(self, observation: Any, masks: Any) -> tuple[np.ndarray, np.ndarray, tuple[int, ...]]:
        features, shape = self._read_features(observation)
        wanted = (len(features), int(self.action_space.n))  # type: ignore[attr-defined]
        if masks is None and isinstance(observation, dict) and "action_mask" in observation:
            held = torch.tensor(np.reshape(observation["action_mask"], (wanted[0], -1)))
            masks = np.asarray(observed_masks({"action_mask": held}, wanted[1]))
        if masks is None and self.needs_masks:
            raise ValueError(_NO_MASKS)
        masks = np.ones(wanted, bool) if masks is None else np.array(masks, bool)
        if masks.size != wanted[0] * wanted[1]:
            raise ValueError(f"action_masks must have the shape {wanted}, not {masks.shape}")
        return features, masks.reshape(wanted), shape

    def _is_raw(self, features: np.ndarray) -> bool:
        """Tell whether these are the game's own features, with the preprocessing still to do."""
        if self.game_space is None or not (preprocessing := self.preprocessing).steps:
            return False
        box = features_space(self.game_space)
        if preprocessing.frames > 1:
            return features.shape[1] == spaces.flatdim(box)
        if (turn := CURRENT_TURN.get()) and np.array_equal(features, turn.observations):
            return True
        assert isinstance(box, spaces.Box)
        low, high = box.low.ravel(), box.high.ravel()
        if (features < low).any() or (features > high).any():
            return False
        step = next(step for step in preprocessing.steps if isinstance(step, Normalize))
        return self._takes_raw or int(np.sum((low >= 0) & (step.var > 1e-6))) >= _TELLING_COLUMNS

    def _network_inputs(self, features: np.ndarray) -> np.ndarray:
        """Return the features as the network reads them, with no earlier frames."""
        return self.preprocessing(features)[0] if self._is_raw(features) else features

    def _recalled(
        self, features: np.ndarray, state: State | None, starts: np.ndarray | None
    ) -> tuple[State, State]:
        """Return a state's memory with the starts, and its earlier frames, or raise if withheld."""
        stacks = self.preprocessing.frames > 1 and self._is_raw(features)
        if not (self._has_memory or stacks):
            return (), ()
        if state is None:
            self._check_it_is_a_start(features, starts)
            return (), ()
        self._stateless_calls, rows, count = 0, len(features), 2 * self._has_memory
        shapes = [(rows, self.memory_size), (rows,)][:count]
        if [np.shape(part) for part in state[:count]] != shapes or len(state[-1]) != rows:
            raise ValueError(f"state must be what predict returned for these {rows} rows")
        wiped = np.zeros(rows, bool) if starts is None else starts
        return (*state[:count], wiped) if count else (), tuple(state[count:])

    def _check_it_is_a_start(self, features: np.ndarray, starts: np.ndarray | None) -> None:
        if starts is not None and starts.all():
            return
        # Loops may begin with episode_start false or left out, so one call proves nothing.
        self._stateless_calls += not np.array_equal(features, self._last_features)  # type: ignore[arg-type]
        self._last_features = features
        told_it_goes_on = starts is not None and self._stateless_calls > 1
        if told_it_goes_on or self._stateless_calls >= _CALLS_WITHOUT_STATE:
            self._stateless_calls, self._last_features = 0, None
            raise ValueError(_NO_MEMORY)

    def _uniforms(self, rows: int) -> np.ndarray:
        """Return draws in [0, 1): in a seat, those of the games' own streams."""
        if (turn := CURRENT_TURN.get()) is None:
            return self.rng.random(rows, np.float32)
        # For a wrapper that regroups the rows, the seat has seeded torch.
        return turn.uniforms if len(turn.uniforms) == rows else torch.rand(rows).numpy()


def _feature_shape(space: spaces.Space) -> tuple[int, ...]:
    return space.shape or features_space(space).shape or ()


def sample(probs: Tensor, uniforms: np.ndarray | Tensor) -> Tensor:
    """Draw an action from each row of probabilities."""
    cumulative = probs.T.cumsum(0)
    # A draw in (0, total] never lands on a masked action, whose share of the sum is empty.
    draws = torch.as_tensor(1 - uniforms, dtype=probs.dtype, device=probs.device)
    return (cumulative < draws * cumulative[-1]).sum(0)
