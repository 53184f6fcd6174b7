"""New opponents from a mixture's scripts, by changing their parameters."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic.fields import FieldInfo

from opponent_envs.toolkit import RIGHT, Game, find, read_style, written

MAX_VARIATIONS = 10_000
_KEPT, _CROSSED = 0.5, 0.25  # The chances for each parameter. Otherwise it is drawn anew.
_SHARE = 0.5  # Of the matches, for the variations together.


def _drawn(field: FieldInfo, rng: np.random.Generator) -> float | None:
    """Draw a value within a parameter's bounds, if it has both, with the extremes likeliest."""
    if field.annotation is bool:
        return int(rng.integers(2))
    low, high = (
        next((getattr(m, k) for m in field.metadata if hasattr(m, k)), None) for k in ("ge", "le")
    )
    if low is None or high is None:
        return None
    if field.annotation is int:
        return int(rng.integers(low, high + 1))
    return float(np.clip(round(low + (high - low) * rng.beta(0.5, 0.5), 3), low, high))


def _child(
    game: Game, script: str, kin: Sequence[Sequence[float]], rng: np.random.Generator
) -> str:
    parent, values = kin[int(rng.integers(len(kin)))], {}
    for column, (name, field) in enumerate(type(game.styles[script]).model_fields.items()):
        draw = rng.random()
        source = parent if draw < _KEPT else kin[int(rng.integers(len(kin)))]
        fresh = _drawn(field, rng) if draw >= _KEPT + _CROSSED else None
        values[name] = source[column] * 1 if fresh is None else fresh
    return written(script, values)


def with_variations(
    env_id: str, opponent: Any, count: int = 256, seed: int = 0, **options: Any
) -> Mapping[Any, float]:
    """Return a mixture of `opponent` and as many variations on its scripts, each half the time.

    A variation takes each parameter from one member, from another of the same script, or from
    anywhere within its bounds. Members that have no parameters, such as networks, give none.

    :param options: the game's.
    """
    if not 1 <= count <= MAX_VARIATIONS:
        raise ValueError(f"ask for 1 to {MAX_VARIATIONS:,} variations, not {count}")
    setup, rng = find(env_id).setup(**options, opponent=opponent), np.random.default_rng(seed)
    seat = setup.batch(1).seats[RIGHT]
    kin: dict[str, list[Sequence[float]]] = defaultdict(list)
    parents = []
    for kind in seat.members.tolist():
        style = None if kind in seat.players else read_style(setup.game, seat.names[kind])
        if style and style.values:
            kin[style.script].append(style.values)
            parents.append(style.script)
    given = dict(opponent) if isinstance(opponent, Mapping) else {opponent: 1.0}
    if not parents:
        return given
    total = sum(given.values())
    mixture = defaultdict(float, {k: (1 - _SHARE) * w / total for k, w in given.items()})
    for script in rng.choice(parents, count).tolist():
        mixture[_child(setup.game, script, kin[script], rng)] += _SHARE / count
    return dict(mixture)
