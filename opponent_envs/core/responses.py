"""What a game that can be solved reports about an opponent."""

from collections.abc import Mapping
from typing import NamedTuple


class NotSolvableError(ValueError):
    """The game has no solver, or the opponent's way of playing cannot be enumerated."""


class Response(NamedTuple):
    """A best response to one type of an opponent."""

    name: str
    weight: float
    value: float  # The most that a game against this type can be made to pay, on average.


class Equilibrium(NamedTuple):
    """Perfect play by both sides."""

    value: float  # What a game then pays the left side.
    by_seat: Mapping[str, float]  # What it pays each seat, where they differ.
    strategy: Mapping[str, Mapping[str, float]]  # By information state, if it can be listed.
