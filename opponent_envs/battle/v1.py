"""Version 1 of the battle. It is a class apart, since one more script renumbers the labels."""

from collections.abc import Mapping
from typing import ClassVar

from opponent_envs.battle import game
from opponent_envs.battle.opponents import STYLES, EngineTactics
from opponent_envs.core.options import Options


class Battle(game.Battle):
    """The battle whose usual enemy also picks targets by itself, as StarCraft's units do."""

    styles: ClassVar[Mapping[str, Options]] = {**STYLES, "engine": EngineTactics()}
    scripts: ClassVar[tuple[str, ...]] = tuple(styles)
    default_opponent: ClassVar[str] = "engine"
