"""Football's options, and its parts put together, for our simulator and for the real engine."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator

from opponent_envs.core.game import Game, Rules
from opponent_envs.core.jit import rule
from opponent_envs.core.kernels import Kernels
from opponent_envs.core.layout import Feature
from opponent_envs.core.record import LEFT, RIGHT, Record, Tables, record_dtype
from opponent_envs.football import (
    carrying,
    egocentric,
    observations,
    opponents,
    physics,
    pitch,
    rules,
    running,
    scoring,
    text,
)
from opponent_envs.football.engine import Engines
from opponent_envs.football.pitch import ACTION_NAMES, SCENARIOS, SQUAD

if TYPE_CHECKING:
    import pygame


@rule
def _engine_plays(g: Record, tables: Tables, side: int) -> None:
    pass


_REAL_RULES = Rules(
    start_match=scoring.nothing,
    start_game=scoring.line_up,
    script=_engine_plays,
    advance=scoring.settle,
    remember=egocentric.remember,
    observe=egocentric.observe,
    mask=egocentric.mask,
    state=observations.state,
    position=pitch.position,
)
_RULES = _REAL_RULES._replace(
    start_game=rules.start_game, script=opponents.script, advance=rules.advance
)
_FIELDS = [
    field
    for part in (scoring, pitch, carrying, running, opponents, physics, egocentric)
    for field in part.FIELDS
]


class _Academy(Game):
    scenario: Literal["3_vs_1_with_keeper", "counterattack_easy", "counterattack_hard"] = (
        "3_vs_1_with_keeper"
    )
    rewards: Literal["scoring,checkpoints", "scoring"] = "scoring,checkpoints"
    features: Literal["simple115v2", "egocentric"] = "simple115v2"
    masked: bool = False

    scenarios: ClassVar[tuple[str, ...]] = tuple(SCENARIOS)
    evaluation_options: ClassVar[Mapping[str, Any]] = {"rewards": "scoring"}

    def _present(self, side: int) -> int:
        scenario = SCENARIOS[self.scenario]
        return len(scenario.left if side == LEFT else scenario.right)

    def team_size(self, side: int) -> int:
        return SCENARIOS[self.scenario].attackers if side == LEFT else self._present(RIGHT) - 1

    def action_count(self, side: int) -> int:
        return len(ACTION_NAMES)

    def observation_features(self, side: int) -> list[Feature]:
        if self.features == "egocentric":
            return egocentric.features(self.team_size(side) - 1, self._present(1 - side))
        return observations.observation_features(self._present(side), self._present(1 - side))

    def state_features(self, side: int) -> list[Feature]:
        present = self._present(side), self._present(1 - side)
        return observations.state_features(*present, self.team_size(LEFT))

    def template(self) -> np.ndarray:
        g = np.zeros((), record_dtype(SQUAD - 1, len(ACTION_NAMES), _FIELDS))
        g["present"] = self._present(LEFT), self._present(RIGHT)
        g["first_member"] = self._present(LEFT) - self.team_size(LEFT), SQUAD + 1
        g["pays_checkpoints"] = "checkpoints" in self.rewards
        g["egocentric"], g["masked"] = self.features == "egocentric", self.masked
        return g

    def tables(self) -> np.ndarray:
        scenario, places = SCENARIOS[self.scenario], np.zeros((2 * SQUAD + 1, 2))
        places[: self._present(LEFT)] = scenario.left
        places[SQUAD : SQUAD + self._present(RIGHT)] = scenario.right
        places[-1] = scenario.ball
        return places

    def draw(self, g: Record) -> pygame.Surface:
        from opponent_envs.football.render import draw

        return draw(g, self.player_name(g, LEFT), self.player_name(g, RIGHT))

    def describe(self, g: Record) -> str:
        return text.describe(g)


class Football(_Academy):
    physics: dict[str, float] = Field(default_factory=dict)
    variation: float = Field(0.0, ge=0, le=0.5)
    close_starts: float = Field(0.0, ge=0, le=1)

    rules: ClassVar[Rules] = _RULES
    scripts: ClassVar[tuple[str, ...]] = opponents.SCRIPTS
    mixtures: ClassVar[Mapping[str, Mapping[str, float]]] = {
        "mixed": dict.fromkeys(opponents.SCRIPTS, 1.0)
    }
    default_opponent: ClassVar[str] = "pressing"
    evaluation_options: ClassVar[Mapping[str, Any]] = {
        "rewards": "scoring",
        "variation": 0.0,
        "close_starts": 0.0,
    }

    @field_validator("physics")
    @classmethod
    def _check_physics(cls, changes: dict[str, float]) -> dict[str, float]:
        physics.changed(changes)
        return changes

    def template(self) -> np.ndarray:
        g = super().template()
        g["typical"], g["variation"] = physics.changed(self.physics), self.variation
        g["close_starts"] = self.close_starts
        return g


class GRFootball(_Academy):
    rules: ClassVar[Rules] = _REAL_RULES
    scripts: ClassVar[tuple[str, ...]] = ("builtin",)
    default_opponent: ClassVar[str] = "builtin"
    fixed_opponent: ClassVar[bool] = True
    max_games: ClassVar[int] = 32

    def kernels(self, compiled: Kernels) -> Kernels:
        engines = Engines(self.scenario, compiled)
        return compiled._replace(restart=engines.restart, step=engines.step)
