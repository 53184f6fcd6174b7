"""Stable-Baselines3's VecEnv over a native batch."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from opponent_envs.adapters.base import Adapter
from opponent_envs.adapters.callers import in_evaluate_policy
from opponent_envs.adapters.mask_rows import MaskRows
from opponent_envs.adapters.sb3_shared import SharedVecEnv, TruncatedGames
from opponent_envs.adapters.step_infos import StepInfos
from opponent_envs.core.record import LEFT, TRUNCATED
from opponent_envs.core.screen import frame

_LABELS = ("opponent_type", "opponent_action")


class GameVecEnv(Adapter, SharedVecEnv):
    """A row per game, or with `per_agent` a row per player of the left side."""

    def __init__(
        self, game: str, n_envs: int, seed: int | None, per_agent: bool, **options: Any
    ) -> None:
        self._open(game, n_envs, options)
        team_size = self.batch.team_sizes[LEFT]
        self.rows_per_game = team_size if per_agent else 1
        players = team_size // self.rows_per_game
        rows, metadata = self.batch.size * self.rows_per_game, self.metadata
        self.num_envs = rows
        SharedVecEnv.__init__(self, rows, *self._spaces(LEFT, players))
        self.metadata = metadata
        self._action_shape = (rows,) if players == 1 else (rows, players)
        self.seed(seed)
        self._undealt: list[list[dict]] | None = None  # For each game: see `_deal_episodes`.
        self._mask_rows = MaskRows(players * self.batch.action_counts[LEFT])

    def reset(self) -> Any:
        self.batch.reset(self._next_seed)
        self._next_seed = None
        dealt = self.rows_per_game > 1 and in_evaluate_policy()
        self._undealt = [[] for _ in range(self.batch.size)] if dealt else None
        observations = self._observe()
        self.reset_infos = self._mask_rows.infos(self._masks)
        return observations

    def set_options(self, options: list[dict] | dict | None = None) -> None:
        for each in options if isinstance(options, list) else [options]:
            self._refuse_reset_options(each)

    def step_async(self, actions: np.ndarray) -> None:
        self.batch.set_actions(LEFT, actions, self._action_shape)

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, dones, infos = self._step()
        return observations, rewards, dones, infos.dicts

    def step_lazily(self, actions: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray, StepInfos]:
        """As `step`, but the infos are made only if they are read."""
        self.step_async(actions)
        return self._step()

    def _step(self) -> tuple[Any, np.ndarray, np.ndarray, StepInfos]:
        batch = self.batch
        ended = batch.step()
        self._auto_render()
        rewards, status, outcomes = batch.results()
        rewards, dones = self._per_row(rewards.astype(np.float32)), self._per_row(status != 0)
        labels = dict(zip(_LABELS, map(self._per_row, batch.labels(LEFT)))) if self.labels else {}
        endings = self._restart(status, outcomes) if ended else {}
        observations = self._observe()
        if endings:
            for row, info in zip(endings, self._mask_rows.infos(self._masks[list(endings)])):
                self.reset_infos[row] = info
        return (
            observations,
            rewards,
            dones,
            StepInfos(self._masks, self._mask_rows, endings, labels),
        )

    def _restart(self, statuses: np.ndarray, outcomes: np.ndarray) -> dict[int, dict[str, Any]]:
        """Start the finished games again, and return each of their rows with its last info."""
        batch, size = self.batch, self.rows_per_game
        rows = games = statuses.nonzero()[0]
        if size > 1:
            rows = (games[:, None] * size + np.arange(size)).ravel()
        features, masks = batch.observe(LEFT, games)
        features, masks = features.reshape(len(rows), -1), masks.reshape(len(rows), -1)
        per_game = (outcomes, statuses, batch.returns, batch.lengths)
        columns = [self._per_row(values[games]).tolist() for values in per_game]
        elapsed = time.time() - self._started_at
        infos = [
            {
                "action_mask": mask,
                "terminal_observation": self._observation(last, mask),
                "outcome": outcome,
                "is_success": outcome == 1,
                "TimeLimit.truncated": status == TRUNCATED,
                "episode": {"r": reward, "l": length, "t": elapsed},
            }
            for last, mask, outcome, status, reward, length in zip(
                features, self._mask_rows(masks), *columns
            )
        ]
        if TRUNCATED in columns[1]:  # A centralised critic bootstraps from it.
            for info, state in zip(infos, self._per_row(batch.state(LEFT, games))):
                info["terminal_state"] = state
        if self._undealt:
            for number, game in enumerate(games.tolist()):
                _deal_episodes(infos[number * size : (number + 1) * size], self._undealt[game])
        batch.restart(games)
        return dict(zip(rows.tolist(), infos))

    def _observe(self) -> Any:
        features, masks = self.batch.observe(LEFT)
        self._masks = masks = masks.reshape(self.num_envs, -1)
        return self._observation(features.reshape(self.num_envs, -1), masks)

    def action_masks(self) -> np.ndarray:
        self.batch.require_reset()
        return self._masks.astype(bool)

    @property
    def state_size(self) -> int:
        return len(self.state_space.layout)

    def game_states(self) -> np.ndarray:
        return self.batch.state()

    def game_starts(self) -> np.ndarray:
        return self.batch.game_starts()

    def truncated_games(self) -> TruncatedGames | None:
        batch = self.batch
        if batch.episode.match_length == 1 or not len(games := batch.truncated_games()):
            return None
        features, masks = batch.observe(LEFT, games, ended=True)
        rows = len(games) * self.rows_per_game
        return TruncatedGames(
            games=games,
            observations=features.reshape(rows, -1),
            masks=masks.reshape(rows, -1).view(bool),
            states=batch.state(LEFT, games, ended=True),
        )

    def get_images(self) -> Sequence[np.ndarray]:
        return [frame(self.game, self.batch.record(index)) for index in range(self.batch.size)]

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode == "rgb_array":
            return super().render(mode)
        return self._render_game(0)


def _deal_episodes(infos: list[dict[str, Any]], undealt: list[dict]) -> None:
    """Report a team's episodes once it has played one for each of its rows, and give each one.

    SB3's `evaluate_policy` counts every row's report as an episode. The rows report together
    because it clears the memory of a row that has filled its share, on every later step.
    """
    undealt.append(infos[0]["episode"])
    for info in infos:
        del info["episode"]
    if len(undealt) == len(infos):
        for info in infos:
            info["episode"] = undealt.pop(0)
