"""The battle's options, and its parts put together."""

import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field, field_validator

from opponent_envs.battle import (
    combat,
    history,
    movement,
    observations,
    opponents,
    orders,
    rules,
    sight,
    starts,
    text,
    world,
)
from opponent_envs.battle.units import RACES, race_table
from opponent_envs.core.game import Game, Rules
from opponent_envs.core.layout import Feature
from opponent_envs.core.options import Options
from opponent_envs.core.record import LEFT, RIGHT, Record, Tables, record_dtype

if TYPE_CHECKING:
    import pygame

# Each capacity compiles once. The first holds all 15 standard scenarios.
_CAPACITIES = (24, 64, 128, 256)
MAX_TEAM_SIZE = _CAPACITIES[-1]
_STANDARD_SIZES = ("5_vs_5", "10_vs_10", "10_vs_11", "20_vs_20", "20_vs_23")
_SURROUNDED = {"mixed": 0.5, "reflected": 0.0, "surrounded": 1.0}
_MAX_THIRD_SHARE = 0.9  # Teams of medivacs or banelings alone are drawn again.

_RULES = Rules(
    start_match=history.start_match,
    start_game=starts.start_game,
    script=opponents.script,
    advance=rules.advance,
    remember=history.remember,
    observe=observations.observe,
    state=observations.state,
    mask=orders.mask,
    position=world.position,
)

Weight = Annotated[float, Field(ge=0, le=1e9)]


class Scenario(NamedTuple):
    race: str
    sizes: tuple[int, int]

    @classmethod
    def named(cls, name: str) -> Scenario:
        match = re.fullmatch(rf"({'|'.join(RACES)})_([0-9]{{1,9}})_vs_([0-9]{{1,9}})", name)
        if not match:
            raise ValueError(f"a scenario is named like protoss_5_vs_5, for {', '.join(RACES)}")
        sizes = int(match[2]), int(match[3])
        if not all(1 <= size <= MAX_TEAM_SIZE for size in sizes):
            raise ValueError(f"a team has 1 to {MAX_TEAM_SIZE} units")
        return cls(match[1], sizes)


@cache
def _record(capacity: int) -> np.dtype:
    # What every step touches comes first, so that it shares cache lines.
    fields = [
        *(
            f
            for part in (starts, combat, sight, orders, rules, observations, history)
            for f in part.FIELDS
        ),
        *world.fields(capacity),
        *(f for part in (movement, sight, history) for f in part.pair_fields(capacity)),
    ]
    return record_dtype(capacity, orders.FIRST_TARGET + capacity, fields)


class Battle(Game):
    scenario: str = "protoss_5_vs_5"
    starts: Literal["mixed", "reflected", "surrounded"] = "mixed"
    surround_either: bool = False
    unit_weights: tuple[Weight, Weight, Weight] = (0.45, 0.45, 0.1)
    reward: Literal["shaped", "sparse"] = "shaped"
    history: bool = False
    pad: bool = False
    prob_obs_enemy: float = Field(1.0, ge=0, le=1)
    action_mask: bool = True
    use_unit_ranges: bool = True

    rules: ClassVar[Rules] = _RULES
    scripts: ClassVar[tuple[str, ...]] = opponents.SCRIPTS
    styles: ClassVar[Mapping[str, Options]] = opponents.STYLES
    mixtures: ClassVar[Mapping[str, Mapping[str, float]]] = opponents.MIXTURES
    scenarios: ClassVar[tuple[str, ...]] = tuple(
        f"{race}_{sizes}" for race in RACES for sizes in _STANDARD_SIZES
    )
    default_opponent: ClassVar[str] = "attack_closest"
    render_fps: ClassVar[int] = 5

    @field_validator("scenario")
    @classmethod
    def _check_scenario(cls, name: str) -> str:
        Scenario.named(name)
        return name

    @field_validator("unit_weights")
    @classmethod
    def _check_weights(cls, weights: tuple[float, ...]) -> tuple[float, ...]:
        if not 0 < sum(weights) >= weights[2] / _MAX_THIRD_SHARE:
            raise ValueError(f"the first two types need {1 - _MAX_THIRD_SHARE:.0%} of the weight")
        return weights

    @property
    def race(self) -> str:
        return Scenario.named(self.scenario).race

    def team_size(self, side: int) -> int:
        return Scenario.named(self.scenario).sizes[side]

    def _slots(self, side: int) -> int:
        return (
            max(self.team_size(LEFT), self.team_size(RIGHT)) if self.pad else self.team_size(side)
        )

    def action_count(self, side: int) -> int:
        # A medivac's targets are its own team, which may be the larger one.
        patients = self._slots(side) if "medivac" in RACES[self.race] else 0
        return orders.FIRST_TARGET + max(self._slots(1 - side), patients)

    def observation_features(self, side: int) -> list[Feature]:
        slots = self._slots(side), self._slots(1 - side)
        return observations.observation_features(self.race, *slots, self.history)

    def state_features(self, side: int) -> list[Feature]:
        slots = self._slots(side), self._slots(1 - side)
        return observations.state_features(self.race, *slots, self.action_count(side))

    def tables(self) -> Tables:
        return race_table(self.race, self.use_unit_ranges)

    def template(self) -> np.ndarray:
        needed = max(self.team_size(LEFT), self.team_size(RIGHT))
        return self._template(min(size for size in _CAPACITIES if size >= needed))

    def tight_template(self) -> np.ndarray:
        return self._template(max(self.team_size(LEFT), self.team_size(RIGHT)))

    def _template(self, capacity: int) -> np.ndarray:
        slots, g = (self._slots(LEFT), self._slots(RIGHT)), np.zeros((), _record(capacity))
        for name in ("surround_either", "prob_obs_enemy", "action_mask"):
            g[name] = getattr(self, name)
        g["slots"], g["shields"] = slots, self.tables()["shield"].any()
        g["explosives"] = "baneling" in RACES[self.race]
        g["kind_thresholds"] = np.cumsum(self.unit_weights)[:2] / sum(self.unit_weights)
        g["surrounded"], g["sparse"] = _SURROUNDED[self.starts], self.reward == "sparse"
        g["keeps_history"] = self.history
        return g

    def draw(self, g: Record) -> pygame.Surface:
        from opponent_envs.battle.render import draw

        names = self.player_name(g, LEFT), self.player_name(g, RIGHT)
        return draw(g, self.tables(), self.race, *names)

    def describe(self, g: Record) -> str:
        return text.describe(g, self.race)
