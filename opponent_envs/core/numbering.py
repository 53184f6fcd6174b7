"""The numbers that labels give to a side's types of player. A name keeps its number for good."""

import copy
from collections.abc import Sequence
from typing import Any


class Numbering:
    """Objects with one name, such as two lambdas, take as many numbers as have played together."""

    def __init__(self) -> None:
        self.names: list[str] = []
        # By name, and by whether it is a script's: an object may share a script's name.
        self._numbers: dict[tuple[str, bool], tuple[int, ...]] = {}
        self._holders: dict[int, Any] = {}  # The objects that get their numbers again.

    def following(self, players: Sequence[tuple[str, Any]]) -> tuple[Numbering, list[int]]:
        """Return the numbering after these players, and their numbers.

        Each is a name and an object, which is None for a script.
        """
        after = copy.copy(self)
        after.names, after._numbers = list(self.names), dict(self._numbers)
        keys = [(name, player is None) for name, player in players]
        held = {id(player): number for number, player in self._holders.items()}
        kept = [held.pop(id(player), None) for _, player in players]
        kept = [n if n in self._numbers.get(key, ()) else None for n, key in zip(kept, keys)]
        taken = {number for number in kept if number is not None}
        numbers = [after._take(key, taken) if n is None else n for n, key in zip(kept, keys)]
        # An absent object is remembered only if its name alone would not find its number.
        after._holders = {
            number: player
            for number, player in self._holders.items()
            if len(after._numbers[self.names[number], False]) > 1
        } | {number: player for number, (_, player) in zip(numbers, players) if player is not None}
        return after, numbers

    def _take(self, key: tuple[str, bool], taken: set[int]) -> int:
        known = self._numbers.get(key, ())
        number = next((each for each in known if each not in taken), len(self.names))
        if number == len(self.names):
            self.names.append(key[0])
            self._numbers[key] = (*known, number)
        taken.add(number)
        return number
