"""A batch of outside envs. The core's kernels keep its matches, mixtures and switches."""

import contextlib
import numbers
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from opponent_envs.core.batch import MAX_BYTES, Batch
from opponent_envs.core.kernels import RESTART
from opponent_envs.core.layout import LayoutBox
from opponent_envs.core.policies import Policy, make_policy
from opponent_envs.core.record import BOTH, LEFT, RIGHT, RUNNING, SIDE_NAMES, TRUNCATED
from opponent_envs.core.seat import Seat, loaded
from opponent_envs.core.seating import Seating
from opponent_envs.core.waiting import waiting
from opponent_envs.outside import rules
from opponent_envs.outside.drivers import ParallelDriver
from opponent_envs.outside.game import OutsideGame
from opponent_envs.outside.policies import Named
from opponent_envs.outside.scene import Scene, Shown
from opponent_envs.outside.table import Table

MAX_ENVS = 4096
MAX_MOVES_IN_A_STEP = 100_000
_SIDES = (LEFT, RIGHT)


class OutsideBatch(Batch):
    """A step lasts until an open side has to decide again, or the left one if neither is open."""

    game: OutsideGame

    def __init__(self, game: OutsideGame, size: int, left: Any, right: Any, **groups: Any) -> None:
        self._named: dict[tuple[int, str], Policy] = {}
        self._asking = self._warned = False
        groups["threads"] = 1  # Python envs hold the interpreter's lock.
        super().__init__(game, size, left, right, **groups)
        left_seat = self._with_named(self.seats[LEFT], LEFT, self.spaces[LEFT])
        self.seating = Seating([left_seat, self.seats[RIGHT]])
        rows = game.blank_rows(self.size)
        self.tables = [Table(game, sorted(self.deciders), rows, n) for n in range(self.size)]
        self._takes_turns = not isinstance(self.tables[0].driver, ParallelDriver)
        noted = np.zeros((*rows.moving.shape, game.recent_actions + rows.masks.shape[3] + 1), "i4")
        self._sheets = self._tables = rules.Sheets(
            *rows,
            noted=noted,
            shown=noted.copy(),
            reports=np.zeros((self.size, 4)),
            seeds=np.zeros(self.size, np.int64),
        )
        self._due = np.zeros(self.size, bool)  # The games that are about to make a move.
        # By game and side: the observations, masks and state with which a game was truncated.
        self._endings: dict[int, list[tuple[np.ndarray, ...]]] = {}

    def _checked_size(self, size: int, record_bytes: int) -> int:
        observed_bytes = 4 * sum(rows * width for rows, width, _ in self._row_shapes[:BOTH])
        limit = min(MAX_ENVS, MAX_BYTES // (record_bytes + 2 * observed_bytes))
        if not (isinstance(size, numbers.Integral) and 1 <= size <= limit):
            raise ValueError(f"a batch of this game holds 1 to {limit:,} games, not {size!r}")
        return int(size)

    def _load_tables(self, scripts: set[str], expected_shapes: list[tuple[int, ...]]) -> None:
        self._tables = vars(self).get("_sheets")

    def _bind(self) -> None:
        super()._bind()
        self._compiled = self._kernels
        self._kernels = self._kernels._replace(restart=self._restart, turn=self._turn)
        self._scenes: dict[int, Scene] = {}

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: state[name] for name in state.keys() - {"_compiled", "_scenes"}}

    def _opponent_seat(self, opponent: Any, space: LayoutBox, earlier: Sequence[Seat] = ()) -> Seat:
        return self._with_named(super()._opponent_seat(opponent, space, earlier), RIGHT, space)

    def _with_named(self, seat: Seat, side: int, space: LayoutBox) -> Seat:
        """Give a seat the policies of its named opponents, which it took for compiled scripts."""
        game = self.game
        for name in sorted(seat.scripts - {"random"}):
            if side == LEFT and not self.sides_alike:
                raise ValueError(f"{name} plays the right side, whose spaces are not the left's")
            if (side, name) not in self._named:
                policy = make_policy(game, side, space, loaded(game.recipe.opponents[name]))
                assert policy is not None
                self._named[side, name] = Named(waiting(policy))
            seat.policies[game.scripts.index(name)] = self._named[side, name]
        seat.policies.update({kind: waiting(policy) for kind, policy in seat.policies.items()})
        return seat

    def _turn(self, records: np.ndarray, side: int, *out: np.ndarray) -> None:
        rules.turn(records, self._sheets, self._due, side, *out)

    def _restart(self, *arguments: Any) -> None:
        self._compiled.restart(*arguments)
        self._started = True
        try:
            self._begin_games()
        except BaseException as error:
            self._abandon(error)
            raise

    def _step(self, if_finished: int) -> int:
        if not self._started:
            self.require_reset()
        if self.seating.has_former:
            self.seating = self.seating.pruned(self.records)
        if not self._compiled.accepts(self.records, self.actions, if_finished):
            self._check_step(if_finished)
        games = np.logical_not(self.status, self._due).nonzero()[0].tolist()
        self._ask(games)
        try:
            self._play_on(self._move(games, True))
            over = self._report(games)
            ended = self._compiled.step(
                self.records, self._sheets, self.seating.lineups, self.actions, if_finished
            )
            if over or if_finished == RESTART:
                self._begin_games()
        except BaseException as error:
            self._abandon(error)
            raise
        return ended

    def _ask(self, games: list[int]) -> None:
        """Have the seated policies choose, in the due games where they are to move."""
        for side in self.seating.policy_sides:
            if any(side in self.tables[game].driver.moving_teams for game in games):
                self._asking = True
                try:
                    self._ask_policies(side)
                finally:
                    self._asking = False

    def _move(self, games: list[int], opens_step: bool) -> list[int]:
        """Make one move in each of the due games, and return those that must make another."""
        sheets, tables, deciders = self._sheets, self.tables, self.deciders
        strayed = rules.settle(self.records, sheets, self._due, self.actions, opens_step)
        if strayed >= 0 and not self._warned:
            self._warned = True
            warnings.warn(
                f"the {SIDE_NAMES[strayed]} side chose a masked action. In an outside game, one of "
                "the allowed actions is then played at random",
                stacklevel=1,
            )
        left, right = self.actions.tolist()
        unfinished = []
        for game in games:
            table = tables[game]
            # A game that ended before its decider's first turn has only to be paid.
            if table.driver.movers and table.move((left[game], right[game])):
                sheets.shown[game] = sheets.noted[game]
            if not table.waits_for(deciders):
                unfinished.append(game)
        return unfinished

    def _play_on(self, games: list[int]) -> None:
        """Let the seated players move in these games, until a decider has to."""
        moves = 0
        while games:
            if (moves := moves + 1) > MAX_MOVES_IN_A_STEP:
                raise ValueError(
                    f"the opponent has made {MAX_MOVES_IN_A_STEP:,} moves running: the env must "
                    "end, or give the other side a turn"
                )
            self._due[:] = False
            self._due[games] = True
            self._ask(games)
            games = self._move(games, False)

    def _report(self, games: list[int]) -> bool:
        """Hand the rules what this step brought, and tell whether any env is over."""
        over, reports, tables = False, self._sheets.reports, self.tables
        for game in games:
            reports[game] = report = tables[game].report()
            if report[rules.STATUS] != RUNNING:
                over = True
                if report[rules.STATUS] == TRUNCATED and self.episode.match_length > 1:
                    just = np.array([game])
                    self._endings[game] = [
                        (*self.observe(side, just), self.state(side, just)) for side in _SIDES
                    ]
        return over

    def _begin_games(self) -> None:
        """Reset the envs of the games that the rules have begun, and play their openings."""
        seeds, tables = self._sheets.seeds, self.tables
        games = seeds.nonzero()[0].tolist()
        for game in games:
            tables[game].begin(seeds.item(game))
            seeds[game] = 0
        self._play_on([game for game in games if not tables[game].waits_for(self.deciders)])

    def observe(
        self, side: int, games: np.ndarray | None = None, ended: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        if ended:
            return self._ending(side, games, 0), self._ending(side, games, 1)
        # A policy is shown what it needs already. Another row is read only if it is asked for.
        if self._takes_turns and self._started and not self._asking:
            for table in self.tables if games is None else map(self.tables.__getitem__, games):
                for each in _SIDES if side == BOTH else (side,):
                    table.driver.refresh(each)
        return super().observe(side, games)

    def state(
        self, side: int = LEFT, games: np.ndarray | None = None, ended: bool = False
    ) -> np.ndarray:
        self.require_reset()
        if ended:
            return self._ending(side, games, 2)
        chosen = self._all if games is None else self._all[games]
        states = np.empty((len(chosen), len(self.state_spaces[side].layout)), np.float32)
        for row, game in enumerate(chosen.tolist()):
            states[row] = self.tables[game].driver.state(side)
        return states

    def _ending(self, side: int, games: np.ndarray | None, part: int) -> np.ndarray:
        chosen = (self._all if games is None else self._all[games]).tolist()
        sides = _SIDES if side == BOTH else (side,)
        if not chosen:
            nothing = np.zeros(0, int)
            return (*self.observe(side, nothing), self.state(sides[0], nothing))[part]
        return np.concatenate([self._endings[n][each][part] for each in sides for n in chosen])

    def record(self, index: int) -> Any:
        if index not in self._scenes:
            self._scenes[index] = Scene(self.tables[index])
        return Shown(super().record(index), self._scenes[index])

    def close(self) -> None:
        """Close every env."""
        with contextlib.ExitStack() as closing:
            for each in (*self._scenes.values(), *(table.driver.env for table in self.tables)):
                closing.callback(each.close)
