"""A curriculum that begins with a mixture's members one at a time."""

from typing import Any, cast

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from agent_zoo.learners.base import Learner
from opponent_envs.toolkit import RIGHT

_SHARE = 0.4  # Of the budget, for all the drills together.


class Drills(BaseCallback):
    """Seats one member of the env's mixture for each drill, and after them the whole again.

    Where the members' habits cancel out, remembering pays nothing against the mixture until a
    whole strategy has been found. Against one member it pays at once.
    """

    model: Learner

    def __init__(self, count: int, seed: int) -> None:
        super().__init__()
        self._count, self._seed = count, seed

    def _on_training_start(self) -> None:
        self._games = cast(Any, self.training_env.unwrapped)
        batch, rng = self._games.batch, np.random.default_rng(self._seed)
        seat = batch.seats[RIGHT]
        size = 1 + batch.opposition.changes  # An opponent that switches needs two.
        # Rare members, such as variations, are too odd to learn the basics from.
        common = np.flatnonzero(seat.weights * len(seat.members) > 0.999)
        drills = self._count if size <= len(common) and size < len(seat.members) else 0
        drawn = (rng.choice(common, size, replace=False) for _ in range(drills))
        self._stages = [{seat.member(int(kind)): 1.0 for kind in each} for each in drawn]
        self._stages.append(self._games.opponent)
        self._stage = drills

    def _go_to(self, stage: int) -> None:
        if (stage := min(stage, len(self._stages) - 1)) != self._stage:
            self._stage = stage
            self._games.set_opponent(self._stages[stage])

    def _on_rollout_start(self) -> None:
        self._go_to(int((1 - self.model._current_progress_remaining) / _SHARE * self._count))

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        self._go_to(self._count)
