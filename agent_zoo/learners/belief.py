"""PPO whose actor and critic also read an opponent model's embedding of the match so far."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch
from pydantic import field_validator
from torch import Tensor

from agent_zoo.common.chunks import pick
from agent_zoo.common.reader import Observations, Step
from agent_zoo.learners.playing import State
from agent_zoo.learners.ppo import MAPPO, ActorCritic, PPOSettings, Rollout
from agent_zoo.learners.settings import setting
from agent_zoo.networks.differences import Differences
from agent_zoo.networks.opponent_models import ENCODERS, Labels, OpponentModel, OpponentShape
from agent_zoo.networks.team_policy import Memory, TeamPolicy, TeamShape
from opponent_envs.toolkit import RIGHT, find

_OPPONENT_LABELS = Labels._fields[:3]


class BeliefSettings(PPOSettings):
    encoder: Any = setting("bayes", '"liam", "bayes", "scout", or a subclass of `OpponentModel`.')
    encoder_width: int = setting(32, "units in its layers and its memory.", ge=1, le=4096)
    encoder_kwargs: dict[str, Any] = setting({}, "further arguments of its constructor.")
    encoder_updates: int | None = setting(
        None, "its updates after each rollout; by default, its own.", ge=1, le=100_000
    )
    encoder_steps: int | None = setting(
        None, "the steps of its training sequences; by default, its own.", ge=1, le=10_000
    )
    critic: Literal["local", "state", "both", "memory"] = setting(
        "local",
        'the critic reads what the actor does ("local" or "memory"), the game\'s state, or both.',
    )
    history: Literal[True] = setting(True, "the actor always reads the history.")
    opponent_names: list[str] | None = setting(
        None, "the types that it tells apart; by default, those that the env can draw at first."
    )
    opponent_shape: tuple[int, int, int, int] | None = setting(
        None, "the sizes of the labels; by default, the env's."
    )

    @field_validator("encoder")
    @classmethod
    def _is_a_model(cls, encoder: Any) -> Any:
        model_class(encoder)
        return encoder


def model_class(encoder: Any) -> type[OpponentModel]:
    found = ENCODERS.get(encoder) if isinstance(encoder, str) else encoder
    if not (isinstance(found, type) and issubclass(found, OpponentModel)):
        raise ValueError(f"give {', '.join(ENCODERS)}, or a subclass of agent_zoo.OpponentModel")
    if isinstance(found.labels, str) or not {*found.labels} <= {*_OPPONENT_LABELS}:
        raise ValueError(f"{found.__name__}.labels must be a tuple of some of {_OPPONENT_LABELS}")
    return found


class BelievingActorCritic(ActorCritic):
    """Its memory is the actor's last input: the features, then the embedding."""

    def __init__(
        self,
        shape: TeamShape,
        settings: BeliefSettings,
        differences: tuple[Differences, Differences],
    ) -> None:
        assert settings.opponent_shape
        inputs, opponent = (
            2 * shape.features + shape.actions,
            OpponentShape(*settings.opponent_shape),
        )
        kind = model_class(settings.encoder)
        encoder = kind(inputs, settings.encoder_width, opponent, **settings.encoder_kwargs)
        if not hasattr(encoder, "size"):
            raise ValueError(f"{kind.__name__} must set size, the columns of its embedding")
        super().__init__(shape, settings, False, differences, encoder.size, encoder.size)
        self.encoder, self._features = encoder, shape.features

    @property
    def memory_size(self) -> int:
        return self._features + self.encoder.size

    def evidence(self, features: Tensor, memory: Memory) -> Tensor:
        """Read the transition from the last features, through the action played, to these."""
        before = memory.hidden[:, : self._features]
        played = self.one_hots[memory.previous_actions]
        return self.encoder.evidence(torch.cat([features, features - before, played], 1))

    def actor_inputs(self, features: Tensor, memory: Memory) -> Tensor:
        # A copy, since the rollout keeps the memory and a model may update in place.
        before = memory.hidden[:, self._features :].clone()
        embedding = self.encoder.update(self.evidence(features, memory), before)
        if embedding.shape != before.shape:
            name, wanted = type(self.encoder).__name__, tuple(before.shape)
            raise ValueError(f"{name}.update must return {wanted}, not {tuple(embedding.shape)}")
        return torch.cat([features, embedding], 1)

    def scores(self, inputs: Tensor, masks: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return super().scores(inputs, masks, hidden)[0], inputs

    def critic_inputs(self, observations: Observations, inputs: Tensor, hidden: Tensor) -> Tensor:
        return super().critic_inputs(observations._replace(features=inputs), inputs, hidden)

    def replay_embeddings(self, rollout: Rollout, numbers: Tensor) -> Tensor:
        """Return the embeddings along some (step, sequence) of a rollout, as they would be now."""
        parts = (rollout.inputs[..., : self._features], rollout.hidden, rollout.previous_actions)
        features, hidden, actions = (pick(part, numbers.flatten()) for part in parts)
        embedding = hidden[: numbers.shape[1], self._features :]
        evidence = self.evidence(features, Memory(hidden, actions))
        return self.encoder.unroll(evidence, embedding, pick(rollout.dones, numbers))


class BeliefPPO(MAPPO):
    """PPO with an `OpponentModel`, which learns from its own loss after each rollout."""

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
        return BelievingActorCritic(self.shape, self.settings, self._differences)

    def weight_count(self) -> int:
        encoder = self.policy.encoder
        return super().weight_count() + sum(each.numel() for each in encoder.parameters())

    @property
    def has_belief(self) -> bool:
        """Whether its model gives a posterior over the types."""
        return type(self.policy.encoder).belief is not OpponentModel.belief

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
                self._type_numbers(np.array(games.possible_opponents))
        self._labels: list[tuple[Tensor | None, ...]] = []

    def _type_numbers(self, kinds: np.ndarray) -> np.ndarray:
        """Turn the env's numbers for its types into the model's."""
        names, known = _distinct(self._games.opponent_types), self.opponent_names
        numbers = np.full(len(names), -1)
        for kind in np.unique(kinds).tolist():
            if names[kind] not in known:
                raise ValueError(
                    f"its model tells apart the types {', '.join(known)}, and now meets "
                    f"{names[kind]}: list all that it will meet in opponent_names="
                )
            numbers[kind] = known.index(names[kind])
        return numbers[kinds]

    def act(self, observations: Observations) -> Tensor:
        if "observations" in self._wanted:
            self._theirs = self._games.opponent_observations()
        return super().act(observations)

    def store(self, observations: Observations, actions: Tensor, step: Step) -> None:
        super().store(observations, actions, step)
        team, games, found = self.shape.agents, len(step.dones), {}
        if "types" in self._wanted:
            found["types"] = self._type_numbers(step.labels("opponent_type")[::team])
        if "actions" in self._wanted:
            found["actions"] = step.labels("opponent_action")[::team].reshape(games, -1)
        if "observations" in self._wanted:
            found["observations"] = self._theirs.reshape(games, -1)
        rows = {name: label.repeat(team, 0) for name, label in found.items()}
        self._labels.append(
            Labels(
                *self._tensors(*map(rows.get, _OPPONENT_LABELS)),
                own_actions=actions,
                rewards=step.rewards,
                next_features=step.observations.features,
                ends=self._per_row(step.restarts),
            )  # type: ignore[misc]
        )

    def _train_on(self, rollout: Rollout) -> None:
        super()._train_on(rollout)
        labels = [None if part[0] is None else torch.stack(part) for part in zip(*self._labels)]
        encoder, losses, self._labels = self.policy.encoder, [], []
        weights = [each for each in encoder.parameters() if each.requires_grad]
        updates = self.settings.encoder_updates or encoder.default_updates
        steps, rows = rollout.dones.shape
        length = min(self.settings.encoder_steps or encoder.default_steps, steps)
        numbers = torch.arange(steps // length * length * rows, device=self.device)
        sequences = numbers.view(-1, length, rows).transpose(0, 1).flatten(1)
        for some in sequences[:, self.rng.permutation(sequences.shape[1])].chunk(updates, 1):
            wanted: list[Any] = [p if p is None else pick(p, some.flatten()) for p in labels]
            loss = encoder.loss(self.policy.replay_embeddings(rollout, some), Labels(*wanted))
            if loss is None:
                return
            losses.append(self.optimizer_step(loss, weights))
        self.diagnostics = {"encoder/loss": float(np.mean(losses))}
        self.logger.record("encoder/loss", self.diagnostics["encoder/loss"])


def _distinct(names: Sequence[str]) -> list[str]:
    """Number the names that recur, as those of two lambdas do."""
    counts: Counter[str] = Counter()
    distinct = []
    for name in names:
        counts[name] += 1
        distinct.append(name if counts[name] == 1 else f"{name} #{counts[name]}")
    return distinct


def _drawn(names: Sequence[str], members: Any) -> list[str]:
    distinct = _distinct(names)
    return [distinct[kind] for kind in members]
