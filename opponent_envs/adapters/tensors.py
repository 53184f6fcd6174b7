"""`make_batch` with a `device`: the games stay there, and every array is a torch tensor."""

import numbers
from typing import Any

import numpy as np
import torch
from torch import Tensor

from opponent_envs.adapters.arrays import GameBatch, Labels, Step, checked_side
from opponent_envs.adapters.base import Endings
from opponent_envs.core.batch import Batch
from opponent_envs.core.game import Game
from opponent_envs.core.record import LEFT, RIGHT, SIDE_NAMES
from opponent_envs.core.setup import Setup
from opponent_envs.device.games import MAX_GAMES, DeviceGames, Views
from opponent_envs.device.launching import launcher_for


def runs_on_devices(game: type[Game]) -> bool:
    """Tell whether all of a game's step is in its compiled rules."""
    return game.kernels is Game.kernels and not hasattr(game, "batch_class")


class TensorBatch(GameBatch):
    """A `GameBatch` on a torch device."""

    def __init__(
        self, game: str, n: int, seed: int | None, player: Any, device: Any, **options: Any
    ) -> None:
        self._launcher = launcher_for(device)
        self.device = self._launcher.device
        super().__init__(game, n, seed, player, **options)

    def _make_batch(self, setup: Setup, size: int, left: Any) -> Batch:
        if not runs_on_devices(type(setup.game)):
            raise ValueError(f"{self.env_id} is stepped from Python, so it takes no device")
        if not (isinstance(size, numbers.Integral) and 1 <= size <= MAX_GAMES):
            raise ValueError(f"a batch on a device holds 1 to {MAX_GAMES:,} games, not {size!r}")
        return setup.batch(1, left, tight=True)

    def _start(self, size: int) -> None:
        self.games = DeviceGames(self.batch, int(size), self._launcher, self.labels)
        self._readable_sides = self.games.readable_sides

    def __getstate__(self) -> None:
        raise TypeError("a batch on a device cannot be pickled or copied: make another")

    def set_opponent(self, opponent: Any) -> None:
        self.games.set_opponent(opponent)

    def _limit_steps(self, limit: int | None) -> None:
        super()._limit_steps(limit)
        self.games.take_settings()

    def reset(self, seed: int | None = None) -> Step:
        self.games.reset(self._seed_of_reset(seed))
        never: Any = torch.zeros(2, self.size, dtype=torch.bool, device=self.device)
        return self._as_step(
            *self.games.open_views(), never.float(), never.to(torch.int8), *never, ~never[0]
        )

    def step(self, left: Any = None, right: Any = None) -> Step:
        self._check_sides(left, right)
        self.games.require_reset()
        given = {side: self._checked(side, (left, right)[side]) for side in self.open_sides}
        for side, actions in given.items():
            self.games.actions[side, :, : self.team_sizes[side]] = actions.reshape(self.size, -1)
        return self._as_step(*self.games.step())

    def _checked(self, side: int, given: Any) -> Tensor:
        actions = torch.as_tensor(given if isinstance(given, Tensor) else np.array(given))
        shape = self._player_shapes[side]
        if actions.shape != shape or actions.is_floating_point() or actions.is_complex():
            got = f"{actions.dtype} of shape {tuple(actions.shape)}"
            raise ValueError(f"actions must be integers of shape {shape}, not {got}")
        actions = actions.to(self.device, torch.int64)
        if (actions != actions.clamp(0, self.action_counts[side] - 1)).any():
            self.batch.check_range(side, actions.cpu().numpy(), f"the {SIDE_NAMES[side]} side")
        return actions

    def _as_step(self, observations: Any, masks: Any, *results: Any) -> Step:
        self._auto_render()
        by_side: Any = (
            tuple(map(self._by_player, (LEFT, RIGHT), each)) for each in (observations, masks)
        )
        return Step(*by_side, *results)

    def _by_player(self, side: int, rows: Tensor | None) -> Any:
        return rows if rows is None else rows.unflatten(0, self._player_shapes[side])

    def observe(self, side: int) -> tuple[Any, Any]:
        observations, masks = self.games.observe(self._readable(side))
        return self._by_player(side, observations), self._by_player(side, masks)

    def state(self, side: int = LEFT) -> Any:
        return self.games.state(checked_side(side))

    def opponent_observations(self) -> Any:
        return self.observe(self._readable(RIGHT))[0].view(-1, *self.opponent_shape)

    def opponent_labels(self, side: int = LEFT) -> Labels:
        self.games.require_reset()
        played: Any = self.games.played
        other, members = 1 - checked_side(side), self.team_sizes[1 - side]
        actions = played.actions[:, other, :members].squeeze(1)
        return Labels(types=played.types[:, other].clone(), actions=actions.clone())

    def _endings(self, side: int, marked: Tensor, views: Views) -> Endings:
        games: Any = marked.nonzero()[:, 0]
        observations, masks = (self._by_player(side, rows)[games] for rows in views[:2])
        return Endings(games, observations, masks, views.states[games])  # type: ignore[arg-type]

    def endings(self, side: int = LEFT) -> Endings:
        self.games.require_reset()
        played = self.games.played
        return self._endings(side, played.ended, played.views[self._readable(side)])

    def truncated_games(self, side: int = LEFT) -> Endings:
        return self._endings(side, *self.games.truncated_within_matches(self._readable(side)))

    def episode_totals(self) -> tuple[Any, Any]:
        self.games.require_reset()
        played = self.games.played
        return played.returns[played.ended].T, played.lengths[played.ended]

    def _record(self, index: int) -> Any:
        self.games.require_reset()
        return self.games.records.on_host(index)
