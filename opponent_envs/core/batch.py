"""A batch of running games. A single env is a batch of one."""

import numbers
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from opponent_envs.core.game import Game
from opponent_envs.core.kernels import REFUSE, REFUSED, RESTART, SKIP, Kernels, build_kernels
from opponent_envs.core.layout import Feature, LayoutBox
from opponent_envs.core.options import Episode, Fog, Opposition
from opponent_envs.core.policies import Policy
from opponent_envs.core.record import BOTH, LEFT, RIGHT, RUNNING, SIDE_NAMES, interned
from opponent_envs.core.seat import Seat
from opponent_envs.core.seating import Seating
from opponent_envs.core.streams import game_keys
from opponent_envs.core.threads import Threads
from opponent_envs.core.turn import Turn

MAX_BYTES = 2**32
_SIDES = (LEFT, RIGHT)
_FLOAT, _FLAG = np.dtype(np.float32), np.dtype(np.int8)


class Batch:
    """Runs `size` games in lock-step. A side whose player is None takes the caller's actions."""

    def __init__(
        self,
        game: Game,
        size: int,
        left: Any = None,
        right: Any = None,
        episode: Episode | None = None,
        fog: Fog | None = None,
        opposition: Opposition | None = None,
        threads: int = 1,
        tight: bool = False,
    ) -> None:
        self.game, self._threads = game, threads
        self.team_sizes = tuple(game.team_size(side) for side in _SIDES)
        self.action_counts = tuple(game.action_count(side) for side in _SIDES)
        features = [game.observation_features(side) for side in _SIDES]
        # By side: a game's rows, their width and their masks' width.
        self._row_shapes = list(zip(self.team_sizes, map(len, features), self.action_counts))
        self.sides_alike = self._row_shapes[LEFT][1:] == self._row_shapes[RIGHT][1:]
        if self.sides_alike:
            self._row_shapes.append((sum(self.team_sizes), *self._row_shapes[LEFT][1:]))
        template, episode = (
            game.tight_template() if tight else game.template(),
            episode or Episode(),
        )
        self.size = self._checked_size(size, template.itemsize)
        self.opposition = opposition = opposition or Opposition()
        self.episode = episode
        right_space = LayoutBox.of(features[RIGHT])
        opponents = self._opponent_seat(right, right_space)
        if opposition.reveal_opponent and opponents.is_open:
            raise ValueError("reveal_opponent needs an opponent")
        self.revealed = opponents.members.tolist() if opposition.reveal_opponent else []
        told = [Feature(f"opponent_is_{opponents.names[k]}", history=True) for k in self.revealed]
        self.spaces = LayoutBox.of([*features[LEFT], *told]), right_space
        self.seating = Seating([Seat(game, LEFT, self.spaces[LEFT], left), opponents])
        self.deciders = {side for side in _SIDES if self.seats[side].is_open} or {LEFT}
        self.takes_turns = game.rules.mover is not None
        if self.takes_turns and max(self.team_sizes) > 1:
            raise ValueError("a game of turns has one player on each side")

        self.records = np.repeat(template, size)
        self.records["number"] = self._all = np.arange(size)
        self.records["lineup"] = RIGHT
        self.records["team_size"] = self.team_sizes
        self.records["action_count"] = self.action_counts
        self.records["decides"] = [side in self.deciders for side in _SIDES]
        self.records["script_count"] = len(game.scripts)
        for name in ("switch_per_game", "switch_per_step", "adaptive"):
            self.records[name] = getattr(opposition, name)
        self.actions = np.zeros((2, size, max(self.team_sizes)), np.int64)
        self._seeded, self._started = np.zeros(size, bool), False
        self._cycles = False
        self._table_scripts = self.seating.scripts
        self._table_shapes: list[tuple[int, ...]] = []
        self._bind()
        self.set_episode(episode)
        self.set_fog(fog or Fog())

    @property
    def seats(self) -> tuple[Seat, Seat]:
        """Who is drawn for each side when an episode starts."""
        return self.seating.seats[LEFT], self.seating.seats[RIGHT]

    def _opponent_seat(self, opponent: Any, space: LayoutBox, earlier: Sequence[Seat] = ()) -> Seat:
        if self.game.fixed_opponent and opponent != self.game.default_opponent:
            raise ValueError(f"this game's only opponent is {self.game.default_opponent!r}")
        seat = Seat(self.game, RIGHT, space, opponent, earlier)
        if self.opposition.changes:
            seat.check_can_change(self.opposition, self.episode.match_length)
        return seat

    def set_opponent(self, opponent: Any, records: np.ndarray | None = None) -> None:
        """Seat another opponent from each game's next episode on. A refusal changes nothing.

        :param records: stand in for its own, if the games run elsewhere.
        """
        if opponent is None or self.seats[RIGHT].is_open:
            raise ValueError(
                "set_opponent replaces one opponent with another, and cannot open the right side "
                "or fill an open one: make the env with opponent= for that"
            )
        seating = self.seating
        seat = self._opponent_seat(opponent, self.spaces[RIGHT], seating.seats[RIGHT:])
        if self.revealed and (new := set(seat.members.tolist()) - set(self.revealed)):
            raise ValueError(
                f"reveal_opponent has no column for {seat.names[min(new)]}: set_opponent can "
                "then choose only among the opponents that the env was made with"
            )
        if not seat.scripts <= self._table_scripts:
            self._load_tables(self._table_scripts, self._table_shapes)  # Still the same data?
            self._load_tables(self._table_scripts | seat.scripts, [])
        self.seating = seating.with_opponent(seat, self.records if records is None else records)

    def _checked_size(self, size: int, record_bytes: int) -> int:
        observed_bytes = 4 * max(rows * width for rows, width, _ in self._row_shapes[:BOTH])
        limit = min(self.game.max_games, MAX_BYTES // (record_bytes + observed_bytes))
        if not (isinstance(size, numbers.Integral) and 1 <= size <= limit):
            raise ValueError(f"a batch of this game holds 1 to {limit:,} games, not {size!r}")
        return int(size)

    def _load_tables(self, scripts: set[str], expected_shapes: list[tuple[int, ...]]) -> None:
        # Looked up again, not copied: quiz bowl's take megabytes, and a process shares one set.
        tables = self.game.tables_for(scripts)
        shapes = [part.shape for part in (tables if isinstance(tables, tuple) else [tables])]
        if expected_shapes not in ([], shapes):
            raise ValueError("this env's data has been replaced since it was made: make it again")
        self._tables, self._table_scripts, self._table_shapes = tables, scripts, shapes

    def _loops(self) -> Kernels:
        return build_kernels(self.game.rules, self.records.dtype)

    def _bind(self) -> None:
        self.records = self.records.view(interned(self.records.dtype))
        self._load_tables(self._table_scripts, self._table_shapes)
        # Games that have ended and moved on: truncated ones at their numbers, then those that
        # `cycle` restarted, close together to stay in the cache.
        parts = 2 if self._cycles else self.episode.match_length > 1
        self.kept = np.zeros(parts * self.size, self.records.dtype)
        loops = self._loops()
        playing = ("step", "cycle", "reply")
        bound: dict[str, Any] = {name: partial(getattr(loops, name), self.kept) for name in playing}
        loops = compiled = loops._replace(**bound)
        if self._threads > 1:
            threads = Threads(compiled, self._threads)
            compiled = compiled._replace(step=threads.step, observe=threads.observe)
        self._kernels = self.game.kernels(compiled)
        # One kernel can do a whole cycle only if nothing in Python has a part in the step.
        self.can_cycle = self._kernels is loops and type(self) is Batch and not self.revealed
        teams = zip(self.actions, self.team_sizes)
        self._slots = [each[:, 0] if size == 1 else each[:, :size] for each, size in teams]
        # Live views: whoever hands these out must copy them.
        self.rewards, self.status = self.records["reward"], self.records["status"]
        self.returns = self.records["match_reward"][:, LEFT]
        self.lengths = self.records["match_steps"]
        self._scores = self.records["match_score"]

    def __getstate__(self) -> dict[str, Any]:
        bound = (
            "_kernels",
            "_tables",
            "_slots",
            "rewards",
            "status",
            "returns",
            "lengths",
            "_scores",
        )
        state = {name: value for name, value in vars(self).items() if name not in bound}
        return state | {"kept": self.kept[self.truncated_games()]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()
        self.kept[self.truncated_games()] = state["kept"]

    @cached_property
    def state_spaces(self) -> tuple[LayoutBox, ...]:
        return tuple(LayoutBox.of(self.game.state_features(side)) for side in _SIDES)

    def set_episode(self, episode: Episode) -> None:
        if episode.match_length != self.episode.match_length:
            raise ValueError("a batch keeps the match_length that it was made with")
        self.episode = episode
        self.records["match_length"] = episode.match_length
        self.records["step_limit"] = episode.max_cycles or np.iinfo(np.int64).max

    def set_fog(self, fog: Fog) -> None:
        """Change the fog. Running games end, since they remember what the old fog let through."""
        if fog.active and self.game.rules.position is None:
            raise ValueError(f"{type(self.game).__name__} has no positions, so it takes no fog")
        self.fog = fog
        self.records["fogged"] = fog.active, fog.active and fog.fog_opponent
        self.records["sight"] = np.inf if fog.sight is None else fog.sight
        self.records["detection"], self.records["noise"] = fog.detection, fog.noise
        self.records["sees"] = True
        self._started = False

    def reset(
        self, seed: int | Sequence[int | None] | None = None, which: np.ndarray | None = None
    ) -> None:
        """Start a new episode in every game, or in those marked in `which`."""
        if which is not None:
            self.require_reset()
        games = self._all if which is None else self._all[which]
        # Until it is seeded, a game takes new entropy at each reset, so that copies differ.
        if seed is not None or not self._seeded.all():
            keys, given = self._keys(seed)
            fresh = games[given[games] | ~self._seeded[games]]
            self.records["key"][fresh], self.records["matches"][fresh] = keys[fresh], 0
            self._seeded[fresh] = given[fresh]
        self._kernels.restart(self.records, self._tables, self.seating.lineups, games)
        self._started = True
        if self.takes_turns:
            self._reply()

    def forget_seeds(self) -> None:
        """Let every reset take new entropy, until one is given a seed."""
        self._seeded[:] = False

    def _keys(self, seed: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return a key for each game, and whether it comes from a seed."""
        if np.ndim(seed) == 0:
            return game_keys(seed, self.size), np.full(self.size, seed is not None)
        if len(seed) != self.size:
            raise ValueError(f"give one seed, or one for each of the {self.size} games")
        keys = np.concatenate([game_keys(each, 1) for each in seed])
        return keys, np.array([each is not None for each in seed])

    def restart(self, games: np.ndarray) -> None:
        """Start the next episode of the games with these numbers."""
        self._kernels.restart(self.records, self._tables, self.seating.lineups, self._all[games])
        if self.takes_turns:
            self._reply()

    def set_actions(self, side: int, actions: Any, shape: tuple[int, ...]) -> None:
        """Take one side's actions for the next step, which must have the adapter's `shape`."""
        actions, slots = _integers(actions, shape, "actions"), self._slots[side]
        slots[...] = actions if shape == slots.shape else actions.reshape(slots.shape)

    def step(self, restart_finished: bool = False) -> int:
        """Play `self.actions` and return how many episodes ended.

        With `restart_finished`, a finished game spends this step on starting its next episode.
        """
        return self._step(RESTART if restart_finished else REFUSE)

    def step_running(self) -> None:
        """Step the games that are not over, and leave the others as they are."""
        self._step(SKIP)

    def play_out(self) -> None:
        """Let the seated players finish every game's episode."""
        while not self.status.all():
            self.step_running()

    def _step(self, if_finished: int) -> int:
        if not self._started or self.seating.needs_care:
            self._prepare(if_finished)
        running = self.status == RUNNING if self.awaits_replies else None
        ended = self._kernels.step(
            self.records, self._tables, self.seating.lineups, self.actions, if_finished
        )
        if ended == REFUSED:
            self._check_step(if_finished)
        if running is None:
            return ended
        self._reply()
        return int(np.count_nonzero(self.status[running]))

    @property
    def awaits_replies(self) -> bool:
        """Whether a policy has to be asked in the middle of a step."""
        return self.takes_turns and not self.deciders.issuperset(self.seating.policy_sides)

    def _reply(self) -> None:
        """In a game of turns, let the other side move until one that decides has to."""
        arguments, asked = (self.records, self._tables, self.seating.lineups, self.actions), False
        try:
            while self._kernels.reply(*arguments, asked):
                self._ask_policies(RIGHT if LEFT in self.deciders else LEFT)
                asked = True
        except BaseException as error:
            self._abandon(error)
            raise

    def _abandon(self, error: BaseException) -> None:
        self._started = False
        notes = [note.split("; no game")[0] for note in getattr(error, "__notes__", ())]
        error.__notes__ = [*notes, "the envs were stopped in mid-step: call reset()"]

    def allow_cycles(self) -> None:
        """Make room for the episodes that `cycle` restarts, if `can_cycle`."""
        if self.can_cycle:
            self._cycles = True
            self._bind()

    def cycle(self, outputs: tuple[np.ndarray | None, ...]) -> int:
        """Run the kernel of that name, after `allow_cycles`, and return how many episodes ended."""
        if not self._started or self.seating.needs_care:
            self._prepare(REFUSE)
        ended = self._kernels.cycle(
            self.records, self._tables, self.seating.lineups, self.actions, *outputs
        )
        if ended == REFUSED:
            self._check_step(REFUSE)
        return ended

    def _prepare(self, if_finished: int) -> None:
        self.require_reset()
        if self.seating.has_former:
            self.seating = self.seating.pruned(self.records)
        if sides := self.seating.policy_sides:
            if not self._kernels.accepts(self.records, self.actions, if_finished):
                self._check_step(if_finished)
            for side in self.deciders.intersection(sides) if self.takes_turns else sides:
                self._ask_policies(side)

    def _check_step(self, if_finished: int) -> None:
        if if_finished == REFUSE and self.status.any():
            raise ResetNeeded("the episode is over: call reset() before stepping again")
        for side in _SIDES:
            self.check_range(side, self.actions[side], f"the {SIDE_NAMES[side]} side")

    def check_range(self, side: int, actions: np.ndarray, who: str) -> None:
        count = self.action_counts[side]
        outside = actions[(actions < 0) | (actions >= count)]
        if outside.size:
            raise ValueError(f"{who} played {outside[0]}; an action is an integer 0..{count - 1}")

    def require_reset(self) -> None:
        if not self._started:
            raise ResetNeeded("call reset() first")

    def _ask_policies(self, side: int) -> None:
        team_size = self.team_sizes[side]
        count = self.size * team_size
        numbers, starts, draws = (
            np.empty((2, count), int),
            np.empty((2, count), bool),
            np.empty(count),
        )
        self._kernels.turn(self.records, side, numbers, starts, draws)
        turn = Turn(*self.observe(side), numbers[0], starts[0], starts[1], draws)
        for kind, policy, rows in self.seating.policies(side, self.records, numbers[1]):
            if playing := int(np.count_nonzero(rows)):
                actions = self.ask(side, kind, policy, turn, rows)
                games = slice(None) if playing == count else rows[::team_size]
                self.actions[side, games, :team_size] = actions.reshape(-1, team_size)

    def ask(self, side: int, kind: int, policy: Policy, turn: Turn, rows: np.ndarray) -> np.ndarray:
        """Return a seated policy's actions for these rows, checked."""
        who = f"opponent {self.seats[side].names[kind]}"
        try:
            actions = policy(turn, rows)
        except Exception as error:
            error.add_note(f"raised by {who}; no game was stepped")
            raise
        actions = _integers(actions, (int(np.count_nonzero(rows)),), f"the actions of {who}")
        self.check_range(side, actions, who)
        return actions

    def results(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return new arrays of the left side's rewards, the status, and its outcomes once over."""
        results = np.empty(self.size), np.empty(self.size, _FLAG), np.empty(self.size, np.int64)
        self._kernels.results(self.records, *results)
        return results

    def game_starts(self) -> np.ndarray:
        """Mark the games that the last step began within a match."""
        return (self.records["steps"] == 0) & (self.records["match_steps"] > 0)

    def truncated_games(self) -> np.ndarray:
        """Return the games that the last step truncated while their match goes on."""
        games = self.records["follows_truncation"].nonzero()[0]
        if not len(games):
            return games
        return games[(self.records["steps"][games] == 0) & (self.status[games] == RUNNING)]

    def _select(self, games: np.ndarray | None, ended: bool) -> tuple[np.ndarray, np.ndarray]:
        if games is None:
            return self.records, self._all
        return (self.kept, games) if ended else (self.records, self._all[games])

    def observe(
        self, side: int, games: np.ndarray | None = None, ended: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return new arrays of observations and masks, with a row per player of each game.

        `side` may be BOTH if `sides_alike`. With `ended`, `games` are places in `kept`.
        """
        if not self._started:
            self.require_reset()
        records, games = self._select(games, ended)
        rows, width, action_count = self._row_shapes[side]
        rows *= len(games)
        observations, masks = np.empty((rows, width), _FLOAT), np.empty((rows, action_count), _FLAG)
        self._kernels.observe(records, self._tables, games, side, observations, masks)
        if self.revealed and side == LEFT:
            told = records["type"][games, RIGHT, None] == self.revealed
            observations = np.hstack([observations, told.repeat(self.team_sizes[LEFT], 0)])
        return observations, masks

    def state(
        self, side: int = LEFT, games: np.ndarray | None = None, ended: bool = False
    ) -> np.ndarray:
        """Return each game's whole state, as one side faces it."""
        self.require_reset()
        records, games = self._select(games, ended)
        states = np.empty((len(games), len(self.state_spaces[side].layout)), np.float32)
        self._kernels.state(records, self._tables, games, side, states)
        return states

    def outcomes(self, side: int) -> np.ndarray:
        """Return 1, 0 or -1 for each game: whether the side has won more games of its match."""
        signs = np.sign(self._scores.astype(np.int64))
        return signs if side == LEFT else -signs

    def labels(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the type of the side's opponent and its last actions, for each game."""
        return opponent_labels(self.records, side, self.team_sizes[1 - side])

    def record(self, index: int) -> Any:
        """Return one game's live record."""
        self.require_reset()
        return self.records[index]

    def close(self) -> None:
        """Release what the games hold. Compiled ones hold nothing."""


def opponent_labels(
    records: np.ndarray, side: int, opponents: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return `Batch.labels` of any records, given the size of the opposing team."""
    actions = records["actions"][:, 1 - side, :opponents].astype(np.int64)
    types = records["last_type"][:, 1 - side].astype(np.int64)
    return types, actions[:, 0] if opponents == 1 else actions


def _integers(actions: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    array = np.asarray(actions)
    if array.shape != shape or array.dtype.kind not in "iub":
        got = f"{array.dtype} of shape {array.shape}"
        raise ValueError(f"{what} must be integers of shape {shape}, not {got}")
    return array
