"""The record that holds one running game: the core's fields, then the game's own."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

type Record = Any  # One element of a structured array, indexed as g["field"].
type Tables = Any  # Read-only data that all games of a batch share.
type Field = tuple[str, str] | tuple[str, str, tuple[int, ...]]

LEFT, RIGHT = 0, 1
BOTH = 2  # Where a side is asked for: the left one, then the right.
SIDE_NAMES = ("left", "right")
RUNNING, TERMINATED, TRUNCATED = 0, 1, 2
OPEN = -1  # In "player": the caller gives this side's actions.
NO_ACTION = -1  # In "actions": nothing was played, or no action expresses the order.
STYLE_SIZE = 8  # The most parameters that a script may have.
MAX_ADAPTIVE_TYPES = 64


def record_dtype(team_size: int, action_count: int, fields: Sequence[Field]) -> np.dtype:
    """Build the record for teams of up to `team_size` with up to `action_count` actions each."""
    settings: list[Field] = [
        ("number", "i4"),  # The game's place in its batch.
        ("team_size", "i4", (2,)),
        ("action_count", "i4", (2,)),
        ("script_count", "i4"),
        ("match_length", "i4"),
        ("step_limit", "i8"),
        ("switch_per_game", "f8"),
        ("switch_per_step", "f8"),
        ("adaptive", "?"),
        ("labelled", "?"),
        ("decides", "u1", (2,)),  # In a game of turns: whether a step waits for this side.
        ("fogged", "u1", (2,)),
        ("sight", "f4"),
        ("detection", "f4"),
        ("noise", "f4"),
        ("key", "u8"),
        ("matches", "u8"),
    ]
    lasts_a_match: list[Field] = [
        ("streams", "u8", (4,)),
        ("player", "i4", (2,)),  # A script's number; then "random"; then any policy.
        ("lineup", "i4"),  # The one that the opponent was drawn from, and switches within.
        ("lineup_row", "i4", (2,)),
        ("type", "i4", (2,)),  # The player's number in labels.
        ("last_type", "i4", (2,)),  # That of whoever played the last step.
        ("took_over", "i8", (2,)),  # The match's step at which it was seated.
        ("games_played", "i4"),
        ("match_steps", "i8"),
        ("match_score", "i4"),
        ("match_reward", "f8", (2,)),
        ("status", "i4"),
    ]
    lasts_a_game: list[Field] = [
        ("steps", "i4"),
        ("outcome", "i4"),
        ("follows_truncation", "?"),  # Whether the match's previous game was truncated.
        ("has_moved", "u1", (2,)),  # Kept only in a game of turns.
        ("reward", "f8", (2,)),
        ("actions", "i4", (2, team_size)),
        ("sees", "u1", (2, team_size, 2, team_size)),
        ("mask_scratch", "i1", (action_count,)),
    ]
    seldom_read: list[Field] = [
        ("style", "f8", (2, STYLE_SIZE)),
        ("standings", "i1", (MAX_ADAPTIVE_TYPES,)),  # Wins less losses, by line-up row.
    ]
    everything = [*settings, *lasts_a_match, *lasts_a_game, *fields, *seldom_read]
    return interned(np.dtype(everything, align=True))


@cache
def interned(dtype: np.dtype) -> np.dtype:
    """Return one object for equal dtypes: Numba compares others field by field on every call."""
    return dtype
