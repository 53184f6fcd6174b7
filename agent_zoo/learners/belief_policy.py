"""The settings and the networks of PPO with an opponent model."""

from typing import Any, Literal, Self

import torch
from pydantic import field_validator, model_validator
from torch import Tensor

from agent_zoo.common.chunks import pick
from agent_zoo.common.reader import Observations
from agent_zoo.learners.ppo import ActorCritic, PPOSettings, Rollout
from agent_zoo.learners.settings import setting
from agent_zoo.networks.differences import Differences
from agent_zoo.networks.opponent_models import (
    ENCODERS,
    Labels,
    OpponentModel,
    OpponentShape,
    OwnShape,
)
from agent_zoo.networks.team_policy import Memory, TeamShape
from agent_zoo.networks.towers import GatedTower
from opponent_envs.toolkit import signature_of

OPPONENT_LABELS = Labels._fields[:3]


class BeliefSettings(PPOSettings):
    encoder: Any = setting("bayes", f"{', '.join(ENCODERS)}, or a subclass of `OpponentModel`.")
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

    @model_validator(mode="after")
    def _critic_reads_it(self) -> Self:
        if self.critic == "state" and model_class(self.encoder).end_to_end:
            raise ValueError('a model that PPO trains needs a critic that reads it, not "state"')
        return self

    @field_validator("encoder")
    @classmethod
    def _is_a_model(cls, encoder: Any) -> Any:
        model_class(encoder)
        return encoder


def model_class(encoder: Any) -> type[OpponentModel]:
    found = ENCODERS.get(encoder) if isinstance(encoder, str) else encoder
    if not (isinstance(found, type) and issubclass(found, OpponentModel)):
        raise ValueError(f"give {', '.join(ENCODERS)}, or a subclass of agent_zoo.OpponentModel")
    if isinstance(found.labels, str) or not {*found.labels} <= {*OPPONENT_LABELS}:
        raise ValueError(f"{found.__name__}.labels must be a tuple of some of {OPPONENT_LABELS}")
    return found


class BelievingActorCritic(ActorCritic):
    """Its memory is the last features, and then the embedding."""

    def __init__(
        self,
        shape: TeamShape,
        settings: BeliefSettings,
        differences: tuple[Differences, Differences],
        history: list[int],
    ) -> None:
        assert settings.opponent_shape
        inputs, opponent = (
            2 * shape.features + shape.actions,
            OpponentShape(*settings.opponent_shape),
        )
        kind = model_class(settings.encoder)
        keywords = dict(settings.encoder_kwargs)
        if "own" in signature_of(kind).parameters:
            keywords["own"] = OwnShape(shape.features, shape.actions, history)
        encoder = kind(inputs, settings.encoder_width, opponent, **keywords)
        if not hasattr(encoder, "size"):
            raise ValueError(f"{kind.__name__} must set size, the columns of its embedding")
        read = encoder.read_size or encoder.size
        super().__init__(shape, settings, False, differences, read, read, encoder.hides)
        if encoder.gates:
            self.actor = GatedTower(
                shape.features, shape.actions, settings.width, read, differences[0]
            )
        self.encoder, self._features, self._read = encoder, shape.features, shape.features + read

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

    def read(self, inputs: Tensor) -> Tensor:
        """Return what the actor reads of the features and the embedding."""
        read, hidden = inputs[..., : self._read], self.hidden_columns
        return read.index_fill(-1, hidden, 0) if len(hidden) else read

    def scores(self, inputs: Tensor, masks: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return super().scores(self.read(inputs), masks, hidden)[0], inputs

    def critic_inputs(self, observations: Observations, inputs: Tensor, hidden: Tensor) -> Tensor:
        seen = observations._replace(features=inputs[:, : self._read])
        return super().critic_inputs(seen, inputs, hidden)

    def replay_embeddings(self, rollout: Rollout, numbers: Tensor) -> Tensor:
        """Return the embeddings along some (step, sequence) of a rollout, as they would be now."""
        seen = (rollout.inputs[..., : self._features], rollout.hidden[..., : self._features])
        features, before, actions = (
            pick(part, numbers.flatten()) for part in (*seen, rollout.previous_actions)
        )
        embedding = pick(rollout.hidden, numbers[0])[:, self._features :]
        evidence = self.evidence(features, Memory(before, actions))
        return self.encoder.unroll(evidence, embedding, pick(rollout.dones, numbers))

    def outputs(
        self, rollout: Rollout, numbers: Tensor, embeddings: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the logits and the values of a rollout's rows, under these embeddings."""
        features = pick(rollout.inputs[..., : self._features], numbers)
        inputs = torch.cat([features, embeddings[:, : self._read - self._features]], 1)
        logits = self.actor(self.read(inputs), inputs[:, :0])[0]
        if self._reads == "both":
            inputs = torch.cat([inputs, pick(rollout.critic_inputs[..., self._read :], numbers)], 1)
        return logits, self.critic(inputs, inputs[:, :0])[0]
