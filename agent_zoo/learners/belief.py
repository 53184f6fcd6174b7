"""PPO whose actor and critic also read an opponent model's embedding of the match so far."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agent_zoo.common.chunks import Packed, has_choice, pick, whole_sequences
from agent_zoo.common.names import distinct
from agent_zoo.common.reader import Observations, Step
from agent_zoo.learners.belief_policy import (
    OPPONENT_LABELS,
    BeliefSettings,
    BelievingActorCritic,
    model_class,
)
from agent_zoo.learners.playing import State
from agent_zoo.learners.ppo import MAPPO, VALUE_WEIGHT, Rollout
from agent_zoo.networks.opponent_models import Labels, OpponentModel
from agent_zoo.networks.team_policy import TeamPolicy
from opponent_envs.toolkit import RIGHT, find, layout_of

_BONUS_SHARE = 0.8  # Of the training, over which a model's bonus fades.
_MAX_LABEL_FLOATS = 2**22  # Of observations in one update: a large team's would fill the memory.


class BeliefPPO(MAPPO):
    """PPO with an `OpponentModel`, which learns from its own loss, or from PPO's too."""

    settings_class = BeliefSettings
    policies = ("MlpPolicy",)  # Its memory is the opponent model's.
    saved_attributes = ("diagnostics",)
    settings: BeliefSettings
    policy: BelievingActorCritic

    @classmethod
    def needs_labels(cls, arguments: Mapping[str, Any]) -> bool:
        return bool(model_class(arguments.get("encoder", "bayes")).labels)

    def _make_networks(self, recurrent: bool) -> TeamPolicy:
        if self.settings.opponent_shape is None:
            self._check_labels()
            games, names = self._games, self.settings.opponent_names or []
            shape = (0, 0, 0)
            if hasattr(games, "opponent_types"):
                names = names or _drawn(games.opponent_types, games.possible_opponents)
                shape = (*games.opponent_shape, games.opponent_action_count)
            self._change_settings(opponent_names=names, opponent_shape=(len(names), *shape))
        layout = layout_of(self.observation_space)
        history = list(layout["history"]) if layout else []
        return BelievingActorCritic(self.shape, self.settings, self._differences, history)

    def weight_count(self) -> int:
        encoder = self.policy.encoder
        return super().weight_count() + sum(each.numel() for each in encoder.parameters())

    @property
    def has_belief(self) -> bool:
        """Whether its model gives a posterior over the types."""
        return type(self.policy.encoder).belief is not OpponentModel.belief

    @property
    def has_forecast(self) -> bool:
        """Whether its model gives probabilities for the opponent's next action."""
        return type(self.policy.encoder).forecast is not OpponentModel.forecast

    @property
    def told(self) -> tuple[str, ...]:
        return (*self._wanted, *super().told)

    @property
    def opponent_names(self) -> list[str]:
        """The types that it tells apart, in the order of their numbers."""
        if self.settings.opponent_names is not None:
            return self.settings.opponent_names
        # Format 1 did not store them, but its run folder names the opponent.
        assert self.settings.opponent_shape
        count, game = self.settings.opponent_shape[0], self.training_game
        if game and game.env_id and "opponent" in game.options:
            seat = find(game.env_id).setup(**game.options).batch(1).seats[RIGHT]
            if len(seat.members) == count:
                return _drawn(seat.names, seat.members)
        return [f"type {number}" for number in range(count)]

    def embedding(self, state: State) -> np.ndarray:
        """Return the model's embedding for each row of a state that `predict` returned."""
        if state is None or np.shape(state[0])[1:] != (self.memory_size,):
            raise ValueError("give the state that predict returned")
        return state[0][:, self.shape.features :].copy()

    def belief(self, state: State) -> dict[str, np.ndarray]:
        """Return, by each opponent's name, its probability for each row of such a state."""
        if not self.has_belief:
            raise ValueError(f"{type(self.policy.encoder).__name__} has no belief: use embedding")
        embedding = torch.as_tensor(self.embedding(state), device=self.device)
        with torch.no_grad(), self._playing_weights():
            probs = self.policy.encoder.belief(embedding).cpu().numpy()
        return dict(zip(self.opponent_names, probs.T, strict=True))

    def forecast(self, state: State) -> np.ndarray:
        """Return (row, member, action) probabilities of what the opponent plays on this step.

        In a game of turns, that is its first reply to the action that came with the state.
        """
        if not self.has_forecast:
            raise ValueError(f"{type(self.policy.encoder).__name__} makes no forecast")
        assert self.settings.opponent_shape
        parts = self.embedding(state), state[0][:, : self.shape.features], state[1]
        with torch.no_grad(), self._playing_weights():
            logits = self.policy.encoder.forecast(*self._tensors(*parts))
        return logits.unflatten(1, (self.settings.opponent_shape[1], -1)).softmax(2).cpu().numpy()

    @property
    def _games(self) -> Any:
        assert self.env is not None
        return self.env.unwrapped

    @cached_property
    def _wanted(self) -> tuple[str, ...]:
        return model_class(self.settings.encoder).labels

    def _check_labels(self) -> None:
        if self._wanted and not getattr(self._games, "labels", False):
            raise ValueError(
                f"this model learns from the opponent's {' and '.join(self._wanted)}: "
                "make the env with labels=True"
            )

    def start(self, continued: bool) -> None:
        super().start(continued)
        self._check_labels()
        games, known = self._games, self.settings.opponent_shape
        assert known
        if self.settings.opponent_names is None:
            names = _drawn(games.opponent_types, games.possible_opponents)
            self._change_settings(opponent_names=names if len(names) == known[0] else None)
        if self._wanted:
            if (found := (*games.opponent_shape, games.opponent_action_count)) != known[1:]:
                raise ValueError(
                    f"its opponent's (members, features, actions) are {known[1:]}, not {found}"
                )
            if "types" in self._wanted:
                self._numbered: Any = None
                self._type_numbers()
        self._labels: list[tuple[Tensor | None, ...]] = []
        self._model_losses: list[Tensor] = []

    def _type_numbers(self) -> Tensor:
        """Return the model's number for each of the env's types."""
        games, known = self._games, self.opponent_names
        seated = games.opponent_types, games.possible_opponents
        if seated != self._numbered:
            names = distinct(games.opponent_types)
            for name in (names[kind] for kind in games.possible_opponents):
                if name not in known:
                    raise ValueError(
                        f"its model tells apart the types {', '.join(known)}, and now meets "
                        f"{name}: list all that it will meet in opponent_names="
                    )
            places = {name: number for number, name in enumerate(known)}
            numbers = [places.get(name, -1) for name in names]
            self._numbered, self._numbers = seated, torch.tensor(numbers, device=self.device)
        return self._numbers

    def act(self, observations: Observations) -> Tensor:
        if "observations" in self._wanted:
            self._theirs = self._games.opponent_observations()
        return super().act(observations)

    def store(self, observations: Observations, actions: Tensor, step: Step) -> None:
        super().store(observations, actions, step)
        team, games, found = self.shape.agents, len(step.dones), {}
        if "types" in self._wanted:
            found["types"] = self._type_numbers()[step.labels("opponent_type")[::team]]
        if "actions" in self._wanted:
            found["actions"] = step.labels("opponent_action")[::team].reshape(games, -1)
        if "observations" in self._wanted:
            found["observations"] = self._theirs.reshape(games, -1)
        self._labels.append(
            (
                *self._tensors(*map(found.get, OPPONENT_LABELS)),  # By game, as is the next.
                step.restarts,
                step.rewards,
            )
        )

    def _stacked_labels(self) -> list[Any]:
        stored, self._labels = zip(*self._labels), []
        return [None if part[0] is None else torch.stack(part) for part in stored]

    def _bonus_weight(self) -> float:
        return max(1 - (1 - self._current_progress_remaining) / _BONUS_SHARE, 0.0)

    def _with_bonus(self, rollout: Rollout, types: Tensor | None) -> Rollout:
        """Pay each step for the embedding that it leads to. Centred, it pays nothing for delay."""
        encoder = self.policy.encoder
        if type(encoder).bonus is OpponentModel.bonus or len(rollout.dones) < 2:
            return rollout
        weight = self._varying("bonus", self._bonus_weight)
        if not (self._resident or weight):
            return rollout
        embeddings = rollout.inputs[1:, :, self.shape.features :].flatten(0, 1)
        with torch.no_grad():
            bonus = encoder.bonus(
                embeddings, types if types is None else self._per_row(types[1:]).flatten()
            )
        assert bonus is not None
        paid = (bonus - bonus.mean()).view_as(rollout.dones[1:]) * ~rollout.dones[:-1]
        return rollout._replace(rewards=rollout.rewards + weight * torch.cat([paid, 0 * paid[:1]]))

    def _sequences(self, rollout: Rollout, epochs: int, parts: int) -> Iterator[Tensor]:
        """Yield minibatches of whole sequences, as the flat numbers of (step, sequence)."""
        length = self.settings.encoder_steps or self.policy.encoder.default_steps
        return whole_sequences(rollout.dones, length, epochs, parts, self._draws)

    def _model_loss(self, rollout: Rollout, some: Tensor, embeddings: Tensor) -> Tensor | None:
        *by_game, ends, rewards = self._stacked
        rows, width = some.flatten(), self.shape.features
        types, actions, observations = (
            part if part is None else pick(part, rows // self.shape.agents) for part in by_game
        )
        labels = Labels(
            types=types,
            actions=actions,
            observations=observations,
            own_actions=pick(rollout.actions, rows),
            rewards=pick(rewards, rows),
            next_features=pick(self._next_features, rows),
            ends=pick(ends, rows // self.shape.agents),
            features=pick(rollout.inputs[..., :width], rows),
            dones=pick(rollout.dones, some),
        )
        if (loss := self.policy.encoder.loss(embeddings, labels)) is not None:
            self._model_losses.append(loss.detach())
        return loss

    def _train_on(self, rollout: Rollout) -> None:
        self._stacked, self._model_losses = self._stacked_labels(), []
        following = rollout.inputs[1:, :, : self.shape.features]
        self._next_features = torch.cat([following, self._observations.features[None]])
        rollout = self._with_bonus(rollout, self._stacked[0])
        if self.policy.encoder.end_to_end:
            self._train_together(rollout)
        else:
            super()._train_on(rollout._replace(inputs=self.policy.read(rollout.inputs)))
            self._train_model(rollout)
        if self._model_losses:
            self._log("encoder/loss", torch.stack(self._model_losses).mean(), is_diagnostic=True)

    def _train_model(self, rollout: Rollout) -> None:
        encoder, observed = self.policy.encoder, self._stacked[2]
        weights = [each for each in encoder.parameters() if each.requires_grad]
        for some in self._sequences(
            rollout, 1, self.settings.encoder_updates or encoder.default_updates
        ):
            if observed is not None:
                some = some[:, : max(_MAX_LABEL_FLOATS // (len(some) * observed.shape[2]), 1)]
            loss = self._model_loss(rollout, some, self.policy.replay_embeddings(rollout, some))
            if loss is None:
                return
            self.optimizer_step(loss, weights)

    def _train_together(self, rollout: Rollout) -> None:
        """Train the model, the actor and the critic in one backward pass along each sequence."""
        policy, choosing = self.policy, has_choice(rollout.masks)
        advantages, targets = self._estimates(rollout, choosing)
        for some in self._sequences(rollout, self.settings.n_epochs, self.settings.n_minibatches):
            embeddings, rows = policy.replay_embeddings(rollout, some), some.flatten()
            logits, values = policy.outputs(rollout, rows, embeddings)
            batch = Packed(rows, torch.ones_like(rows, dtype=torch.bool), [len(rows)])
            loss = VALUE_WEIGHT * self._value_loss(values, targets, batch)
            if advantages is not None:
                loss = loss + self._policy_loss(
                    logits, rollout, advantages, rows, pick(choosing, rows)
                )
            own_loss = self._model_loss(rollout, some, embeddings)
            self.optimizer_step(loss if own_loss is None else loss + own_loss)


def _drawn(names: Sequence[str], members: Any) -> list[str]:
    numbered = distinct(names)
    return [numbered[kind] for kind in members]
