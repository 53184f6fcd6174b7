"""The options of rock-paper-scissors, and its parts put together."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from opponent_envs.core.game import Game, Rules
from opponent_envs.core.layout import Feature
from opponent_envs.core.options import Options
from opponent_envs.core.policies import Guest
from opponent_envs.core.record import LEFT, RIGHT, SIDE_NAMES, Record, record_dtype
from opponent_envs.rps import opponents, roshambo, rules, text
from opponent_envs.rps.rules import HISTORY_FEATURES, MAX_RECALL, MOVES, throw_features

if TYPE_CHECKING:
    import pygame

_RULES = Rules(
    start_match=rules.start_match,
    start_game=rules.start_game,
    script=opponents.script,
    advance=rules.advance,
    remember=rules.remember,
    observe=rules.observe,
    state=rules.state,
)
_RECORD = record_dtype(1, len(MOVES), rules.FIELDS)


class RockPaperScissors(Game):
    throws: int = Field(1000, ge=1, le=1_000_000)
    recall: int = Field(1, ge=1, le=MAX_RECALL)
    history: bool = True

    rules: ClassVar[Rules] = _RULES
    scripts: ClassVar[tuple[str, ...]] = tuple(opponents.STYLES)
    styles: ClassVar[Mapping[str, Options]] = opponents.STYLES
    mixtures: ClassVar[Mapping[str, Mapping[str, float]]] = {"mixed": dict.fromkeys(scripts, 1.0)}
    guest_names: ClassVar[tuple[str, ...]] = (roshambo.PREFIX, f"{roshambo.PREFIX}:NAME")
    default_opponent: ClassVar[str] = "mixed"
    controls: ClassVar[Mapping[str, tuple[str, ...]]] = {move: (move[0],) for move in MOVES}
    needs_sampling: ClassVar[bool] = True
    render_fps: ClassVar[int] = 4

    def team_size(self, side: int) -> int:
        return 1

    def action_count(self, side: int) -> int:
        return len(MOVES)

    def observation_features(self, side: int) -> list[Feature]:
        return throw_features(self.recall) + HISTORY_FEATURES * self.history

    def state_features(self, side: int) -> list[Feature]:
        return [*throw_features(1), Feature("clock")]

    def template(self) -> np.ndarray:
        g = np.zeros((), _RECORD)
        g["throws"], g["recall"], g["has_history"] = self.throws, self.recall, self.history
        return g

    def guests(self, name: str) -> Guest | Mapping[Guest, float] | None:
        if name.partition(":")[0] != roshambo.PREFIX:
            return None
        bots = roshambo.bots()
        if self.throws > roshambo.THROWS:
            raise ValueError(f"the RoShamBo bots play at most {roshambo.THROWS:,} throws a game")
        if name == roshambo.PREFIX:
            return dict.fromkeys(bots.values(), 1.0)
        if name not in bots:
            known = ", ".join(each.partition(":")[2] for each in bots)
            raise ValueError(f"unknown bot {name!r}; the bots are {known}")
        return bots[name]

    def draw(self, g: Record) -> pygame.Surface:
        from opponent_envs.rps.render import draw

        return draw(g, self.player_name(g, LEFT), self.player_name(g, RIGHT))

    def describe(self, g: Record) -> str:
        return text.describe(g, SIDE_NAMES)

    def describe_to_player(self, g: Record) -> str:
        return text.describe(g, ("you", "opponent"))
