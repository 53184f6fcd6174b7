"""A script with its parameters, written as text: `feinter(cut=0.9, feint=1)`."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from opponent_envs.core.options import Options

if TYPE_CHECKING:
    from opponent_envs.core.game import Game

_CALL = re.compile(r"\s*(\w+)\s*\(([^()]*)\)\s*")
_SPLIT = {"train": 32, "validation": 24, "held-out": 24}
POPULATION_SIZE = sum(_SPLIT.values())


class Style(NamedTuple):
    script: str
    name: str  # Spelled one way, so that equal styles are one type.
    values: tuple[float, ...]  # In the order of the parameters' fields.


def read_style(game: Game, text: str) -> Style | None:
    """Return the script that the text names, or None if it names none."""
    script, listed = match.groups() if (match := _CALL.fullmatch(text)) else (text, "")
    if script not in (*game.scripts, "random"):
        return None
    defaults = game.styles.get(script) or Options()
    pairs = [map(str.strip, part.partition("=")) for part in listed.split(",") if part.strip()]
    changes = {name: value for name, _, value in pairs}
    for name in changes.keys() - type(defaults).model_fields.keys():
        known = ", ".join(type(defaults).model_fields) or "none"
        raise ValueError(f"{script} has no parameter {name!r}; it has {known}")
    if len(changes) < len(pairs):
        raise ValueError(f"{text} gives a parameter twice")
    values = dict(type(defaults).checked(dict(defaults) | changes))
    changed = ",".join(f"{k}={v:.12g}" for k, v in values.items() if v != getattr(defaults, k))
    return Style(script, f"{script}({changed})" if changed else script, tuple(values.values()))


def grid(script: str, **choices: Iterable[float]) -> dict[str, float]:
    """Return the even mixture of a script under every combination of these parameters."""
    combinations = itertools.product(*choices.values())
    return {written(script, dict(zip(choices, values))): 1.0 for values in combinations}


def written(script: str, parameters: Mapping[str, float]) -> str:
    """Return a script under these parameters, as `opponent=` takes it."""
    return f"{script}({','.join(f'{name}={value}' for name, value in parameters.items())})"


def population(
    name: str, script: str, **columns: Sequence[float] | np.ndarray
) -> dict[str, dict[str, float]]:
    """Return the mixtures NAME/train, NAME/validation and NAME/held-out of a script.

    Each parameter has a value for each of `POPULATION_SIZE` members, which are dealt out in order.
    """
    rows = zip(*(np.round(column, 3).tolist() for column in columns.values()), strict=True)
    members = (written(script, dict(zip(columns, row))) for row in rows)
    return {
        f"{name}/{part}": dict.fromkeys(itertools.islice(members, size), 1.0)
        for part, size in _SPLIT.items()
    }
