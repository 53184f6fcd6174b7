"""What every adapter shares: reading the options, spaces, infos and rendering."""

import operator
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from gymnasium import logger, spaces

from opponent_envs.adapters.callers import in_supersuit_copy
from opponent_envs.core.batch import Batch
from opponent_envs.core.layout import LayoutBox
from opponent_envs.core.models import team_action_space
from opponent_envs.core.options import RENDER_MODES, Episode
from opponent_envs.core.record import LEFT, RIGHT
from opponent_envs.core.screen import Window, frame
from opponent_envs.core.setup import Setup, option_names

SETTABLE = ("opponent", "max_cycles")
ONLY_SETTABLE = (
    "only max_cycles and the opponent (see set_opponent) can be set, each to one value for all "
    "games: make a new env for anything else"
)


class Endings(NamedTuple):
    """How the games ended that have since moved on, for a learner to bootstrap from."""

    games: np.ndarray  # Their numbers in the batch.
    observations: np.ndarray
    masks: np.ndarray  # Boolean.
    states: np.ndarray


class Adapter:
    """An env over a batch of one game."""

    metadata: dict[str, Any] = {"render_modes": list(RENDER_MODES)}  # noqa: RUF012
    render_mode: str | None
    # Whether this API can leave the right side to the caller.
    _two_sided = False

    def _open(self, game: str, size: int, options: dict[str, Any], left: Any = None) -> None:
        options = dict(options)
        self.env_id: str | None = options.pop("env_id", None)
        setup = Setup.read(game, options)
        self.game, presentation = setup.game, setup.presentation
        duel = self.game.team_size(LEFT) == self.game.team_size(RIGHT) == 1
        default = None if self._two_sided and duel else self.game.default_opponent
        opponent = options.get("opponent", default)
        if opponent is None and not self._two_sided:
            raise ValueError(
                "opponent=None opens both sides, which only make_batch and PettingZoo can do; "
                f"give an opponent such as {self.game.default_opponent!r}"
            )
        self.batch = self._make_batch(replace(setup, opponent=opponent), size, left)
        self.render_mode = presentation.render_mode
        self.metadata = {**self.metadata, "render_fps": self.game.render_fps}
        self._dict_observations = presentation.dict_observations
        self.labels = presentation.labels
        self._window = Window()

    def _make_batch(self, setup: Setup, size: int, left: Any) -> Batch:
        return setup.batch(size, left)

    def set_opponent(self, opponent: Any) -> None:
        """Play against `opponent`, anything that `opponent=` takes, from each game's next episode.

        Running episodes keep their opponent. A name keeps its number in `opponent_types`.
        """
        self.batch.set_opponent(opponent)
        if spec := getattr(self, "spec", None):  # So that `gym.make(env.spec)` makes this env.
            spec.kwargs = {**spec.kwargs, "opponent": opponent}

    @property
    def opponent(self) -> Any:
        """The opponent as it was last given. Assigning to it is `set_opponent`."""
        return self.batch.seats[RIGHT].given

    @opponent.setter
    def opponent(self, opponent: Any) -> None:
        self.set_opponent(opponent)

    @property
    def opponent_types(self) -> tuple[str, ...]:
        """The names that the label `opponent_type` indexes."""
        return tuple(self.batch.seats[RIGHT].names)

    @property
    def possible_opponents(self) -> tuple[int, ...]:
        """The values that the label `opponent_type` can take with this `opponent`."""
        return tuple(self.batch.seats[RIGHT].members.tolist())

    @property
    def opponent_shape(self) -> tuple[int, int]:
        """The right side's members, and the features that each observes."""
        return self.batch.team_sizes[RIGHT], len(self.batch.spaces[RIGHT].layout)

    def opponent_observations(self) -> np.ndarray:
        """Return what the right side observes, as (game, member, feature): a label, to train on."""
        if not self.labels:
            raise ValueError(
                "the opponent's observations are labels: make the env with labels=True"
            )
        return self.batch.observe(RIGHT)[0].reshape(-1, *self.opponent_shape)

    @property
    def opponent_action_count(self) -> int:
        """How many values the label `opponent_action` can take."""
        return self.batch.action_counts[RIGHT]

    @property
    def state_space(self) -> LayoutBox:
        """The space of `state()`, with its `layout`."""
        return self.batch.state_spaces[LEFT]

    @property
    def max_cycles(self) -> int | None:
        """A limit on an episode's steps, on top of the game's own. Reaching it truncates."""
        return self.batch.episode.max_cycles

    @max_cycles.setter
    def max_cycles(self, limit: int | None) -> None:
        self._limit_steps(limit)

    def _limit_steps(self, limit: int | None) -> None:
        self.batch.set_episode(Episode.checked({**dict(self.batch.episode), "max_cycles": limit}))

    def _refuse_reset_options(self, options: Mapping[str, Any] | None) -> None:
        for name in options or ():
            if name == "opponent":
                raise ValueError("reset takes no opponent: call set_opponent(opponent) before it")
            if name in option_names(type(self.game)):
                raise ValueError(f"reset cannot change {name}: make the env with {name}=")
            if name != "options":  # Which PettingZoo's checkers pass.
                logger.warn("reset takes no option %r, nor does this game have one", name)

    def _spaces(self, side: int, players: int) -> tuple[spaces.Space, spaces.Space]:
        """Return the observation and action spaces of one learner that leads `players`."""
        features: spaces.Space = self.batch.spaces[side].for_team(players)
        action_count = self.batch.action_counts[side]
        if self._dict_observations:
            mask = spaces.Box(0, 1, (players * action_count,), np.int8)
            features = spaces.Dict(observation=features, action_mask=mask)
        return features, team_action_space(players, action_count)

    def _observation(self, features: np.ndarray, masks: np.ndarray) -> Any:
        if self._dict_observations:
            return {"observation": features, "action_mask": masks.copy()}
        return features

    def _record(self, index: int) -> Any:
        return self.batch.record(index)

    def _render_game(self, index: int) -> Any:
        if self.render_mode is None:
            return logger.warn("render() shows nothing unless the env was made with a render_mode")
        g = self._record(index)
        if self.render_mode == "human":
            return self._window.show(self.game, g)
        return self.game.describe(g) if self.render_mode == "ansi" else frame(self.game, g)

    def close(self) -> None:
        """Close the window, if there is one, and whatever the games hold."""
        self._window.close()
        self.batch.close()

    def _auto_render(self) -> None:
        if self.render_mode == "human":
            self._render_game(0)


class SingleAdapter(Adapter):
    """An env over one game."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if in_supersuit_copy():  # Its copies of a seeded env would all play the same games.
            self.batch.forget_seeds()

    def _step_infos(self, ended: int) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return what each side's info holds after a step, besides the mask."""
        infos: tuple[dict[str, Any], dict[str, Any]] = {}, {}
        if ended:
            outcome = self.batch.outcomes(LEFT).item()
            infos[LEFT].update(outcome=outcome, is_success=outcome == 1)
            infos[RIGHT].update(outcome=-outcome, is_success=outcome == -1)
        if self.labels:
            for side, info in enumerate(infos):
                types, actions = self.batch.labels(side)
                info["opponent_type"] = int(types[0])
                info["opponent_action"] = actions[0] if actions.ndim > 1 else int(actions[0])
        return infos

    def _checked_action(self, side: int, action: Any) -> int:
        count = self.batch.action_counts[side]
        try:
            number = operator.index(action)
        except TypeError:
            number = -1
        if not 0 <= number < count:
            raise ValueError(f"an action is an integer 0..{count - 1}, not {action!r}")
        return number

    def state(self) -> np.ndarray:
        """Return the whole game without fog, as the left side faces it."""
        return self.batch.state()[0]

    def render(self) -> Any:
        return self._render_game(0)
