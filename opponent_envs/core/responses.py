"""What a game that can be solved reports about an opponent."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol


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


class Exploiter(Protocol):
    """An opponent that plays the best response to one rival, and can keep up as that learns."""

    def follow(self, rival: Any) -> None:
        """Take this player for the rival, or raise NotSolvableError."""

    def update(self) -> None:
        """Answer the rival as it now plays."""
