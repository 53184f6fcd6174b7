"""Turns any object with SB3's `predict` into actions: the one way that agents play, in any seat.

An agent may state what it needs, as every `agent_zoo` learner does:

- `deterministic`: whether it plays greedily. Without it, it samples.
- `game_space`: the game's observations, if it does its own preprocessing.
- `training_game`: where it trained, with `game` (its class's name) and `options`.
- `features_read`: the names of the only features that it reads. It plays wherever it finds them.
- `check_playable()`: raises if it cannot play from a game's own observations.
"""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from opponent_envs.core.game import Game
from opponent_envs.core.layout import LayoutBox, features_space, layout_of, misfit
from opponent_envs.core.preprocessing import Frames, Preprocessing, Stack
from opponent_envs.core.signatures import signature_of
from opponent_envs.core.turn import Turn

# The turn for which a seat is calling `predict`. An agent draws from it, however it is wrapped.
CURRENT_TURN: ContextVar[Turn | None] = ContextVar("turn", default=None)
_OFFERED = ("state", "episode_start", "deterministic", "action_masks")
_SB3 = ("stable_baselines3", "sb3_contrib")


class Unstated(int):
    """A default for `deterministic`, which nobody chose.

    It reads as the bool. An agent behind a wrapper tells it from a choice, and plays its own way.
    """

    def __repr__(self) -> str:
        return repr(bool(self))


@dataclass(frozen=True, eq=False)
class Playing:
    """A model, with the way that it is to play in one seat."""

    model: Any
    deterministic: bool | Unstated


class ModelPolicy:
    """Seats an object with SB3's `predict`, trained either per player or as a whole team."""

    def __init__(self, player: Any, game: Game, side: int, space: LayoutBox) -> None:
        asked = player if isinstance(player, Playing) else Playing(player, Unstated(False))
        self.model = model = asked.model
        if hasattr(model, "check_playable"):
            model.check_playable()
        self._fit(space, game.team_size(side))
        expected = team_action_space(self._players_per_row, game.action_count(side))
        if getattr(model, "action_space", expected) != expected:
            raise ValueError(f"the agent plays {model.action_space}, this seat takes {expected}")
        if self._columns is None:
            _note_transfer(model, game.as_faced_by(side))

        self._from_sb3 = (getattr(model.predict, "__module__", None) or "").startswith(_SB3)
        self.deterministic = asked.deterministic
        if isinstance(self.deterministic, Unstated):
            if isinstance(stated := getattr(model, "deterministic", None), bool | np.bool_):
                self.deterministic = bool(stated)
            elif self._from_sb3:
                self.deterministic = bool(self.deterministic)
        parameters = signature_of(model.predict).parameters
        open_ended = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        self._taken = [name for name in _OFFERED if open_ended or name in parameters]
        self._masks_on_trial = open_ended and "action_masks" not in parameters
        # Whether any rows may be shown, each with its own row of the state. Another object may
        # keep a memory to itself, so it is shown a row for every game.
        self._any_rows = getattr(model.predict, "takes_any_rows", False)
        self._called = False
        self.state: Any = None
        self._frames: dict[str, Frames] = {}

    def _fit(self, space: LayoutBox, team_size: int) -> None:
        """Work out how the model reads this seat's observations, or raise."""
        own = getattr(self.model, "game_space", None)
        trained_on = getattr(self.model, "observation_space", space) if own is None else own
        self._wants_dict = isinstance(trained_on, spaces.Dict)
        self._env, self._stack = None, Preprocessing()
        if own is None:
            env = self.model.get_env() if hasattr(self.model, "get_env") else None
            if env is not None and Preprocessing.of(env).steps:
                self._env, trained_on = env, env.unwrapped.observation_space
            elif _last_saw_normalized(self.model):
                raise ValueError(
                    "this model trained under VecNormalize, and has lost its statistics: "
                    "load it with env=VecNormalize.load(...)"
                )
        self._columns = _columns_within(self.model, trained_on, space) if team_size == 1 else None
        if self._columns:
            self._players_per_row = 1
            return
        for players in (1, team_size):
            self._players_per_row, offered = players, space.for_team(players)
            if not misfit(trained_on, offered):
                return
            if own is None and (frames := _frames_in(trained_on, offered)):
                self._stack = Preprocessing((Stack(frames),))
                return
        problem = misfit(trained_on, space)
        raise ValueError(f"the agent was trained on other observations than these: {problem}")

    @property
    def reads_rows_as_they_are(self) -> bool:
        """Whether the model is shown each player's own observation, with nothing done to it."""
        changed = self._columns or self._env or self._stack.steps
        return self._players_per_row == 1 and not changed

    def __call__(self, turn: Turn, rows: np.ndarray) -> Any:
        starts = turn.match_start if self._called else np.ones_like(rows)
        self._called = True
        if self._any_rows and not self._frames:
            return self._play_only(turn, rows, starts)
        actions, self.state = self._predict(turn, self.state, starts)
        self._any_rows |= self._from_sb3 and self.state is None
        return actions[rows] if actions.shape == rows.shape else actions

    def _play_only(self, turn: Turn, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
        if (shown := turn.select(rows)) is turn:
            actions, self.state = self._predict(turn, self.state, starts)
            return actions
        kept = self.state and tuple(part[rows] for part in self.state)
        actions, state = self._predict(shown, kept, starts[rows])
        if state is not None:
            blank = (np.zeros((len(rows), *part.shape[1:]), part.dtype) for part in state)
            self.state = self.state or tuple(blank)
            for whole, part in zip(self.state, state):
                whole[rows] = part
        return actions

    def _predict(self, turn: Turn, state: Any, starts: np.ndarray) -> tuple[np.ndarray, Any]:
        count, starts = len(turn.masks) // self._players_per_row, starts[:: self._players_per_row]
        features, masks = turn.observations.reshape(count, -1), turn.masks.reshape(count, -1)
        if self._columns:
            features = features[:, self._columns]
        observation: Any = self._preprocessed("observation", features, starts)
        if self._wants_dict:
            shown = self._preprocessed("action_mask", masks, starts)
            observation = {"observation": observation, "action_mask": shown}
        offered = dict(zip(_OFFERED, (state, starts, self.deterministic, masks.astype(bool))))
        token = CURRENT_TURN.set(turn)
        try:
            if getattr(self.model.predict, "takes_any_rows", False):
                result = self._call(observation, offered)
            else:
                with _seeded(turn, self.model):
                    result = self._call(observation, offered)
        finally:
            CURRENT_TURN.reset(token)
        if not (isinstance(result, tuple) and len(result) == 2):
            raise ValueError("an agent's predict must return (actions, state), as SB3's does")
        return np.asarray(result[0]).reshape(-1), result[1]

    def _preprocessed(self, key: str, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Return one part of the observation as the model's own env would show it."""
        steps = self._stack if self._env is None else Preprocessing.of(self._env, key)
        rows, frames = steps(rows, self._frames.get(key, ()), starts)
        if frames:
            self._frames[key] = frames
        return rows

    def _call(self, observation: Any, offered: dict[str, Any]) -> Any:
        try:
            return self.model.predict(observation, **{name: offered[name] for name in self._taken})
        except TypeError as error:
            # `**kwargs` may lead to a predict that knows no masks.
            if not (self._masks_on_trial and "'action_masks'" in str(error)):
                raise
        self._masks_on_trial = False
        self._taken.remove("action_masks")
        return self._call(observation, offered)


def _last_saw_normalized(model: Any) -> bool:
    """Tell from the last observations that SB3 keeps, and saves, if VecNormalize made them."""
    if getattr(model, "_last_original_obs", None) is None or (last := model._last_obs) is None:
        return False
    box = features_space(model.observation_space)
    features = last.get("observation") if isinstance(last, dict) else last
    if not isinstance(box, spaces.Box) or features is None:
        return False
    return bool(features.min() < box.low.min() or features.max() > box.high.max())


def _columns_within(model: Any, trained_on: spaces.Space, offered: LayoutBox) -> list[int] | None:
    """Return the column for each of a model's own, if it can play under this other layout."""
    own, read = layout_of(trained_on), getattr(model, "features_read", ())
    if not (own and read and own != offered.layout and {*read} <= {*offered.layout.names}):
        return None
    return [offered.layout.index(name) if name in read else 0 for name in own.names]


def _frames_in(trained_on: spaces.Space, offered: LayoutBox) -> int | None:
    """Return how many frames `VecFrameStack` took to make one space of the other, if it did."""
    box = features_space(trained_on)
    if type(box) is not spaces.Box or len(box.shape) != 1:
        return None
    frames = box.shape[0] // offered.shape[0]
    bounds = ((box.low, offered.low), (box.high, offered.high))
    return frames if all(np.array_equal(a, b.repeat(frames)) for a, b in bounds) else None


def _note_transfer(model: Any, game: Game) -> None:
    trained = getattr(model, "training_game", None)
    if trained is None or trained.game != type(game).__name__:
        return
    here = game.model_dump(mode="json", exclude=set(game.evaluation_options))
    changes = [
        f"{name}={trained.options[name]!r} (here {value!r})"
        for name, value in here.items()
        if trained.options.get(name, value) != value and "reward" not in name
    ]
    if changes:
        warnings.warn(f"this agent trained with {', '.join(changes)}", stacklevel=1)


@contextmanager
def _seeded(turn: Turn, model: Any) -> Iterator[None]:
    """Let a model that samples from the global generators draw from the game's stream instead."""
    seed = int(turn.uniforms.sum() % 1 * 2**32)
    generator = getattr(sys.modules.get("torch"), "default_generator", None)
    if generator is not None:
        torch_state = generator.get_state()
        generator.manual_seed(seed)
    # Only SB3's DQN is known to use NumPy's, whose state is slow to copy.
    if explores := getattr(model, "exploration_rate", 0):
        numpy_state = np.random.get_state()  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        model.action_space.seed(seed)
    try:
        yield
    finally:
        if generator is not None:
            generator.set_state(torch_state)
        if explores:
            np.random.set_state(numpy_state)  # noqa: NPY002


def team_action_space(team_size: int, action_count: int) -> spaces.Space:
    if team_size == 1:
        return spaces.Discrete(action_count)
    return spaces.MultiDiscrete([action_count] * team_size)
