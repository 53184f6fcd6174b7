"""Checks of a game's rules, under random play."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opponent_envs.core.batch import Batch
from opponent_envs.core.jit import interpreted
from opponent_envs.core.kernels import Kernels
from opponent_envs.core.layout import LayoutBox
from opponent_envs.core.record import LEFT, NO_ACTION, RIGHT, SIDE_NAMES, TERMINATED, TRUNCATED
from opponent_envs.testing.play import random_step
from opponent_envs.testing.subject import GameFault, NotApplicableError, Subject, require, under

_PYTHON_SECONDS = 1.0  # For each set of options: plain Python is hundreds of times as slow.


class _InterpretedBatch(Batch):
    def _loops(self) -> Kernels:
        return Kernels(*map(interpreted, super()._loops()))


def check_indices(subject: Subject) -> None:
    """Compiled rules check no index, so a wrong one would corrupt memory in the later checks."""
    if not subject.is_native:
        raise NotApplicableError("the game's rules are not compiled")
    for options in subject.settings():
        setup, players = subject.setup(**options), subject.opponents(**options)
        batches = [
            _InterpretedBatch(setup.game, 1, None, player, episode=setup.episode, fog=setup.fog)
            for player in players
        ]
        with under(options):
            try:
                _play_in_python(batches)
            except IndexError as error:
                raise GameFault(
                    f"a rule indexes outside an array ({error}). The traceback above has the line. "
                    "If it writes to `row`, name a Feature for each column that it writes"
                ) from error
            except (TypeError, OverflowError) as error:  # NumPy's scalars allow less than Numba.
                raise NotApplicableError(f"the rules do not run as Python: {error}") from None


def _play_in_python(batches: Sequence[Batch]) -> None:
    rng, deadline = np.random.default_rng(0), time.process_time() + _PYTHON_SECONDS
    for batch in batches:
        batch.reset(0)
    for _ in range(250):
        for batch in batches:
            random_step(batch, rng, masked=False)
            for side in (LEFT, RIGHT):
                batch.observe(side), batch.state(side)
        if time.process_time() > deadline:
            break


def check_rules(subject: Subject) -> None:
    """Every opponent, and every script in the left seat, under every set of options."""
    size, steps = (4, 250) if subject.is_native else (1, 100)
    for options in subject.settings():
        seatings: list[dict[str, Any]] = [{"opponent": o} for o in subject.opponents(**options)]
        scripts = [{"player": name, "opponent": "random"} for name in subject.game.scripts]
        seatings += [each for each in scripts if subject.allows(**options | each)]
        for seating in seatings:
            with under(options | seating):
                _play_watched(subject, subject.batch(size, **options | seating), steps)


def check_soak(subject: Subject) -> None:
    size, steps = (256, 100_000) if subject.is_native else (4, 2_000)
    _play_watched(subject, subject.batch(size), (subject.soak_steps or steps) // size + 1)


def _play_watched(subject: Subject, batch: Batch, steps: int) -> None:
    rng = np.random.default_rng(0)
    batch.reset(0)
    _check_views(batch)
    for step in range(steps):
        # A masked action must be harmless, so some steps ignore the masks.
        random_step(batch, rng, masked=step % 4 > 0)
        _check_step(batch, subject.longest_game)
        _check_views(batch)


def _check_step(batch: Batch, longest_game: int) -> None:
    records = batch.records
    require(
        batch.status.min() >= 0 and batch.status.max() <= TRUNCATED,
        "`advance` must return RUNNING, TERMINATED or TRUNCATED",
    )
    require(np.isfinite(batch.rewards).all(), "a reward is not finite")
    if batch.takes_turns and batch.episode.match_length == 1:
        settled = records["match_reward"].any(1) | (batch.status == TERMINATED)
        require(
            records["has_moved"][settled].all(),
            "a game of turns may neither pay nor end before both sides have moved",
        )
    outcomes = records["outcome"]
    require(abs(outcomes).max() <= 1, 'g["outcome"] must be 1, 0 or -1, the left side\'s result')
    require(
        records["steps"].max() <= longest_game,
        f"a game has lasted over {longest_game:,} steps: let `advance` end it by a clock, or give "
        "check_game a larger longest_game",
    )
    for side, count in enumerate(batch.action_counts):
        actions = records["actions"][:, side, : batch.team_sizes[side]]
        require(
            actions.min() >= NO_ACTION and actions.max() < count,
            f'`script` must write actions of 0 to {count - 1} in g["actions"][side]',
        )


def _check_views(batch: Batch) -> None:
    for side in (LEFT, RIGHT):
        if batch.seats[side].is_open or batch.records["labelled"][0]:
            observations, masks = batch.observe(side)
            _check_bounds(observations, batch.spaces[side], side, "observation")
            require(masks.min() >= 0 and masks.max() <= 1, "`mask` must write only 0 and 1")
            require(
                masks.any(1).all(),
                "a mask allows no action: leave one allowed, even for a fallen player and after "
                "the last step",
            )
        _check_bounds(batch.state(side), batch.state_spaces[side], side, "state")


def _check_bounds(rows: np.ndarray, space: LayoutBox, side: int, what: str) -> None:
    inside = (rows >= space.low) & (rows <= space.high)
    if not inside.all():
        row, column = np.argwhere(~inside)[0]
        raise GameFault(
            f"{space.layout.names[column]!r} in the {SIDE_NAMES[side]} side's {what} is "
            f"{rows[row, column]:g}, outside {space.low[column]:g} to {space.high[column]:g}: "
            "scale it, or widen its bounds"
        )


def check_endings(subject: Subject) -> None:
    """The later checks play whole episodes, so each has to end."""
    batch, rng = subject.batch(8, match_length=1), np.random.default_rng(0)
    batch.reset(0)
    ended = np.zeros(batch.size, bool)
    while not ended.all():
        random_step(batch, rng)
        _check_step(batch, subject.longest_game)
        ended |= batch.status != 0


def check_observing(subject: Subject) -> None:
    """An env observes when it is asked to, so looking must not change the game."""
    batch, rng = subject.batch(4, labels=True), np.random.default_rng(0)
    batch.reset(0)
    for _ in range(50):
        before = batch.records.copy()
        for side in (LEFT, RIGHT):
            batch.observe(side), batch.state(side)
        for field in before.dtype.names or ():
            require(
                np.array_equal(before[field], batch.records[field])
                or before[field].tobytes() == batch.records[field].tobytes(),
                f'`observe`, `mask` or `state` changes g["{field}"]: move that to `remember` or '
                "`advance`, random draws too",
            )
        random_step(batch, rng)


def check_seeds(subject: Subject) -> None:
    for opponent in subject.opponents():
        first, second = (subject.batch(2, opponent=opponent) for _ in range(2))
        first.reset(0)
        second.reset(0)
        with under({"opponent": opponent}):
            _require_alike(
                first,
                second,
                "between two envs with one seed. Rules draw with `uniform` and `integer`, an "
                "opponent from `turn.uniforms`, and a PettingZoo env from the seed of its `reset`",
            )


def check_fresh_starts(subject: Subject) -> None:
    """Two envs whose first episodes went differently must play the second alike."""
    for opponent in subject.opponents():
        idle, played = (subject.batch(4, opponent=opponent) for _ in range(2))
        idle.reset(3)
        played.reset(3)
        rng = np.random.default_rng(1)
        for _ in range(30):
            random_step(played, rng, restart=False)
        idle.reset()
        played.reset()
        with under({"opponent": opponent}):
            _require_alike(
                idle,
                played,
                "with how the episode before was played. Reset every field in `start_match` or "
                "`start_game`, or in a PettingZoo env's `reset`",
            )


def _require_alike(first: Batch, second: Batch, cause: str) -> None:
    for ours, theirs in zip(_trace(first), _trace(second)):
        for (names, mine), (_, other) in zip(ours, theirs):
            if not np.array_equal(mine, other, equal_nan=True):
                raise GameFault(f"{names[np.argwhere(mine != other)[0, 1]]} differs {cause}")


def _trace(batch: Batch) -> Iterator[list[tuple[list[str], np.ndarray]]]:
    """Play at random, and yield what can be seen after each step, with the columns' names."""
    rng = np.random.default_rng(0)
    features, states = (
        [f"the {what}'s {name!r}" for name in space.layout.names]
        for what, space in (
            ("observation", batch.spaces[LEFT]),
            ("state", batch.state_spaces[LEFT]),
        )
    )
    for _ in range(40):
        observations, masks = batch.observe(LEFT)
        yield [
            (features, observations),
            (states, batch.state()),
            (["the mask"] * masks.shape[1], masks),
            (["the reward"] * 2, batch.rewards.copy()),
            (["the ending"], batch.status[:, None].copy()),
        ]
        random_step(batch, rng)
