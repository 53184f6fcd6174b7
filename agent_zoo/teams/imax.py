"""IMAX-PPO (Bui, Mai and Nguyen, 2024): MAPPO whose actors also read a forecast of the enemies."""

from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from agent_zoo.teams.chunks import pick
from agent_zoo.teams.imitators import IMITATORS, Pairs
from agent_zoo.teams.policy import Memory, TeamPolicy, TeamShape
from agent_zoo.teams.ppo import MAPPO, ActorCritic, PPOSettings, Rollout
from opponent_envs.core.layout import enemy_rows

_ERROR_SAMPLE = 2048


class IMAXSettings(PPOSettings):
    imitator: Literal["inq", "gail", "supervised", "untrained"] = "inq"
    imitator_updates: int = Field(8, ge=1, le=100_000)
    imitator_batch_size: int = Field(512, ge=2, le=1_000_000)
    enemy_features: list[list[int]] | None = None
    unseen_value: float = 0.0


class ForecastingActorCritic(ActorCritic):
    one_hots: Tensor

    def __init__(self, shape: TeamShape, settings: IMAXSettings, recurrent: bool) -> None:
        enemies = settings.enemy_features or []
        super().__init__(shape, settings, recurrent, sum(map(len, enemies)))
        contexts = shape.features + shape.actions
        self.imitator = IMITATORS[settings.imitator](contexts, enemies, settings.unseen_value)
        # The last row, which NO_ACTION indexes, is all zeros.
        one_hots = torch.eye(shape.actions + 1, shape.actions)
        self.register_buffer("one_hots", one_hots, persistent=False)

    @property
    def remembers(self) -> bool:
        return True

    def contexts(self, features: Tensor, previous_actions: Tensor) -> Tensor:
        return torch.cat([features, self.one_hots[previous_actions]], -1)

    def forecast(self, features: Tensor, previous_actions: Tensor) -> Tensor:
        """Return the predicted change of each seen enemy, in units of the largest so far."""
        wanted = self.imitator.enemies(features)[1] * self.imitator.scales.sign()
        return self.imitator(self.contexts(features, previous_actions)) * wanted

    def actor_inputs(self, features: Tensor, memory: Memory) -> Tensor:
        return torch.cat([features, self.forecast(features, memory.previous_actions)], 1)


class IMAXPPO(MAPPO):
    """MAPPO with an imitator, which is trained on each rollout after the policy."""

    settings_class = IMAXSettings
    settings: IMAXSettings
    policy: ForecastingActorCritic
    _progress = ("diagnostics",)

    def _make_policy(self) -> TeamPolicy:
        if self.settings.enemy_features is None:
            if (found := enemy_rows(self.observation_space)) is None:
                raise ValueError(
                    "this observation space does not say which features are the enemies': list "
                    "each enemy's columns, as in enemy_features=[[8, 9], [10, 11]]"
                )
            changes = dict(zip(("enemy_features", "unseen_value"), found))
            self.settings = self.settings.model_copy(update=changes)
        enemies, last = self.settings.enemy_features, self.shape.features - 1
        if not enemies or not all(each and 0 <= min(each) <= max(each) <= last for each in enemies):
            raise ValueError(f"enemy_features lists each enemy's columns, 0..{last}: {enemies}")
        return ForecastingActorCritic(self.shape, self.settings, self.recurrent)

    def predict_enemies(self, observations: np.ndarray, previous_actions: np.ndarray) -> np.ndarray:
        """Return the enemies' columns as they should read next. -1 is no previous action."""
        features = torch.tensor(observations, dtype=torch.float32, device=self.device).flatten(1)
        imitator, actions = self.policy.imitator, torch.tensor(previous_actions, device=self.device)
        with torch.no_grad():
            changes = self.policy.forecast(features, actions) * imitator.scales
        return (imitator.enemies(features)[0] + changes).cpu().numpy()

    def _train_on(self, rollout: Rollout) -> None:
        super()._train_on(rollout)
        policy, imitator, settings = self.policy, self.policy.imitator, self.settings
        # One step longer, with a last `counted` of zeros: nothing is known of what follows it.
        features = torch.cat(
            [rollout.inputs[..., : self.shape.features], self._seen.features[None]]
        )
        values, seen = imitator.enemies(features)
        counted = torch.zeros_like(seen)
        counted[:-1] = seen[:-1] * seen[1:] * ~self._per_row(rollout.restarts)[..., None]
        changes = values.diff(dim=0) * counted[:-1]
        usable = counted.amax(2).flatten().nonzero()[:, 0]
        if not len(usable):
            return
        self._log_errors(rollout, changes, counted, self._some(usable, _ERROR_SAMPLE))
        imitator.scales = imitator.scales.maximum(changes.abs().amax((0, 1)))
        varies, rows = imitator.scales.sign(), rollout.dones.shape[1]
        for _ in range(settings.imitator_updates if settings.imitator != "untrained" else 0):
            now = self._some(usable, settings.imitator_batch_size)
            noise = self.rng.standard_normal((2, len(now), imitator.size), np.float32)
            pairs = Pairs(
                policy.contexts(pick(features, now), pick(rollout.previous_actions, now)),
                pick(changes, now) / imitator.scales.clamp(1e-30),
                pick(counted, now) * varies,
                policy.contexts(pick(features, now + rows), pick(rollout.actions, now)),
                pick(counted, now + rows) * varies,
                torch.as_tensor(noise, device=self.device),
            )
            imitator.improve(pairs, self._descend)

    def _some(self, numbers: Tensor, count: int) -> Tensor:
        return numbers[self.rng.integers(len(numbers), size=count)]

    def _log_errors(self, rollout: Rollout, changes: Tensor, counted: Tensor, some: Tensor) -> None:
        """Score the forecasts that the actors were given, which no training has seen yet."""
        changes, counted = pick(changes, some), pick(counted, some)
        forecast = (
            pick(rollout.inputs, some)[:, self.shape.features :] * self.policy.imitator.scales
        )
        misses = {"error": forecast * counted - changes, "error_if_nothing_moves": changes}
        self.diagnostics = {
            f"imitator/{name}": (miss.square().sum() / counted.sum()).sqrt().item()
            for name, miss in misses.items()
        }
        for name, value in self.diagnostics.items():
            self.logger.record(name, value)
