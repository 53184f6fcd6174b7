"""All that makes an env: a game with its options, checked, and who plays the right side."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from opponent_envs.core.game import Game
from opponent_envs.core.options import Episode, Fog, Opposition, Presentation

if TYPE_CHECKING:
    from opponent_envs.core.batch import Batch

_SHARED = (Presentation, Episode, Fog, Opposition)


def option_names(game: type[Game]) -> list[str]:
    """Return every option that an env of this game takes."""
    return ["opponent", *(name for group in (game, *_SHARED) for name in group.model_fields)]


@dataclass(frozen=True)
class Setup:
    """An env's options, in their groups."""

    game: Game
    presentation: Presentation
    episode: Episode
    fog: Fog
    opposition: Opposition
    opponent: Any

    @classmethod
    def read(cls, game: str | type[Game], options: Mapping[str, Any]) -> Self:
        """Check all options but `opponent`. `game` is a class, or its "module:Class" path."""
        game_class: type[Game] = pkgutil.resolve_name(game) if isinstance(game, str) else game
        known = option_names(game_class)
        for name in options.keys() - known:
            raise ValueError(f"unknown option {name!r}; the options are {', '.join(known)}")
        rest = dict(options)
        rules = game_class.taken_from(rest)
        return cls(
            game=rules,
            presentation=Presentation.taken_from(rest),
            episode=Episode.taken_from(rest),
            fog=Fog.taken_from(rest),
            opposition=Opposition.taken_from(rest),
            opponent=rest.get("opponent", rules.default_opponent),
        )

    @property
    def is_plain(self) -> bool:
        """Whether it is the game that a solver knows: no fog, and no further limit on its steps."""
        return not (self.fog.active or self.episode.max_cycles)

    def batch(self, size: int, left: Any = None, **more: Any) -> Batch:
        """Make `size` such games, with `left` seated or else open."""
        from opponent_envs.core.batch import Batch

        # A game whose steps run outside its rules brings a subclass.
        batch: Batch = getattr(self.game, "batch_class", Batch)(
            self.game,
            size,
            left,
            self.opponent,
            episode=self.episode,
            fog=self.fog,
            opposition=self.opposition,
            threads=self.presentation.threads,
            **more,
        )
        batch.records["labelled"] = self.presentation.labels
        return batch
