"""Checked options, and those that every game takes."""

import reprlib
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

RENDER_MODES = ("human", "rgb_array", "ansi")


class Options(BaseModel):
    """Frozen values whose mistakes are reported in one line."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise ValueError("; ".join(map(_describe, error.errors()))) from None

    @classmethod
    def taken_from(cls, values: dict[str, Any]) -> Self:
        """Remove this class's options from `values` and check them."""
        return cls.checked({name: values.pop(name) for name in cls.model_fields if name in values})


def _describe(problem: Mapping[str, Any]) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "missing":
        return f"{name} is missing"
    return f"{name}={reprlib.repr(problem['input'])}: {message}" if name else message


class Fog(Options):
    """What hides the opponents. Distances are in the game's own unit of length."""

    sight: float | None = Field(None, ge=0, le=1e9)
    detection: float = Field(1.0, ge=0, le=1)
    noise: float = Field(0.0, ge=0, le=1e6)
    fog_opponent: bool = True

    @property
    def active(self) -> bool:
        return self.sight is not None or self.detection < 1 or self.noise > 0


class Episode(Options):
    """How long an episode lasts."""

    match_length: int = Field(1, ge=1, le=1_000_000)
    max_cycles: int | None = Field(None, ge=1, le=2**62)


class Opposition(Options):
    """How the opponent changes within a match, among the members of its mixture."""

    switch_per_game: float = Field(0.0, ge=0, le=1)
    switch_per_step: float = Field(0.0, ge=0, le=1)
    adaptive: bool = False
    reveal_opponent: bool = False

    @property
    def changes(self) -> bool:
        return self.switch_per_game > 0 or self.switch_per_step > 0 or self.adaptive


class Presentation(Options):
    """How an env runs, and what it hands out. None of it changes the game."""

    render_mode: Literal["human", "rgb_array", "ansi"] | None = None
    dict_observations: bool = False
    labels: bool = False
    threads: int = Field(1, ge=1, le=256)


NO_SWITCHES: dict[str, Any] = {"switch_per_game": 0, "switch_per_step": 0, "adaptive": False}
