"""What a game tells the conformance suite. Each module in `cases` has a list `CASES`."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field

from opponent_envs.testing import check_game
from tests.conformance import cases


@dataclass(frozen=True)
class Case:
    """An id, with the arguments that `check_game` takes for it."""

    id: str
    variants: list[dict] = field(default_factory=list)
    mirror: Callable | None = None
    mirror_options: dict = field(default_factory=dict)
    short_sight: float | None = None
    same_surroundings: Callable | None = None
    longest_game: int = 399

    def check(self, name, **arguments):
        """Run one of the package's checks, and return its verdict."""
        own = {key: value for key, value in vars(self).items() if key != "id"}
        return check_game(self.id, only=name, **own | arguments)[name]

    def __str__(self):
        return self.id.partition("/")[2]


CASES = [
    case
    for module in pkgutil.iter_modules(cases.__path__)
    for case in importlib.import_module(f"{cases.__name__}.{module.name}").CASES
]
