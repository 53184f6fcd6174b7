"""Presents a batch on a device to a team learner, which then reads it without leaving there."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from agent_zoo.common.reader import Observations, Step
from opponent_envs.toolkit import LEFT, SharedVecEnv, TensorBatch


class TensorTeam(SharedVecEnv):
    """As much of a VecEnv as SB3's bookkeeping needs. `TensorReader` steps it."""

    def __init__(self, tensors: TensorBatch) -> None:
        if tensors.open_sides != (LEFT,):
            raise ValueError("a learner plays the left side: give the batch an opponent= alone")
        self.tensors, self.rows_per_game = tensors, tensors.team_sizes[LEFT]
        actions = spaces.Discrete(tensors.action_counts[LEFT])
        box = tensors.observation_spaces[LEFT]
        super().__init__(tensors.size * self.rows_per_game, box, actions)

    def __getattr__(self, name: str) -> Any:
        """Tell of the game and its opponents as the batch does."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.tensors, name)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        super().set_attr(attr_name, value, indices)
        setattr(self.tensors, attr_name, vars(self).pop(attr_name))

    def reset(self) -> Any:
        seed, self._next_seed = self._next_seed, None
        return self.tensors.reset(seed).observations[LEFT].flatten(0, -2)

    def step_async(self, actions: np.ndarray) -> None:
        raise ValueError("these games are on a device: step the batch that the learner was given")

    def step_wait(self) -> Any:
        raise ValueError("no step was begun")

    def action_masks(self) -> Any:
        return self.tensors.games.observe(LEFT)[1]

    @property
    def state_size(self) -> int:
        return len(self.tensors.state_space.layout)

    def game_states(self) -> Any:
        return self.tensors.state()

    def close(self) -> None:
        self.tensors.close()


class _Labels(list[dict[str, Any]]):
    """Stands in for a step's infos."""

    def __init__(self, labels: dict[str, Tensor]) -> None:
        super().__init__([{}])
        self.labels = labels


class TensorReader:
    """Makes `Observations` and `Step`s of tensors.

    :param by_game: also report the games of a match that a time limit ended.
    :param dense: list every game as truncated, and mark those that are: no shape then varies.
    """

    def __init__(self, team: TensorTeam, by_game: bool, dense: bool) -> None:
        self._batch, self._games, self._size = team.tensors, team.tensors.games, team.rows_per_game
        self._by_game, self._dense = by_game and team.batch.episode.match_length > 1, dense
        self._everyone = torch.arange(team.tensors.size, device=team.tensors.device)

    def observe(self, observations: Any = None) -> Observations:
        """Read the games as they are now."""
        return Observations(*self._games.observe(LEFT), self._games.state(LEFT))

    def play(self, actions: Tensor) -> tuple[Any, ...]:
        """Step the games. A learner's own actions need no check, which would wait for them."""
        self._games.actions[LEFT, :, : self._size] = actions.view(-1, self._size)
        return self._games.step()

    def step(self, *results: Any) -> Step:
        """Read all that `play` has just returned."""
        features, masks, rewards, _, _, cut, starts = results
        played = self._games.played
        last = Observations(*played.views[LEFT])
        if self._by_game:
            within, views = self._games.truncated_within_matches(LEFT)
            marks = self._per_row(within), self._per_row(within), within
            last = Observations(*(a.where(m[:, None], b) for a, m, b in zip(views, marks, last)))
            cut = cut | within
        if self._dense:
            # A game that has not ended shows a blank, in which some action must be allowed.
            truncated, shown = (
                self._everyone,
                last._replace(masks=last.masks | ~self._per_row(cut)[:, None]),
            )
        else:
            truncated, rows = cut.nonzero()[:, 0], self._per_row(cut)
            shown = Observations(last.features[rows], last.masks[rows], last.states[cut])
        labels = self._batch.opponent_labels() if self._batch.labels else ()
        return Step(
            rewards=self._per_row(rewards[LEFT]),
            dones=played.ended,
            restarts=starts,
            truncated=truncated,
            last=shown if len(truncated) else None,
            observations=Observations(features[LEFT], masks[LEFT], self._games.state(LEFT)),
            infos=_Labels(
                dict(zip(("opponent_type", "opponent_action"), map(self._per_row, labels)))
            ),
            really_truncated=cut if self._dense else None,
        )

    def _per_row(self, per_game: Any) -> Tensor:
        return per_game.repeat_interleave(self._size, 0)
