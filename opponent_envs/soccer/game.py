"""Soccer's options, and its parts put together."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from opponent_envs.core.game import Game, Rules
from opponent_envs.core.layout import Feature
from opponent_envs.core.record import Record, record_dtype
from opponent_envs.soccer import history, observations, opponents, rules, text

if TYPE_CHECKING:
    import pygame

_RULES = Rules(
    start_match=history.start_match,
    start_game=rules.start_game,
    script=opponents.script,
    advance=rules.advance,
    remember=history.remember,
    observe=observations.observe,
    state=observations.state,
    position=rules.position,
)
_ACTION_COUNT = len(rules.ACTION_NAMES)
_RECORD = record_dtype(1, _ACTION_COUNT, [*rules.FIELDS, *history.FIELDS, *observations.FIELDS])


class Soccer(Game):
    width: int = Field(27, ge=4, le=10_000)
    height: int = Field(18, ge=2, le=10_000)
    features: Literal["extended", "paper"] = "extended"
    close_starts: float = Field(0.0, ge=0, le=1)
    possession_reward: float = Field(0.0, ge=0, le=1_000)

    rules: ClassVar[Rules] = _RULES
    scripts: ClassVar[tuple[str, ...]] = opponents.SCRIPTS
    mixtures: ClassVar[Mapping[str, Mapping[str, float]]] = {
        "mixed": {"offensive": 0.5, "defensive": 0.5}
    }
    default_opponent: ClassVar[str] = "mixed"
    evaluation_options: ClassVar[Mapping[str, Any]] = {"close_starts": 0, "possession_reward": 0}

    def team_size(self, side: int) -> int:
        return 1

    def action_count(self, side: int) -> int:
        return _ACTION_COUNT

    def observation_features(self, side: int) -> list[Feature]:
        return observations.observation_features(self.features == "extended")

    def state_features(self, side: int) -> list[Feature]:
        return observations.STATE_FEATURES

    def template(self) -> np.ndarray:
        g = np.zeros((), _RECORD)
        for name in ("width", "height", "close_starts", "possession_reward"):
            g[name] = getattr(self, name)
        g["extended"] = self.features == "extended"
        return g

    def draw(self, g: Record) -> "pygame.Surface":
        from opponent_envs.soccer.render import draw

        return draw(g, self.player_name(g, 0), self.player_name(g, 1))

    def describe(self, g: Record) -> str:
        return text.describe(g)
