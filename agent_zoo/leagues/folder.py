"""What a league is, and what its folder holds."""

from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from agent_zoo.populations.meta_solvers import nash
from agent_zoo.runs import population
from agent_zoo.runs.config import RunConfig
from agent_zoo.runs.stored import Stored
from opponent_envs.toolkit import Options

FILE_NAME = "league.json"
PICTURE_NAME = "payoffs.png"
MAX_MEMBERS = 1000


class LeagueConfig(Options):
    """The options of `agent-zoo league`, but for those that change no result."""

    run: RunConfig  # Each member's, but for its opponent and its seed.
    meta: Literal["nash", "uniform", "prioritized"]
    members: int = Field(ge=1, le=MAX_MEMBERS)  # In each round.
    self_play: float = Field(ge=0, le=1)
    exploiter: float = Field(ge=0, le=1)
    fresh: bool
    diversity: float = Field(ge=0, le=1e6)
    games: int = Field(ge=2, le=10**7)  # For each payoff, from each seat.

    def differences(self, other: Self) -> str:
        own = [
            f"{k}={v} (not {getattr(other, k)})"
            for k, v in self
            if k != "run" and v != getattr(other, k)
        ]
        return ", ".join(filter(None, [*own, self.run.differences(other.run)]))


class Round(Options):
    """How the solved mixture stood after a round."""

    members: int
    seconds: float  # By the wall clock, since the league began.
    # Half of what the round's best member earns beyond its rival, against the mixture before it.
    gain: float | None
    exploitability: float | None  # Where a solver can tell.
    is_bound: bool  # Whether that is for a responder who is told which member it meets.


class League(Stored):
    config: LeagueConfig
    payoffs: list[list[float]] = Field(default_factory=list)  # The row's, a game.
    rounds: list[Round] = Field(default_factory=list)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        count = len(self.rounds) * self.config.members
        if [len(row) for row in self.payoffs] != [count] * count:
            raise ValueError(f"{len(self.rounds)} rounds need payoffs of {count} by {count}")
        return self

    def save(self, folder: Path) -> None:
        """The league's file goes last, since it marks a round as done."""
        if self.rounds:
            weights = nash(np.array(self.payoffs)).tolist()
            solved = population.Population(
                weights={member_name(k): w for k, w in enumerate(weights)}
            )
            solved.write(folder / population.FILE_NAME)
        self.write(folder / FILE_NAME)


def member_name(number: int) -> str:
    return f"members/{number:03}.zip"
