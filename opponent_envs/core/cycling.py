"""Steps a batch, restarts its finished episodes and observes its open sides, all in one call."""

from typing import Any

import numpy as np

from opponent_envs.core.batch import Batch, opponent_labels
from opponent_envs.core.record import LEFT, RIGHT, TERMINATED, TRUNCATED

_FLOAT, _INT8, _BOOL = np.dtype(np.float32), np.dtype(np.int8), np.dtype(bool)


class Cycler:
    """Runs a batch's cycles, and knows how the episodes ended that the latest one restarted."""

    def __init__(self, batch: Batch, labelled: bool) -> None:
        self.batch = batch
        batch.allow_cycles()
        # By side: an axis for the games, and one for the members if the side is a team.
        self.player_shapes = [(batch.size,) + (size,) * (size > 1) for size in batch.team_sizes]
        self.readable_sides = [s for s in (LEFT, RIGHT) if labelled or batch.seats[s].is_open]
        self._shapes = [
            ((*players, len(space.layout)), (*players, count)) if seat.is_open else None
            for players, space, count, seat in zip(
                self.player_shapes, batch.spaces, batch.action_counts, batch.seats
            )
        ]
        self._by_side, self._by_flag = (2, batch.size), (3, batch.size)
        self._ended = 0
        # Their records and what each side saw last. None while the batch has them, unread.
        self._endings: tuple[np.ndarray, dict[int, tuple[np.ndarray, ...]]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        if self._ended and not self._endings:
            views = {side: self.last_views(side) for side in self.readable_sides}
            return vars(self) | {"_endings": (self.last_records(), views)}
        return vars(self)

    def reset(self, seed: int | None) -> None:
        self.batch.reset(seed)
        self._ended, self._endings = 0, None

    def cycle(self) -> tuple[Any, ...]:
        """Play the batch's actions, and return the fields of an `arrays.Step`."""
        batch, (left, right) = self.batch, self._shapes
        rewards, outcomes = np.empty(self._by_side, _FLOAT), np.empty(self._by_side, _INT8)
        flags = np.empty(self._by_flag, _BOOL)
        left_rows = left_masks = right_rows = right_masks = None
        if batch.can_cycle and not batch.awaits_replies:
            if left:
                left_rows, left_masks = np.empty(left[0], _FLOAT), np.empty(left[1], _BOOL)
            if right:
                right_rows, right_masks = np.empty(right[0], _FLOAT), np.empty(right[1], _BOOL)
            outputs = rewards, outcomes, flags, left_rows, left_masks, right_rows, right_masks
            self._ended, self._endings = batch.cycle(outputs), None
        else:
            self._step_and_restart(rewards, outcomes, flags)
            if left:
                left_rows, left_masks = self.observe(LEFT)
            if right:
                right_rows, right_masks = self.observe(RIGHT)
        observations, masks = (left_rows, right_rows), (left_masks, right_masks)
        return observations, masks, rewards, outcomes, flags[0], flags[1], flags[2]

    def _step_and_restart(
        self, rewards: np.ndarray, outcomes: np.ndarray, flags: np.ndarray
    ) -> None:
        """Do as the `cycle` kernel does, through loops that threads or the game have wrapped."""
        batch = self.batch
        self._ended, self._endings = batch.step(), None
        _, status, outcomes[LEFT] = batch.results()
        rewards[:], outcomes[RIGHT] = batch.rewards.T, -outcomes[LEFT]
        if self._ended:
            games = status.nonzero()[0]
            views = {side: self.views(side, games, False) for side in self.readable_sides}
            self._endings = batch.records.take(games), views
            batch.restart(games)
        flags[:] = status == TERMINATED, status == TRUNCATED, batch.records["steps"] == 0

    def observe(
        self, side: int, games: np.ndarray | None = None, ended: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return observations and boolean masks, with the axes of `player_shapes`."""
        rows, masks = self.batch.observe(side, games, ended)
        players = (-1, *self.player_shapes[side][1:])
        masks = masks.view(_BOOL).reshape(*players, masks.shape[1])
        return rows.reshape(*players, rows.shape[1]), masks

    def views(self, side: int, games: np.ndarray, ended: bool) -> tuple[np.ndarray, ...]:
        """Return these games' observations, masks and states."""
        return *self.observe(side, games, ended), self.batch.state(side, games, ended)

    def restarted_games(self) -> np.ndarray:
        """Return the numbers of the games whose episodes the latest cycle ended."""
        return self.last_records()["number"].astype(np.int64)

    def last_records(self) -> np.ndarray:
        """Return their records as they ended."""
        size = self.batch.size
        return self._endings[0] if self._endings else self.batch.kept[size : size + self._ended]

    def last_views(self, side: int) -> tuple[np.ndarray, ...]:
        """Return their last observations, masks and states."""
        if self._endings:
            return tuple(part.copy() for part in self._endings[1][side])
        return self.views(side, np.arange(self._ended) + self.batch.size, self._ended > 0)

    def labels(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the type of the side's opponent and its actions, on the latest cycle's step."""
        types, actions = self.batch.labels(side)
        if self._ended:
            games, team_size = self.restarted_games(), self.batch.team_sizes[1 - side]
            types[games], actions[games] = opponent_labels(self.last_records(), side, team_size)
        return types, actions
