"""Reads any SB3 VecEnv as rows of features and masks: all that a learner knows of its env."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from opponent_envs.toolkit import LEFT, GameVecEnv, Preprocessing, SharedVecEnv


class Observations(NamedTuple):
    """What the agents see. A team's rows are adjacent."""

    features: Any  # (row, feature)
    masks: Any  # (row, action)
    states: Any  # (game, feature), or None if the learner reads no states.


class Step(NamedTuple):
    """What followed one action of every row."""

    rewards: Any  # (row,)
    dones: Any  # (game,): its episode ended.
    restarts: Any  # (game,): a new game began, even if its match goes on.
    truncated: Any  # The numbers of the games that a time limit ended,
    last: Observations | None  # and what those saw then.
    observations: Observations
    infos: Sequence[dict[str, Any]]
    really_truncated: Any = None  # (game,), only where `truncated` lists every game.

    def labels(self, key: str) -> Any:
        """Return one entry of every row's info, such as "opponent_type"."""
        if key in (known := getattr(self.infos, "labels", {})):
            return known[key]
        if key not in self.infos[0]:
            raise ValueError(f"this learner needs {key} in the infos: pass labels=True")
        return np.array([info[key] for info in self.infos])


def own_game(env: VecEnv | None) -> Any:
    """Return the first of a VecEnv's games if it is a registered one, run in this process."""
    inner: Any = env and env.unwrapped
    game = inner.envs[0].unwrapped if isinstance(inner, DummyVecEnv) else inner
    return game if hasattr(game, "batch") else None


def flat_features(observations: Any) -> np.ndarray:
    """Return a batch of observations as rows of float32 features, without the mask."""
    features = observations["observation"] if isinstance(observations, dict) else observations
    return np.asarray(features, np.float32).reshape(len(features), -1)


def latest_mask(masks: Any, actions: int) -> np.ndarray:
    """Read an observation's mask, which wrappers may have stacked, or scaled about its mean."""
    return np.asarray(masks)[..., -actions:] > 0


class EnvReader:
    """Turns what a VecEnv returns into `Observations` and `Step`s.

    :param rows_per_game: how many adjacent rows are read as one team.
    :param reads_states: also read each game's whole state.
    :param by_game: also report the games of a match that a time limit ended.
    """

    def __init__(self, env: VecEnv, rows_per_game: int, reads_states: bool, by_game: bool) -> None:
        self._env, self._size, self._by_game = env, rows_per_game, by_game
        self._games: Any = env.unwrapped if isinstance(env.unwrapped, SharedVecEnv) else None
        if by_game and self._games is None:
            raise ValueError("per_game_returns needs an env from opponent_envs.make_vec_env")
        self._reads_states, self._actions = reads_states, spaces.flatdim(env.action_space)
        self._everything = np.ones((env.num_envs, self._actions), bool)
        self._has_masks = env.has_attr("action_masks")
        # SB3's wrappers need the list of infos.
        bare = type(env) is GameVecEnv and not {"step", "step_wait"} & vars(env).keys()
        self.play: Callable[[np.ndarray], Any] = getattr(env, "step_lazily" if bare else "step")
        # A learner that takes each row for a game of its own gets a game's news once for each.
        self._copies = self._games.rows_per_game // rows_per_game if self._games else 1

    def observe(self, observations: Any) -> Observations:
        """Read what `reset` or `step` has just returned."""
        if self._has_masks:
            masks = np.asarray(self._env.env_method("action_masks"), bool)
        elif isinstance(observations, dict):
            masks = latest_mask(observations["action_mask"], self._actions)
        else:
            masks = self._everything
        states = self._games.game_states() if self._reads_states else None
        return Observations(flat_features(observations), masks, states)

    def step(
        self,
        observations: Any,
        rewards: np.ndarray,
        dones: np.ndarray,
        infos: Sequence[dict[str, Any]],
    ) -> Step:
        """Read all that `step` has just returned."""
        size, observed = self._size, self.observe(observations)
        restarts = ended = dones[::size].astype(bool)
        cut = [g for g in ended.nonzero()[0].tolist() if infos[g * size].get("TimeLimit.truncated")]
        truncated = np.array(cut, np.int64)
        last = self._last([infos[g * size + m] for g in cut for m in range(size)]) if cut else None
        if self._by_game or self._reads_states:
            restarts = ended | self._games.game_starts().repeat(self._copies)
        if self._by_game and (within := self._games.truncated_games()) is not None:
            games, more = self._within_a_match(within, observed)
            truncated = np.concatenate([truncated, games])
            last = more if last is None else Observations(*map(_joined, last, more))
        return Step(
            rewards=rewards,
            dones=ended,
            restarts=restarts,
            truncated=truncated,
            last=last,
            observations=observed,
            infos=infos,
        )

    def _last(self, infos: list[dict[str, Any]]) -> Observations:
        """Return what these rows saw as their episodes ended."""
        features, masks = [], []
        for info in infos:
            last = info["terminal_observation"]
            # The info's mask is the better one, since no wrapper changes it.
            parts = {**last, **info} if isinstance(last, dict) else {**info, "observation": last}
            features.append(parts["observation"])
            masks.append(parts.get("action_mask", self._everything[0]))
        states = None
        if self._reads_states:
            states = np.stack([info["terminal_state"] for info in infos[:: self._size]])
        return Observations(flat_features(features), latest_mask(masks, self._actions), states)

    def _within_a_match(self, within: Any, now: Observations) -> tuple[np.ndarray, Observations]:
        """No wrapper has seen these last observations, so do to them what the wrappers would."""
        team = self._games.rows_per_game
        rows = (within.games[:, None] * team + np.arange(team)).ravel()
        features = Preprocessing.of(self._env)(within.observations)[0]
        earlier = slice(features.shape[1] - within.observations.shape[1])
        features[:, earlier] = now.features[rows, earlier]
        states = within.states if self._reads_states else None
        games = rows if self._copies > 1 else within.games
        return games, Observations(features, within.masks.astype(bool), states)

    def sees_the_game_as_it_is(self, observed: Observations) -> bool:
        """Tell whether `Preprocessing` accounts for all that wrappers did to these features."""
        if (game := own_game(self._env)) is None:
            return True
        own = game.batch.observe(LEFT)[0]
        preprocessing, width = Preprocessing.of(self._env), own.shape[1]
        if observed.features.shape[1] != preprocessing.frames * width:
            return False
        expected = preprocessing(own)[0][:, -width:]
        return np.allclose(observed.features[: len(own), -width:], expected, atol=1e-4)


def _joined(first: np.ndarray | None, second: Any) -> np.ndarray | None:
    return None if first is None else np.concatenate([first, second])
