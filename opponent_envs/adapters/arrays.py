"""Arrays in and arrays out, for a training loop of your own. Either or both sides may be open."""

from typing import Any, NamedTuple

import numpy as np

from opponent_envs.adapters.base import Adapter, Endings
from opponent_envs.core.cycling import Cycler
from opponent_envs.core.layout import LayoutBox
from opponent_envs.core.record import LEFT, RIGHT, SIDE_NAMES
from opponent_envs.core.streams import checked_seed
from opponent_envs.registry import find

type BySide = tuple[Any, Any]  # An array for each open side, and None for a seated one.


class Step(NamedTuple):
    """What `reset` and `step` return. Index the first four by side: 0 is left and 1 is right."""

    observations: BySide  # float32: (game, feature), or for a team (game, member, feature).
    masks: BySide  # Boolean: (game, action), or for a team (game, member, action).
    rewards: np.ndarray  # float32: (side, game).
    outcomes: np.ndarray  # (side, game): 1, 0 or -1 where an episode has ended, and else 0.
    terminated: np.ndarray  # The episode has ended, and the observations are the next one's first.
    truncated: np.ndarray  # The same, where a time limit ended it.
    game_starts: np.ndarray  # The observations are a game's first, in a new episode or in a match.


class Labels(NamedTuple):
    """Who played against a side on the latest step, and how."""

    types: np.ndarray  # (game,): indexes `opponent_types`. An open side is -1.
    actions: np.ndarray  # (game,), or for a team (game, member).


class GameBatch(Adapter):
    """A batch of games, made by `make_batch`. A finished episode restarts within the same step."""

    _two_sided = True

    def __init__(self, game: str, n: int, seed: int | None, player: Any, **options: Any) -> None:
        if options.get("dict_observations"):
            raise ValueError("make_batch takes no dict_observations: every step has its masks")
        self._open(game, n, options, player)
        batch = self.batch
        self.size = int(n)
        self.team_sizes, self.action_counts = batch.team_sizes, batch.action_counts
        self.open_sides = tuple(side for side in (LEFT, RIGHT) if batch.seats[side].is_open)
        self._next_seed = checked_seed(seed)
        self._player_shapes = [(self.size,) + (size,) * (size > 1) for size in self.team_sizes]
        self._action_shapes = [
            shape if side in self.open_sides else None
            for side, shape in enumerate(self._player_shapes)
        ]
        self._start(n)

    def _start(self, size: int) -> None:
        self._cycler = Cycler(self.batch, self.labels)
        self._readable_sides = self._cycler.readable_sides

    def _seed_of_reset(self, given: int | None) -> int | None:
        seed, self._next_seed = self._next_seed if given is None else checked_seed(given), None
        return seed

    def _check_sides(self, left: Any, right: Any) -> None:
        left_shape, right_shape = self._action_shapes
        if (left is None) != (left_shape is None) or (right is None) != (right_shape is None):
            sides = " and ".join(f"{SIDE_NAMES[side]}=" for side in self.open_sides)
            raise ValueError(f"step takes the actions of the open sides alone: {sides or 'none'}")

    @property
    def unwrapped(self) -> GameBatch:
        """The batch itself, so that code for the other interfaces can read it too."""
        return self

    @property
    def observation_spaces(self) -> tuple[LayoutBox, LayoutBox]:
        """By side, what one player observes, with its `layout`."""
        return self.batch.spaces

    @property
    def state_spaces(self) -> tuple[LayoutBox, ...]:
        """By side, the space of `state`."""
        return self.batch.state_spaces

    def reset(self, seed: int | None = None) -> Step:
        """Start an episode in every game. The first reset takes `make_batch`'s seed by default."""
        self._cycler.reset(self._seed_of_reset(seed))
        self._auto_render()
        left, right = (self.observe(s) if s in self.open_sides else (None,) * 2 for s in range(2))
        return Step(
            observations=(left[0], right[0]),
            masks=(left[1], right[1]),
            rewards=np.zeros((2, self.size), np.float32),
            outcomes=np.zeros((2, self.size), np.int8),
            terminated=np.zeros(self.size, bool),
            truncated=np.zeros(self.size, bool),
            game_starts=np.ones(self.size, bool),
        )

    def step(self, left: Any = None, right: Any = None) -> Step:
        """Play each open side's actions: integers as (game,), or for a team (game, member)."""
        batch, (left_shape, right_shape) = self.batch, self._action_shapes
        self._check_sides(left, right)
        if left_shape:
            batch.set_actions(LEFT, left, left_shape)
        if right_shape:
            batch.set_actions(RIGHT, right, right_shape)
        # By keyword, this would cost a small batch a tenth of its step.
        step = tuple.__new__(Step, self._cycler.cycle())
        if self.render_mode:
            self._auto_render()
        return step

    def observe(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a side's present observations and masks. A seated side's need `labels=True`."""
        return self._cycler.observe(self._readable(side))

    def state(self, side: int = LEFT) -> np.ndarray:
        """Return every game without fog, as the side faces it."""
        return self.batch.state(checked_side(side))

    def opponent_labels(self, side: int = LEFT) -> Labels:
        """Return the type and the actions of the side's opponent on the latest step."""
        self.batch.require_reset()
        return Labels(*self._cycler.labels(checked_side(side)))

    def endings(self, side: int = LEFT) -> Endings:
        """Return the last observations, masks and states of the episodes that have just ended."""
        views = self._cycler.last_views(self._readable(side))
        return Endings(self._cycler.restarted_games(), *views)

    def truncated_games(self, side: int = LEFT) -> Endings:
        """Return the same of the games that a time limit has just ended within their matches."""
        games = self.batch.truncated_games()
        return Endings(games, *self._cycler.views(self._readable(side), games, ended=True))

    def episode_totals(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the returns, as (side, episode), and the lengths of the episodes in `endings`."""
        records = self._cycler.last_records()
        return records["match_reward"].T.copy(), records["match_steps"].copy()

    def render(self, game: int = 0) -> Any:
        """Show the game with this number in the batch's `render_mode`."""
        return self._render_game(game)

    def _readable(self, side: int) -> int:
        if checked_side(side) not in self._readable_sides:
            raise ValueError("a seated side's observations are labels: give labels=True")
        return side


def checked_side(side: int) -> int:
    if side not in (LEFT, RIGHT):
        raise ValueError(f"a side is 0 (left) or 1 (right), not {side!r}")
    return side


def make_batch(
    env_id: str,
    n: int,
    seed: int | None = 0,
    *,
    player: Any = None,
    device: Any = None,
    **options: Any,
) -> GameBatch:
    """Make `n` games that take and return plain arrays, for either side or for both.

    :param env_id: a registered id, such as "opponent_envs/Soccer-v0".
    :param n: how many games.
    :param seed: seeds the first `reset`. None takes new entropy.
    :param player: who plays the left side, in any form that `opponent` takes. None leaves it open.
    :param device: "cpu": keep the games in torch tensors, and take and return tensors.
    :param options: `opponent`, which plays the right side: by default the game's usual one, and
        None leaves it open. Also `match_length`, `max_cycles`, `switch_per_game`,
        `switch_per_step`, `adaptive`, `reveal_opponent`, `sight`, `detection`, `noise`,
        `fog_opponent`, `labels`, `render_mode`, `threads` and the game's own options.
    """
    entry = find(env_id)
    options = {"opponent": entry.setup(**options).opponent} | entry.defaults | options
    if device is not None:
        from opponent_envs.adapters.tensors import TensorBatch

        return TensorBatch(entry.game, n, seed, player, device, env_id=env_id, **options)
    return GameBatch(entry.game, n, seed, player, env_id=env_id, **options)
