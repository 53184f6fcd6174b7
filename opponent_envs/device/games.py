"""Runs a batch's games on a device. Unless a player is asked on the host, nothing waits for it."""

from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.error import ResetNeeded
from torch import Tensor

from opponent_envs.core.batch import Batch
from opponent_envs.core.jit import source_digest
from opponent_envs.core.kernels import rules_digest
from opponent_envs.core.options import Fog
from opponent_envs.core.record import LEFT, RIGHT, RUNNING, TERMINATED, TRUNCATED
from opponent_envs.core.streams import game_keys
from opponent_envs.core.turn import Turn
from opponent_envs.device.launching import Launcher
from opponent_envs.device.players import Players
from opponent_envs.device.records import Records
from opponent_envs.device.threads import ANSWER, PLAY, REPLY, build_threads

MAX_GAMES = 2**22
_SETTINGS = ("step_limit", "fogged", "sight", "detection", "noise")  # Those that may be changed.


class Views(NamedTuple):
    """What a side sees, with a row for each player, and the states as it faces them."""

    observations: Tensor
    masks: Tensor
    states: Tensor


class Played(NamedTuple):
    """Every game as the latest step left it, before the finished ones were restarted."""

    ended: Tensor
    types: Tensor  # (game, side)
    actions: Tensor  # (game, side, member)
    returns: Tensor  # (game, side)
    lengths: Tensor
    views: dict[int, Views]  # By side. Only ended games' rows mean anything.


class DeviceGames:
    """`batch` holds one game on the host, which is never played: it has the seats and settings."""

    def __init__(self, batch: Batch, size: int, launcher: Launcher, labelled: bool) -> None:
        self.batch, self.size, self.device, self._launcher = batch, size, launcher.device, launcher
        self.readable_sides = [s for s in (LEFT, RIGHT) if labelled or batch.seats[s].is_open]
        self.records = Records(launcher, batch.records, size)
        self._kept = Records(launcher, batch.records, size if batch.episode.match_length > 1 else 1)
        self.records["number"][:] = torch.arange(size)
        self.actions = self._zeros(2, size, max(batch.team_sizes), dtype=torch.int64)
        self._waiting = self._zeros(size, dtype=torch.bool)
        self._all = ~self._waiting
        self._revealed = torch.tensor(batch.revealed, device=self.device)
        self._threads = build_threads(batch.game.rules)
        digest = rules_digest(batch.game.rules, batch.records.dtype)
        self._digest = digest and source_digest([build_threads.__wrapped__], digest)
        self._seeded = False
        self._fog: Fog | None = None  # The fog that the running games began under.
        self.players = Players(batch, self.records)
        self._take_seating()

    def _zeros(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(shape, dtype=dtype, device=self.device)

    def _run(self, thread: Any, records: Records, members: int, *rest: Any) -> None:
        self._launcher.run(thread, self._digest, records.array, members, *rest)

    def _take_seating(self) -> None:
        seating, upload = self.batch.seating, self._launcher.upload
        tables = self.batch.game.tables_for(seating.scripts)
        self._tables = tuple(map(upload, tables)) if isinstance(tables, tuple) else upload(tables)
        self._lineups = upload(seating.lineups)
        self.players.take_seating()

    def set_opponent(self, opponent: Any) -> None:
        columns = np.zeros(self.size, [(name, "i8") for name in ("lineup", "status", "matches")])
        for name in columns.dtype.names or ():
            columns[name] = self.records[name].cpu().numpy()
        self.batch.set_opponent(opponent, columns)
        self.records["lineup"][:] = torch.tensor(columns["lineup"].copy())
        self._take_seating()

    def take_settings(self) -> None:
        """Give every game the host's step limit and fog."""
        for name in _SETTINGS:
            self.records[name][:] = torch.tensor(self.batch.records[name])

    def require_reset(self) -> None:
        if self._fog is not self.batch.fog:
            raise ResetNeeded("call reset() first")

    def reset(self, seed: int | None) -> None:
        if seed is not None or not self._seeded:
            self.records["key"][:] = torch.as_tensor(game_keys(seed, self.size).view(np.int64))
            self.records["matches"].zero_()
            self._seeded = seed is not None
        self.take_settings()
        self.records["sees"].fill_(1)
        self._fog = self.batch.fog
        self._restart(self._all)
        self.played = self._as_played(~self._all)

    def _restart(self, wanted: Tensor) -> None:
        self._run(self._threads.restart, self.records, 1, self._tables, self._lineups, wanted)
        self._reply()

    def _step(self, mode: int) -> None:
        arguments = self._tables, self._lineups, self._kept.array, self.actions, self._waiting
        self._run(self._threads.step, self.records, 1, *arguments, mode)

    def _reply(self) -> None:
        if not self.batch.takes_turns:
            return
        self._step(REPLY)
        try:
            while self.batch.awaits_replies and self._waiting.any():
                self._ask(RIGHT if LEFT in self.batch.deciders else LEFT)
                self._step(ANSWER)
        except BaseException:
            self._fog = None  # Stopped in mid-step.
            raise

    def _ask(self, side: int) -> None:
        members = self.batch.team_sizes[side]
        numbers = self._zeros(2, self.size * members, dtype=torch.int64)
        starts, draws = numbers.bool(), numbers[0].double()
        self._run(self._threads.turn, self.records, members, side, numbers, starts, draws)
        seen: Any = self.observe(side)
        turn = Turn(*seen, numbers[0], starts[0], starts[1], draws)  # type: ignore[call-arg]
        slots = self.actions[side, :, :members]
        slots[:] = self.players.actions(side, turn, numbers[1]).view_as(slots)

    def step(self) -> tuple[Any, ...]:
        """Play `actions`, restart what ends, and return a `Step`'s fields, with rows of players."""
        self.require_reset()
        results, self.played = self._cycle()
        return results

    def open_views(self) -> tuple[Any, ...]:
        """Return the observations by side, and the masks. A seated side has None."""
        seats = enumerate(self.batch.seats)
        return tuple(zip(*(self.observe(k) if seat.is_open else (None, None) for k, seat in seats)))

    def _cycle(self) -> tuple[tuple[Any, ...], Played]:
        batch, records, sides = self.batch, self.records, self.batch.seating.policy_sides
        for side in batch.deciders.intersection(sides) if batch.takes_turns else sides:
            self._ask(side)
        self._step(PLAY)
        self._reply()
        status = records["status"].clone()
        played = self._as_played(ended := status != RUNNING)
        rewards = records["reward"].T.to(torch.float32, memory_format=torch.contiguous_format)
        outcomes = (records["match_score"].sign() * ended).to(torch.int8)
        self._restart(ended)
        flags = status == TERMINATED, status == TRUNCATED, records["steps"] == 0
        return (*self.open_views(), rewards, torch.stack([outcomes, -outcomes]), *flags), played

    def _as_played(self, ended: Tensor) -> Played:
        records = self.records
        return Played(
            ended=ended,
            types=records["last_type"].long(),
            actions=records["actions"].long(),
            returns=records["match_reward"].clone(),
            lengths=records["match_steps"].clone(),
            views={side: self._views(side, ended, records) for side in self.readable_sides},
        )

    def truncated_within_matches(self, side: int) -> tuple[Tensor, Views]:
        """Mark the games that the latest step truncated while their match goes on, with views."""
        cut = self.records["follows_truncation"] & (self.records["steps"] == 0)
        return cut, self._views(side, cut, self._kept)

    def _views(self, side: int, wanted: Tensor, records: Records) -> Views:
        return Views(*self.observe(side, wanted, records), self.state(side, wanted, records))

    def observe(
        self, side: int, wanted: Tensor | None = None, records: Records | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return new observations and boolean masks, with a row for each player."""
        self.require_reset()
        batch, records = self.batch, records or self.records
        members, told = batch.team_sizes[side], len(batch.revealed) * (side == LEFT)
        observations = self._zeros(self.size * members, len(batch.spaces[side].layout) - told)
        shape, unmasked = (len(observations), batch.action_counts[side]), not batch.game.rules.mask
        masks = torch.full(shape, unmasked, dtype=torch.int8, device=self.device)
        shown = self._all if wanted is None else wanted, side, observations, masks
        self._run(self._threads.observe, records, members, self._tables, *shown)
        if told:
            kinds = records["type"][:, RIGHT, None].expand(self.size, 1) == self._revealed
            observations = torch.cat([observations, kinds.repeat_interleave(members, 0)], 1)
        return observations, masks.view(torch.bool)

    def state(
        self, side: int, wanted: Tensor | None = None, records: Records | None = None
    ) -> Tensor:
        self.require_reset()
        states = self._zeros(self.size, len(self.batch.state_spaces[side].layout))
        shown = self._all if wanted is None else wanted, side, states
        self._run(self._threads.state, records or self.records, 1, self._tables, *shown)
        return states
