"""The game under test, with what its author has said about it."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opponent_envs.core.batch import Batch
from opponent_envs.core.game import Game
from opponent_envs.core.setup import Setup
from opponent_envs.registry import find


class GameFault(AssertionError):
    """A game breaks the contract. The message says how, and what to change."""


class NotApplicableError(Exception):
    """A check does not apply to this game, for the reason given."""


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise GameFault(fault)


@contextlib.contextmanager
def under(options: Mapping[str, Any]) -> Iterator[None]:
    """Add to a fault the options that show it."""
    try:
        yield
    except GameFault as fault:
        listed = ", ".join(f"{name}={value!r:.60}" for name, value in options.items())
        fault.args = (f"{fault} (with {listed})",) if listed else fault.args
        raise


@dataclass(frozen=True)
class Subject:
    """The arguments of `check_game`."""

    env_id: str
    options: Mapping[str, Any]
    variants: Sequence[Mapping[str, Any]]
    mirror: Callable[[np.ndarray], None] | None
    mirror_options: Mapping[str, Any]
    short_sight: float | None
    same_surroundings: Callable[[np.ndarray, np.ndarray], np.ndarray] | None
    longest_game: int
    soak_steps: int | None

    def setup(self, **options: Any) -> Setup:
        return find(self.env_id).setup(**{**self.options, **options})

    def batch(self, size: int, /, player: Any = None, **options: Any) -> Batch:
        return self.setup(**options).batch(size, player)

    @property
    def game(self) -> Game:
        return self.setup().game

    @property
    def is_native(self) -> bool:
        """Whether compiled rules are the whole game, with no Python env or engine behind them."""
        return self.batch(1).can_cycle

    def allows(self, **options: Any) -> bool:
        """Tell whether the game can be made so. Some scripts play only under some options."""
        try:
            self.batch(1, **options)
        except ValueError:
            return False
        return True

    def opponents(self, **options: Any) -> list[str | None]:
        """Return the named opponents that can play under these options, and None if allowed."""
        names = (*self.game.opponent_names(), None)
        return [name for name in names if self.allows(**options | {"opponent": name})]

    def settings(self) -> list[dict[str, Any]]:
        """Return the sets of options to check the rules under."""
        fog = {"sight": self.short_sight, "detection": 0.7, "noise": 2}
        match = {"match_length": 3, "labels": True} | (fog if self.short_sight else {})
        return [{}, match, *map(dict, self.variants)]
