"""Soccer's options, and its parts put together."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from opponent_envs.core.game import Game, Rules
from opponent_envs.core.layout import Feature
from opponent_envs.core.options import Options
from opponent_envs.core.record import LEFT, RIGHT, Record, Tables, record_dtype
from opponent_envs.core.responses import Exploiter, Response
from opponent_envs.soccer import history, observations, opponents, rules, text
from opponent_envs.soccer.families import MIXTURES
from opponent_envs.soccer.rules import ACTION_COUNT, ACTION_NAMES

if TYPE_CHECKING:
    import pygame

_RULES = Rules(
    start_match=history.start_match,
    start_game=rules.start_game,
    script=opponents.script,
    advance=rules.advance,
    remember=opponents.remember,
    observe=observations.observe,
    state=observations.state,
    position=rules.position,
)
_FIELDS = [field for part in (rules, opponents, history, observations) for field in part.FIELDS]
_RECORD = record_dtype(1, ACTION_COUNT, _FIELDS)
_MAX_MINIMAX_ENTRIES = 10_000_000
_FIRST_CARRIERS = {"coin": (LEFT, RIGHT), "left": (LEFT, LEFT), "right": (RIGHT, RIGHT)}


class Soccer(Game):
    width: int = Field(27, ge=4, le=10_000)
    height: int = Field(18, ge=2, le=10_000)
    max_steps: int = Field(100, ge=1, le=1_000_000)
    kick_off: Literal["coin", "left", "right"] = "coin"
    features: Literal["extended", "paper"] = "extended"
    close_starts: float = Field(0.0, ge=0, le=1)
    possession_reward: float = Field(0.0, ge=0, le=1_000)

    rules: ClassVar[Rules] = _RULES
    scripts: ClassVar[tuple[str, ...]] = opponents.SCRIPTS
    styles: ClassVar[Mapping[str, Options]] = opponents.STYLES
    mixtures: ClassVar[Mapping[str, Mapping[str, float]]] = MIXTURES
    controls: ClassVar[Mapping[str, tuple[str, ...]]] = dict(
        zip(ACTION_NAMES, (*zip("↑↓←→", "wsad"), ("Space",)))
    )
    default_opponent: ClassVar[str] = "mixed"
    evaluation_options: ClassVar[Mapping[str, Any]] = {"close_starts": 0, "possession_reward": 0}
    solvable_options: ClassVar[tuple[str, ...]] = (
        "width",
        "height",
        "max_steps",
        "kick_off",
        "features",
    )

    @property
    def first_carriers(self) -> tuple[int, int]:
        return _FIRST_CARRIERS[self.kick_off]

    @property
    def situation_count(self) -> int:
        return 2 * ((self.width - 2) * self.height) ** 2

    def team_size(self, side: int) -> int:
        return 1

    def action_count(self, side: int) -> int:
        return ACTION_COUNT

    def observation_features(self, side: int) -> list[Feature]:
        return observations.observation_features(self.features == "extended")

    def state_features(self, side: int) -> list[Feature]:
        return observations.STATE_FEATURES

    def template(self) -> np.ndarray:
        g = np.zeros((), _RECORD)
        for name in ("width", "height", "max_steps", "first_carriers", "close_starts"):
            g[name] = getattr(self, name)
        g["possession_reward"], g["extended"] = self.possession_reward, self.features == "extended"
        return g

    def as_faced_by(self, side: int) -> Self:
        other = {"left": "right", "right": "left"}.get(self.kick_off, self.kick_off)
        return self if side == LEFT else self.model_copy(update={"kick_off": other})

    def check_script(self, name: str) -> None:
        entries = self.situation_count * self.max_steps
        if name in opponents.NEED_MINIMAX and entries > _MAX_MINIMAX_ENTRIES:
            raise ValueError(
                f"{name} needs a table of {entries:,} entries here, and at most "
                f"{_MAX_MINIMAX_ENTRIES:,} fit: use a smaller pitch, such as width=9 and height=6"
            )

    def tables_for(self, scripts: Collection[str]) -> Tables:
        if opponents.NEED_MINIMAX.isdisjoint(scripts):
            return np.zeros((0, 0, ACTION_COUNT), np.float32)
        from opponent_envs.soccer.minimax import minimax_table

        return minimax_table(Soccer(width=self.width, height=self.height, max_steps=self.max_steps))

    def best_responses(self, opponent: Any) -> list[Response]:
        from opponent_envs.soccer.solver import Solver

        return Solver(self, opponent).responses()

    def exploiter(self) -> Exploiter:
        from opponent_envs.soccer.exploiter import SoccerExploiter

        return SoccerExploiter(self)

    def equilibrium_value(self) -> float | None:
        return 0.0 if self.kick_off == "coin" else None  # The coin makes the game symmetric.

    def draw(self, g: Record) -> pygame.Surface:
        from opponent_envs.soccer.render import draw

        return draw(g, self.player_name(g, 0), self.player_name(g, 1))

    def describe(self, g: Record) -> str:
        return text.describe(g)

    def describe_to_player(self, g: Record) -> str:
        return f"{self.describe(g)}\nYou are l, and attack eastward. A capital has the ball."
