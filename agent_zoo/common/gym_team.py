"""Presents Gymnasium envs as the VecEnv that team learners read, and picks the view of any env."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv
from stable_baselines3.common.env_util import is_wrapped
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, unwrap_vec_normalize

from agent_zoo.common.pettingzoo_team import PettingZooTeam
from agent_zoo.common.reader import flat_features, latest_mask
from agent_zoo.common.tensor_team import TensorTeam
from opponent_envs.toolkit import LEFT, SharedVecEnv, TensorBatch, TruncatedGames, features_space

_FIRST = np.zeros(1, np.int64)  # The one game of a Gymnasium env's batch.


def team_env(env: Any) -> VecEnv:
    """Return `env` as a VecEnv with a row for each member of the team, or say why it is none."""
    if isinstance(env, TensorBatch):
        return TensorTeam(env)
    if isinstance(env, ParallelEnv):
        seats = getattr(getattr(env.unwrapped, "batch", None), "seats", ())
        if sum(seat.is_open for seat in seats) == 2:
            raise ValueError(
                "both sides of this game are open, and would be trained as one team: give it an "
                "opponent=, or name one side in PettingZooTeam(env, agents=[...])"
            )
        return PettingZooTeam(env)
    if isinstance(env, str | gym.Env):
        return GymTeam([gym.make(env) if isinstance(env, str) else env])
    if isinstance(env, DummyVecEnv):
        return GymTeam(env.envs)
    if isinstance(env, VecEnv) and unwrap_vec_normalize(env):
        raise ValueError("team learners take no VecNormalize: give standardize=True instead")
    rows = isinstance(env, VecEnv) and isinstance(env.unwrapped, SharedVecEnv)
    if not rows or not isinstance(env.action_space, spaces.Discrete):
        raise ValueError(
            "a team learner takes opponent_envs.make_vec_env(..., per_agent=True), make_batch(..., "
            "device=), a Gymnasium env, a PettingZoo parallel env, or an agent_zoo.PettingZooTeam"
        )
    return env


class GymTeam(SharedVecEnv):
    """Steps each env through its own wrappers. One that leads a team gets a row for each member."""

    def __init__(self, envs: Sequence[gym.Env]) -> None:
        self._envs = [each if is_wrapped(each, Monitor) else Monitor(each) for each in envs]
        self._games: list[Any] = [each.unwrapped for each in envs]
        self._native = hasattr(self._games[0], "batch")
        box, actions = features_space(envs[0].observation_space), envs[0].action_space
        self.rows_per_game, self.render_mode = 1, None
        if self._native and isinstance(actions, spaces.MultiDiscrete):
            self.rows_per_game, actions = len(actions.nvec), spaces.Discrete(actions.nvec[0])
            if box.shape != features_space(self._games[0].observation_space).shape:
                raise ValueError("a wrapper has mixed the team's observations: wrap make_vec_env")
            box = self._games[0].batch.spaces[LEFT]
        if not (isinstance(box, spaces.Box) and isinstance(actions, spaces.Discrete)):
            raise ValueError(f"a team learner needs a Box and Discrete actions: {box}, {actions}")
        super().__init__(len(envs) * self.rows_per_game, box, actions)
        self._first_action, self.action_space = int(actions.start), spaces.Discrete(actions.n)

    def __getattr__(self, name: str) -> Any:
        """Tell of the game and its opponents as the first env does."""
        if name.startswith("_") or not self._native:
            raise AttributeError(name)
        return getattr(self._games[0], name)

    def reset(self) -> np.ndarray:
        first, self._next_seed = self._next_seed, None
        seeds = [None if first is None else first + k for k in range(len(self._envs))]
        return self._observe([env.reset(seed=seed) for env, seed in zip(self._envs, seeds)])

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = np.reshape(actions, (len(self._envs), -1)) + self._first_action

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        size, shown, rewards, dones, infos = self.rows_per_game, [], [], [], []
        for number, (env, actions) in enumerate(zip(self._envs, self._actions)):
            observation, reward, ended, cut, info = env.step(actions if size > 1 else actions[0])
            rows = [dict(info) for _ in range(size)]
            if ended or cut:
                features, masks = self._rows(number, observation, info)
                state = self._state(number, features)
                for row, last, mask in zip(rows, features, masks):
                    row.update(terminal_observation=last, action_mask=mask, terminal_state=state)
                    row["TimeLimit.truncated"] = cut and not ended
                observation, info = env.reset()
            shown.append((observation, info))
            rewards.append(reward)
            dones.append(ended or cut)
            infos += rows
        paid, over = self._per_row(np.array(rewards, np.float32)), self._per_row(np.array(dones))
        return self._observe(shown), paid, over, infos

    def _rows(self, number: int, observation: Any, info: dict) -> tuple[np.ndarray, np.ndarray]:
        size, env = self.rows_per_game, self._envs[number]
        parts = observation if isinstance(observation, dict) else {"observation": observation}
        features = np.array(parts["observation"], np.float32).reshape(size, *self._shape)
        width = size * spaces.flatdim(self.action_space)
        if env.has_wrapper_attr("action_masks"):
            masks = env.get_wrapper_attr("action_masks")()
        else:
            masks = (info | parts).get("action_mask", np.ones(width))
        return features, latest_mask(masks, width).reshape(size, -1)

    @property
    def _shape(self) -> tuple[int, ...]:
        return self.observation_space.shape or ()

    def _state(self, number: int, features: np.ndarray) -> np.ndarray:
        return self._games[number].state() if self._native else flat_features(features).ravel()

    def _observe(self, shown: list[tuple[Any, dict]]) -> np.ndarray:
        self._features, masks = zip(*(self._rows(k, *each) for k, each in enumerate(shown)))
        self._masks = np.concatenate(masks)
        return np.concatenate(self._features)

    def action_masks(self) -> np.ndarray:
        return self._masks.copy()

    @property
    def state_size(self) -> int:
        own = self._games[0].state_space if self._native else self.observation_space
        return spaces.flatdim(own)

    def game_states(self) -> np.ndarray:
        """Return each game's state, or where an env is not one of ours, its observation."""
        return np.stack([self._state(k, features) for k, features in enumerate(self._features)])

    def game_starts(self) -> np.ndarray:
        if not self._native:
            return super().game_starts()
        return np.concatenate([game.batch.game_starts() for game in self._games])

    def truncated_games(self) -> TruncatedGames | None:
        batches = enumerate(game.batch for game in self._games if self._native)
        cut = {k: each for k, each in batches if len(each.truncated_games())}
        if not cut:
            return None
        features, masks = zip(*(each.observe(LEFT, _FIRST, ended=True) for each in cut.values()))
        return TruncatedGames(
            games=np.array(list(cut)),
            observations=np.concatenate(features),
            masks=np.concatenate(masks).astype(bool),
            states=np.concatenate([each.state(LEFT, _FIRST, True) for each in cut.values()]),
        )

    def opponent_observations(self) -> np.ndarray:
        return np.concatenate([game.opponent_observations() for game in self._games])

    def set_opponent(self, opponent: Any) -> None:
        for game in self._games:
            game.set_opponent(opponent)

    def close(self) -> None:
        for env in self._envs:
            env.close()
