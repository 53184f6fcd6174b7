"""Turns any form of `opponent=` into the players that may take one side."""

import math
import numbers
import os
from collections.abc import Iterator, Mapping
from importlib.metadata import entry_points
from typing import Any

import numpy as np

from opponent_envs.core.game import Game
from opponent_envs.core.layout import LayoutBox
from opponent_envs.core.policies import FunctionPolicy, ModelPolicy, Policy

_ZOO_PREFIX = "zoo:"


class Seat:
    """The players of one side, numbered: the game's scripts, "random", then any policies."""

    def __init__(self, game: Game, side: int, space: LayoutBox, opponent: Any) -> None:
        self.names = [*game.scripts, "random"]
        self.policies: dict[int, Policy] = {}
        self.is_open = opponent is None
        weights = [0.0] * len(self.names)
        for player, weight in () if self.is_open else _flatten(game, opponent, 1.0):
            if isinstance(player, str) and not player.startswith(_ZOO_PREFIX):
                game.check_script(player)
                weights[self.names.index(player)] += weight
            else:
                self.policies[len(weights)] = _policy(game, side, space, player)
                self.names.append(_name(player))
                weights.append(weight)
        self.cumulative_weights = np.cumsum(weights)
        if not self.is_open:
            self.cumulative_weights /= self.cumulative_weights[-1]


def _flatten(game: Game, opponent: Any, share: float) -> Iterator[tuple[Any, float]]:
    if isinstance(opponent, str) and not opponent.startswith(_ZOO_PREFIX):
        if opponent not in game.opponent_names():
            raise _unknown(game, opponent)
        opponent = game.mixtures.get(opponent, opponent)
    if not isinstance(opponent, Mapping):
        yield opponent, share
        return
    weights = list(opponent.values())
    usable = all(isinstance(w, numbers.Real) and 0 <= float(w) < math.inf for w in weights)
    if not usable or sum(weights) == 0:
        raise ValueError(f"a mixture needs finite weights >= 0, not all zero; got {weights}")
    for player, weight in opponent.items():
        yield from _flatten(game, player, share * weight / sum(weights))


def _policy(game: Game, side: int, space: LayoutBox, player: Any) -> Policy:
    player = loaded(player)
    if hasattr(player, "predict"):
        return ModelPolicy(player, space, game.team_size(side), game.action_count(side))
    if callable(player):
        return FunctionPolicy(player)
    raise _unknown(game, player)


def loaded(player: Any) -> Any:
    """Open a player that is given as "zoo:..." or a path, and return any other as it is."""
    if isinstance(player, str) and player.startswith(_ZOO_PREFIX):
        return _load(player.removeprefix(_ZOO_PREFIX))
    return _load(player) if isinstance(player, os.PathLike) else player


def _load(source: str | os.PathLike[str]) -> Any:
    # Through an entry point, because this package never imports the agents or torch.
    for loader in entry_points(group="opponent_envs.loaders", name="zoo"):
        return loader.load()(source)
    raise ValueError(f"cannot load {source}: install the project with pip, which adds the loader")


def _name(player: Any) -> str:
    if isinstance(player, str | os.PathLike):
        return str(player)
    return getattr(player, "__name__", type(player).__name__)


def _unknown(game: Game, opponent: Any) -> ValueError:
    return ValueError(
        f"unknown opponent {opponent!r}; give one of {', '.join(game.opponent_names())}, "
        '"zoo:GAME/AGENT", a run folder as a pathlib.Path, an object with predict, '
        "a function of a turn, or a {opponent: weight} mixture"
    )
