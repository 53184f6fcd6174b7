"""Turns any form of `opponent=` into the players that may take one side."""

import math
import numbers
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from opponent_envs.core.game import Game
from opponent_envs.core.layout import LayoutBox
from opponent_envs.core.numbering import Numbering
from opponent_envs.core.options import Opposition
from opponent_envs.core.players import LINEUP_COLUMNS, PLAYER, STYLE, TYPE, WEIGHT
from opponent_envs.core.policies import Guest, Policy, make_policy
from opponent_envs.core.record import MAX_ADAPTIVE_TYPES
from opponent_envs.core.stacks import Stack, stacks_of
from opponent_envs.core.styles import Style, read_style

_ZOO_PREFIX = "zoo:"


class _Opened(NamedTuple):
    """A player that was given by its path."""

    name: str
    player: Any


class Seat:
    """The types of player on one side, numbered: the game's scripts, "random", then the rest.

    A seat that follows `earlier` ones, the latest first, keeps their numbers for their names and
    their policies for their objects. Its line-up is that of a new env, so one seed plays alike.
    """

    _numbering: Numbering

    def __init__(
        self, game: Game, side: int, space: LayoutBox, opponent: Any, earlier: Sequence[Seat] = ()
    ) -> None:
        self.given, self.is_open = opponent, opponent is None
        self.scripts: set[str] = set()  # Those that may be drawn.
        self._game = game
        scripts = [*game.scripts, "random"]
        listed: list[tuple[str, Any]] = [
            (name, None) for name in scripts
        ]  # With policies' objects.
        styles = {name: row for row, name in enumerate(scripts)}
        rows = [np.zeros(LINEUP_COLUMNS) for _ in scripts]

        opened = []

        def add_row(name: str, player: Any = None) -> int:
            listed.append((name, player))
            rows.append(np.zeros(LINEUP_COLUMNS))
            return len(rows) - 1

        for player, weight in () if self.is_open else _flatten(game, opponent, 1.0):
            if isinstance(player, Style):
                game.check_script(player.script)
                self.scripts.add(player.script)
                if player.name not in styles:
                    styles[player.name] = add_row(player.name)
                row = rows[styles[player.name]]
                row[PLAYER] = scripts.index(player.script)
                row[STYLE : STYLE + len(player.values)] = player.values
            elif player is None:
                raise _unknown(game, player)
            else:
                named = player if isinstance(player, _Opened) else (_name(player), player)
                row = rows[add_row(*named)]
                opened += [len(rows) - 1] * isinstance(player, _Opened)
                row[PLAYER] = len(scripts)
            row[WEIGHT] += weight
        before = earlier[0]._numbering if earlier else Numbering()
        self._numbering, types = before.following(listed)
        self.names = self._numbering.names
        self.opened = {types[row] for row in opened}  # Given by a path, so nobody else has them.
        self.lineup = np.array(rows)
        self.lineup[:, TYPE] = types
        self.members = np.sort(np.compress(self.lineup[:, WEIGHT] > 0, types))  # They may be drawn.

        self.players = {kind: each for kind, (_, each) in zip(types, listed) if each is not None}
        seated = {id(s.players[kind]): s.policies[kind] for s in earlier for kind in s.players}
        self.policies: dict[int, Policy] = {
            kind: seated.get(id(player)) or _policy(game, side, space, player)
            for kind, player in self.players.items()
        }

    @cached_property
    def stacks(self) -> list[Stack]:
        """The players that it has opened and that can be asked together."""
        return stacks_of({k: self.policies[k] for k in sorted(self.opened)}, len(self.names))

    @property
    def weights(self) -> np.ndarray:
        """Each type's chance of being drawn."""
        return np.bincount(self.lineup[:, TYPE].astype(int), self.lineup[:, WEIGHT])

    def member(self, kind: int) -> Any:
        """Return one of its types as `opponent=` takes it, under the name that it has now."""
        name = self.names[kind]
        if kind in self.opened:
            return name if name.startswith(_ZOO_PREFIX) else Path(name)
        return self.players.get(kind, name)

    def check_can_change(self, opposition: Opposition, match_length: int) -> None:
        if len(self.members) < 2:
            raise ValueError("an opponent that switches or adapts must be a mixture of two or more")
        if match_length == 1 and (opposition.switch_per_game or opposition.adaptive):
            raise ValueError("switch_per_game and adaptive act between games: give a match_length")
        if opposition.adaptive and len(self.lineup) > MAX_ADAPTIVE_TYPES:
            raise ValueError(f"adaptive takes at most {MAX_ADAPTIVE_TYPES} opponent_types")
        for script in self.scripts.intersection(self._game.whole_match_scripts):
            raise ValueError(f"{script} plays whole matches, so it cannot switch or adapt")
        kinds = np.sign(self.lineup[self.lineup[:, WEIGHT] > 0, PLAYER] - len(self._game.scripts))
        if opposition.switch_per_step and len(set(kinds)) > 1:
            raise ValueError(
                "switch_per_step changes among scripts or among policies: it cannot mix the two, "
                'or either with "random"'
            )


def _flatten(game: Game, opponent: Any, share: float) -> Iterator[tuple[Any, float]]:
    if isinstance(opponent, str) and not opponent.startswith(_ZOO_PREFIX):
        found = game.mixtures.get(opponent) or game.guests(opponent) or read_style(game, opponent)
        if not found:
            raise _unknown(game, opponent)
        opponent = found
    elif isinstance(opponent, str | os.PathLike):
        opened = loaded(opponent)  # A population's folder opens as a mixture.
        opponent = opened if isinstance(opened, Mapping) else _Opened(str(opponent), opened)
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
    if (policy := make_policy(game, side, space, player)) is None:
        raise _unknown(game, player)
    return policy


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
    if isinstance(player, Guest):
        return player.name
    return getattr(player, "__name__", type(player).__name__)


def _unknown(game: Game, opponent: Any) -> ValueError:
    names = ", ".join(game.listed_opponents())
    return ValueError(
        f"unknown opponent {opponent!r}; give one of {names}, "
        '"zoo:GAME/AGENT", a run folder as a pathlib.Path, an object with predict or '
        "action_probabilities, a function of a turn, or a {opponent: weight} mixture"
    )
