"""IMAX-PPO (Bui, Mai and Nguyen, 2024): MAPPO whose actors also read a forecast of the enemies."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

from agent_zoo.common.chunks import pick
from agent_zoo.learners.ppo import MAPPO, ActorCritic, PPOSettings, Rollout
from agent_zoo.learners.settings import setting
from agent_zoo.networks.differences import Differences
from agent_zoo.networks.imitators import IMITATORS, Pairs
from agent_zoo.networks.standardizer import Standardizer
from agent_zoo.networks.team_policy import Memory, TeamPolicy, TeamShape
from opponent_envs.toolkit import enemy_rows

_ERROR_SAMPLE = 4096


class IMAXSettings(PPOSettings):
    imitator: Literal["inq", "gail", "supervised", "untrained"] = setting(
        "inq", "how the forecast is learnt."
    )
    imitator_updates: int = setting(8, "its updates after each rollout.", ge=1, le=100_000)
    imitator_batch_size: int = setting(512, "the pairs in each of those.", ge=2, le=1_000_000)
    enemy_features: list[list[int]] | None = setting(
        None, "each enemy's columns; by default, from the layout."
    )
    unseen_value: float = setting(0.0, "what those columns read while the enemy is unseen.")
    history: Literal[True] = setting(True, "the actor always reads the history.")


class ForecastingActorCritic(ActorCritic):
    def __init__(
        self,
        shape: TeamShape,
        settings: IMAXSettings,
        recurrent: bool,
        differences: tuple[Differences, Differences],
    ) -> None:
        enemies = settings.enemy_features or []
        super().__init__(shape, settings, recurrent, differences, sum(map(len, enemies)))
        shared = shape.features + shape.actions
        self.imitator = IMITATORS[settings.imitator](shared, enemies)
        self._unseen = settings.unseen_value

    @property
    def remembers(self) -> bool:
        return True

    def enemies(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the (..., enemy, column) values, and whether each enemy is seen."""
        blank = self.standard_features(features.new_full(features.shape[-1:], self._unseen))
        values = self.imitator.enemies(features)
        return values, (values - self.imitator.enemies(blank)).abs().sum(-1) > 0

    def contexts(self, features: Tensor, previous_actions: Tensor, enemies: Tensor) -> Tensor:
        """Return what the imitator reads about one enemy of each row."""
        own = features.gather(1, self.imitator.columns[enemies]), self.imitator.numbers[enemies]
        return torch.cat([features, self.one_hots[previous_actions], *own], 1)

    def forecast(self, features: Tensor, previous_actions: Tensor) -> Tensor:
        """Return the predicted change of each seen enemy, in units of the largest so far."""
        values, seen = self.enemies(features)
        shared = torch.cat([features, self.one_hots[previous_actions]], 1)
        changes = self.imitator.for_each_enemy(shared, values)
        return changes.mul_(seen[..., None] * self.imitator.scales.sign())

    def actor_inputs(self, features: Tensor, memory: Memory) -> Tensor:
        return torch.cat([features, self.forecast(features, memory.previous_actions).flatten(1)], 1)


class IMAXPPO(MAPPO):
    """MAPPO with an imitator, which is trained on each rollout after the policy."""

    settings_class = IMAXSettings
    settings: IMAXSettings
    policy: ForecastingActorCritic
    saved_attributes = ("diagnostics",)

    def _make_networks(self, recurrent: bool) -> TeamPolicy:
        if self.settings.enemy_features is None:
            if (found := enemy_rows(self.observation_space)) is None:
                raise ValueError(
                    "this observation space does not say which features are the enemies': list "
                    "each enemy's columns, as in enemy_features=[[8, 9], [10, 11]]"
                )
            self._change_settings(enemy_features=found[0], unseen_value=found[1])
        enemies, last = self.settings.enemy_features, self.shape.features - 1
        if not enemies or not all(each and 0 <= min(each) <= max(each) <= last for each in enemies):
            raise ValueError(f"enemy_features lists each enemy's columns, 0..{last}: {enemies}")
        if len(set(map(len, enemies))) > 1:
            raise ValueError(f"enemy_features needs as many columns for every enemy: {enemies}")
        return ForecastingActorCritic(self.shape, self.settings, recurrent, self._differences)

    def predict_enemies(self, observations: np.ndarray, previous_actions: np.ndarray) -> np.ndarray:
        """Return the enemies' columns as they should read next. -1 is no previous action."""
        rows, count = np.shape(observations)[:1], self.shape.actions
        if (
            np.shape(previous_actions) != rows
            or not np.isin(previous_actions, range(-1, count)).all()
        ):
            raise ValueError(f"give rows of observations, and an action -1..{count - 1} for each")
        features = torch.tensor(observations, dtype=torch.float32, device=self.device).flatten(1)
        imitator, actions = self.policy.imitator, torch.tensor(previous_actions, device=self.device)
        standard = self.policy.standard_features
        with torch.no_grad(), self._playing_weights():
            changes = self.policy.forecast(standard(features), actions) * imitator.scales
        if isinstance(standard, Standardizer):
            changes /= imitator.enemies(standard.scales)
        return (imitator.enemies(features) + changes).flatten(1).cpu().numpy()

    def _train_on(self, rollout: Rollout) -> None:
        super()._train_on(rollout)
        policy, imitator, settings = self.policy, self.policy.imitator, self.settings
        features = torch.cat(
            [rollout.inputs[..., : self.shape.features], self._observations.features[None]]
        )
        values, seen = policy.enemies(features)
        # One step longer than the rollout: nothing is known of what follows the last.
        paired = torch.zeros_like(seen)
        paired[:-1] = seen[:-1] & seen[1:] & ~self._per_row(rollout.restarts)[..., None]
        so_far, (_, rows, count) = paired.flatten().cumsum(0), paired.shape
        if not (self._resident or so_far[-1]):
            return
        values, paired = values.flatten(1, 2), paired.flatten(1)

        def draw(size: int) -> tuple[Tensor, Tensor]:
            """Return flat (step, row, enemy) numbers, and how each of those enemies changed."""
            ranks = (self._tensors(self._draws.random(size))[0].double() * so_far[-1]).long()
            # If no pair is usable, all are the first entry, and no change.
            numbers = torch.searchsorted(so_far, ranks, right=True) % len(so_far)
            changes = pick(values, numbers + rows * count) - pick(values, numbers)
            return numbers, changes * pick(paired, numbers)[:, None]

        numbers, changes = draw(_ERROR_SAMPLE)
        self._log_errors(rollout, numbers, changes)
        imitator.scales.clamp_(min=changes.abs().amax(0))
        moving, scales = imitator.scales.sign(), imitator.scales.clamp(1e-30)
        for _ in range(settings.imitator_updates if settings.imitator != "untrained" else 0):
            numbers, changes = draw(settings.imitator_batch_size)
            now, enemies = numbers // count, numbers % count
            noise = self._draws.standard_normal((2, len(now), imitator.size), np.float32)
            before, played = pick(rollout.previous_actions, now), pick(rollout.actions, now)
            pairs = Pairs(
                contexts=policy.contexts(pick(features, now), before, enemies),
                changes=(changes / scales).clamp(-1, 1) * moving,
                counted=moving,
                next_contexts=policy.contexts(pick(features, now + rows), played, enemies),
                goes_on=pick(paired, numbers + rows * count),
                noise=torch.as_tensor(noise, device=self.device),
            )
            imitator.improve(pairs, self.optimizer_step)

    def _log_errors(self, rollout: Rollout, numbers: Tensor, changes: Tensor) -> None:
        """Score the forecasts that the actors were given, which no training has seen yet."""
        imitator, count = self.policy.imitator, len(self.policy.imitator.numbers)
        given = pick(rollout.inputs, numbers // count)[:, self.shape.features :]
        each = torch.arange(len(numbers), device=self.device)
        forecast = given.unflatten(1, (count, -1))[each, numbers % count]
        misses = {"error": forecast * imitator.scales - changes, "error_if_nothing_moves": changes}
        for name, miss in misses.items():
            self._log(f"imitator/{name}", miss.square().mean().sqrt(), is_diagnostic=True)
