"""What changes in the course of a training: its rate, its exploration and its bonuses."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from agent_zoo.common.averaging import AveragedWeights
from agent_zoo.common.reader import Step
from agent_zoo.common.schedules import Decay, annealed
from agent_zoo.learners.saving import SavedPlayer

_DEFAULT_AVERAGING = 0.1
_SPENT = 0.01  # A schedule with less than this share left has run out.


class Budget(NamedTuple):
    """All of a training's steps, or its episodes, as `num_timesteps` counts them."""

    timesteps: int | None = None
    episodes: int | None = None


class Scheduled(SavedPlayer):
    """The part of a learner that follows its progress."""

    budget: Budget | None = None  # If it is known, schedules span it, however `learn` is called.
    policy: Any
    settings: Any
    learning_rate: Any
    _stale_schedules: frozenset[str] = frozenset()

    def _varying(self, name: str, value: Callable[[], float]) -> Any:
        """Return a number that changes in the course of training."""
        return value()

    def _setup_lr_schedule(self) -> None:
        if isinstance(self.learning_rate, Decay):
            self.lr_schedule = self._decayed_rate
        else:
            super()._setup_lr_schedule()

    def _decayed_rate(self, progress_remaining: float) -> float:
        return self.learning_rate.after(self._n_updates)

    @property
    def _averaging(self) -> float:
        if self.settings.averaging is None:
            return _DEFAULT_AVERAGING * isinstance(self.learning_rate, Decay)
        return self.settings.averaging

    def _setup_average(self) -> None:
        if self._averaging and self._average is None:
            self._average = AveragedWeights(self.policy.optimizer.param_groups[0]["params"])

    def _note_changes(self, changes: Mapping[str, Any]) -> None:
        self._stale_schedules = frozenset({"learning_rate", "exploration_fraction"} - {*changes})

    def _retire_stored_schedules(self, reset_num_timesteps: bool) -> None:
        """A loaded schedule was for its own budget: starting it again would undo the training."""
        stale, self._stale_schedules = self._stale_schedules, frozenset()
        resumed = not reset_num_timesteps and self._current_progress_remaining > _SPENT
        if self.budget or resumed or not self._n_updates:
            return
        if "learning_rate" in stale and callable(self.learning_rate):
            # It has already fallen as far as a Decay does.
            self.learning_rate = Decay(self.learning_rate(1), self._n_updates / 9)
            self._setup_lr_schedule()
            self._setup_average()
        if "exploration_fraction" in stale and hasattr(self.settings, "exploration_fraction"):
            self._change_settings(exploration_fraction=None)

    def _change_settings(self, **changes: Any) -> None:
        self.settings = self.settings.model_copy(update=changes)

    def _note_progress(self) -> None:
        timesteps, episodes = self.budget or (self._total_timesteps, None)
        spent = self.num_timesteps / timesteps if timesteps else self._episode_num / (episodes or 1)
        self._current_progress_remaining = max(1 - spent, 0)

    def _novelty_bonus(self, step: Step, features: np.ndarray) -> Any:
        """It fades with a scheduled learning rate, or it would bias the final policy."""
        assert self._novelty
        bonus = self._novelty(self.settings.novelty, features, step.restarts)
        return bonus * self._varying("novelty", self._rate_share)

    def _rate_share(self) -> float:
        if callable(self.learning_rate) and (first := self.lr_schedule(1)):
            return min(self.lr_schedule(self._current_progress_remaining) / first, 1.0)
        return 1.0

    def _epsilon(self, settings: Any, updates: int) -> float:
        """Return epsilon under `Exploration` settings. By default it falls over `updates`."""
        if settings.exploration_steps:
            share = self.lifetime_timesteps / settings.exploration_steps
        elif settings.exploration_fraction is not None:
            fraction = settings.exploration_fraction
            share = (1 - self._current_progress_remaining) / fraction if fraction else 1
        else:
            share = self._n_updates / updates
        return annealed(settings.exploration_initial_eps, settings.exploration_final_eps, share)
