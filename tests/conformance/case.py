"""What a game tells the conformance suite. Each module in `cases` has a list `CASES`."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.conformance import cases


@dataclass(frozen=True)
class Case:
    id: str
    # Other option sets, to run under bounds checking: the smallest, the largest, the oddest.
    variants: list[dict] = field(default_factory=list)
    # Swaps the sides of the game's own fields, in place, in an array of freshly reset records.
    mirror: Callable | None = None
    mirror_options: dict = field(default_factory=dict)
    # A sight range short enough that random players are often out of it.
    short_sight: float | None = None
    # Where unseen enemies leave traces: (records, twin_records) -> for each game, whether the
    # ground within the left side's sight is alike in both.
    same_surroundings: Callable | None = None

    def __str__(self):
        return self.id.partition("/")[2]


CASES = [
    case
    for module in pkgutil.iter_modules(cases.__path__)
    for case in importlib.import_module(f"{cases.__name__}.{module.name}").CASES
]
