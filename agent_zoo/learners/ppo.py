"""One PPO for IPPO, MAPPO and IMAX-PPO: they differ in the critic's input and the imitator."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import torch
from torch import Tensor

from agent_zoo.common.chunks import (
    Packed,
    RolloutBuffer,
    has_choice,
    minibatches,
    pick,
    sequences,
    whole_sequences,
)
from agent_zoo.common.reader import Observations, Step
from agent_zoo.common.schedules import Decay
from agent_zoo.learners.settings import setting
from agent_zoo.learners.team import TeamLearner, TeamSettings
from agent_zoo.networks.differences import Differences
from agent_zoo.networks.team_policy import Memory, TeamPolicy, TeamShape
from agent_zoo.networks.towers import Tower
from opponent_envs.toolkit import layout_of

_BARRED = -1e9  # A finite logit, since 0 * -inf in the entropy would be NaN.
VALUE_WEIGHT = 0.5  # Beside the policy's loss, where the two share a memory.


class PPOSettings(TeamSettings):
    critic: Literal["local", "state", "both", "memory"] = setting(
        "state",
        "whether the critic reads the agent's observation, the game's state, both, or the actor's "
        'GRU, which it then helps to train. Without a GRU, "memory" is "local".',
    )
    n_epochs: int = setting(3, "passes over each rollout.", ge=1, le=1000)
    n_minibatches: int = setting(8, "updates in each pass.", ge=1, le=100_000)
    gae_lambda: float = setting(0.9, "the lambda of the advantage estimates.", ge=0, le=1)
    clip_range: float = setting(0.2, "how far the probability ratio may move.", gt=0)
    ent_coef: float = setting(0.02, "the weight of the entropy bonus.", ge=0)
    log_barrier: float = setting(
        0.0,
        "the weight of the allowed actions' mean log probability. Unlike the entropy, it still "
        "lifts an action whose probability has all but vanished.",
        ge=0,
    )
    normalize_values: bool = setting(True, "the critic learns returns over their running std.")
    bfloat16: bool = setting(False, "run the networks in bfloat16 during updates.")
    history: bool = setting(True, 'False hides the "history" block from the actor.')
    per_game_returns: bool = setting(False, "in a match, value each game by itself.")


class ActorCritic(TeamPolicy):
    """A critic that reads the state alone has a row for each game, and an output for each agent."""

    one_hots: Tensor  # Of the actions. The last row, which NO_ACTION indexes, is all zeros.
    hidden_columns: Tensor

    def __init__(
        self,
        shape: TeamShape,
        settings: PPOSettings,
        recurrent: bool,
        differences: tuple[Differences, Differences],
        extra_inputs: int = 0,
        extra_critic_inputs: int = 0,
        hidden_columns: Sequence[int] = (),
    ) -> None:
        super().__init__()
        self._agents, self._reads = shape.agents, settings.critic
        if self._reads == "memory" and not recurrent:
            self._reads = "local"
        self.shares_memory = self._reads == "memory"
        self.agents_per_critic = shape.agents if self._reads == "state" else 1
        local = shape.features + extra_critic_inputs
        inputs = local * (self._reads != "state") + shape.states * (self._reads != "local")
        width, (of_features, of_states) = settings.width, differences
        critics = of_states if self._reads == "state" else of_features
        self.actor = Tower(
            shape.features + extra_inputs, shape.actions, width, recurrent, 0.01, of_features
        )
        if self.shares_memory:
            self.critic = Tower(width, 1, width, False)
        else:
            self.critic = Tower(inputs, self.agents_per_critic, width, recurrent, 1, critics)
        self.track_returns()
        one_hots = torch.eye(shape.actions + 1, shape.actions)
        self.register_buffer("one_hots", one_hots, persistent=False)
        hidden = torch.tensor(hidden_columns, dtype=torch.int64)
        self.register_buffer("hidden_columns", hidden, persistent=False)

    def actor_inputs(self, features: Tensor, memory: Memory) -> Tensor:
        hidden = self.hidden_columns
        return features.index_fill(1, hidden, 0) if len(hidden) else features

    def critic_inputs(self, observations: Observations, inputs: Tensor, hidden: Tensor) -> Tensor:
        """`inputs` are the actor's, and `hidden` its memory after them."""
        if self.shares_memory:
            return hidden
        if self._reads == "both":
            return torch.cat(
                [observations.features, observations.states.repeat_interleave(self._agents, 0)], 1
            )
        return observations.states if self._reads == "state" else observations.features

    def values(self, inputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Return each agent's value in the rewards' own units, and the critic's new memory."""
        values, hidden = self.critic(inputs, hidden)
        return self.unscaled(values.flatten()), hidden


class Rollout(NamedTuple):
    """One step, or a stack of them. The critic's parts have its rows; the others, the agents'."""

    inputs: Tensor
    masks: Tensor
    hidden: Tensor
    previous_actions: Tensor
    actions: Tensor
    log_probs: Tensor
    rewards: Tensor
    dones: Tensor
    restarts: Tensor  # By game.
    values: Tensor
    critic_inputs: Tensor
    critic_hidden: Tensor


def generalized_advantages(
    rollout: Rollout, last_values: Tensor, gamma: float, gae_lambda: float
) -> Tensor:
    """Return the generalised advantage estimates."""
    discounts = gamma * ~rollout.dones
    following = torch.cat([rollout.values[1:], last_values[None]])
    estimates = rollout.rewards + discounts * following - rollout.values
    for step in reversed(range(len(estimates) - 1)):
        estimates[step].addcmul_(discounts[step], estimates[step + 1], value=gae_lambda)
    return estimates


def clipped_surrogate(ratios: Tensor, advantages: Tensor, clip_range: float) -> Tensor:
    """Return PPO's objective, which gains nothing from a ratio beyond the clip."""
    clipped = ratios.clamp(1 - clip_range, 1 + clip_range)
    return torch.minimum(ratios * advantages, clipped * advantages)


class MAPPO(TeamLearner):
    """PPO with one actor for all agents, and a critic that sees the whole state."""

    settings_class: ClassVar[type[Any]] = PPOSettings
    default_rate = Decay(3e-3, 8000)
    settings: PPOSettings
    policy: ActorCritic

    def _make_networks(self, recurrent: bool) -> TeamPolicy:
        hidden = []
        if not self.settings.history:
            if (layout := layout_of(self.observation_space)) is None:
                raise ValueError("history=False needs an observation space with a layout")
            hidden = layout["history"]
        return ActorCritic(
            self.shape, self.settings, recurrent, self._differences, hidden_columns=hidden
        )

    @property
    def told(self) -> tuple[str, ...]:
        return ("state",) * (self.settings.critic in ("state", "both"))

    def start(self, continued: bool) -> None:
        settings, critic, games = self.settings, self.policy.critic, self.n_envs // self._team_size
        floats = self.policy.actor.first.in_features + critic.first.in_features
        self._check_size(games * settings.n_steps, 2 * floats, "a rollout")
        self._rollout: RolloutBuffer[Rollout] = RolloutBuffer(settings.n_steps)
        if not continued:
            rows = games * self.shape.agents // self.policy.agents_per_critic
            self._critic_hidden = critic.blank_memory(rows)

    def store(self, observations: Observations, actions: Tensor, step: Step) -> None:
        policy, rewards, after = self.policy, step.rewards + self._bonus, self._memory
        memory, inputs, scores = self._decision
        critic_inputs, share = (
            policy.critic_inputs(observations, inputs, after.hidden),
            policy.agents_per_critic,
        )
        values, critic_hidden = policy.values(critic_inputs, self._critic_hidden)
        if step.last is not None:
            rows = self._rows_of(step.truncated)
            hidden = critic_hidden[rows[::share] // share]
            last_values = self._values(step.last, Memory(*(part[rows] for part in after)), hidden)
            rewards = self._bootstrapped(rewards, rows, last_values, step)
        dones = self._per_row(step.dones)
        self._rollout.add(
            Rollout(
                inputs=inputs,
                masks=observations.masks,
                hidden=memory.hidden,
                previous_actions=memory.previous_actions,
                actions=actions,
                log_probs=_chosen(scores.T.log_softmax(0), actions),
                rewards=rewards,
                dones=dones,
                restarts=step.restarts,
                values=values,
                critic_inputs=critic_inputs,
                critic_hidden=self._critic_hidden,
            )
        )
        self._critic_hidden = critic_hidden.masked_fill(dones[::share, None], 0)

    def _values(self, observations: Observations, memory: Memory, critic_hidden: Tensor) -> Tensor:
        policy, hidden = self.policy, memory.hidden
        inputs = policy.actor_inputs(observations.features, memory)
        if policy.shares_memory:
            hidden = policy.actor(inputs, hidden)[1]
        return policy.values(policy.critic_inputs(observations, inputs, hidden), critic_hidden)[0]

    def train(self) -> None:
        self._train_on(self._rollout.take())

    def _estimates(self, rollout: Rollout, choosing: Tensor) -> tuple[Tensor | None, Tensor]:
        """Return the normalised advantages, if enough rows choose, and the critic's targets."""
        policy, settings = self.policy, self.settings
        with torch.no_grad():
            last_values = self._values(self._observations, self._memory, self._critic_hidden)
        ends = self._per_row(rollout.restarts) if settings.per_game_returns else rollout.dones
        advantages = generalized_advantages(
            rollout._replace(dones=ends), last_values, settings.gamma, settings.gae_lambda
        )
        returns = advantages + rollout.values
        if settings.normalize_values:
            policy.note_returns(returns)
        count = choosing.sum()
        if not self._resident and count < 2:
            return None, policy.scaled(returns)
        centred = (advantages - _mean(advantages, choosing)) * choosing
        std = (centred.square().sum() / (count - 1).clamp(1)).sqrt()
        return centred / (std + 1e-8), policy.scaled(returns)

    def _train_on(self, rollout: Rollout) -> None:
        # An agent with one allowed action, such as a fallen one, has no policy to improve.
        choosing = has_choice(rollout.masks)
        advantages, targets = self._estimates(rollout, choosing)
        if not self.policy.shares_memory:
            self._train_critic(rollout, targets)
        if advantages is not None:
            self._train_actor(rollout, advantages, choosing, targets)

    def _minibatches(self, needed: Tensor, dones: Tensor) -> Iterator[Packed]:
        limit = self.settings.chunk_length if self.policy.actor.memory_size else 1
        epochs, parts = self.settings.n_epochs, self.settings.n_minibatches
        if self._resident:  # Leaving out what is not needed would make the shapes vary.
            for some in whole_sequences(dones, limit, epochs, parts, self._draws):
                rows, sizes = some.flatten(), [some.shape[1]] * len(some)
                yield Packed(
                    numbers=rows,
                    real=pick(needed, rows),
                    sizes=sizes,
                    dones=pick(dones, some) if limit > 1 else None,
                )
            return
        numbers, lengths = sequences(needed.cpu().numpy(), dones.cpu().numpy(), limit)
        for part in minibatches(len(numbers), epochs, parts, self.rng):
            yield Packed.of(numbers[part], lengths[part], needed.shape[1], self.device)

    def _outputs(
        self, tower: Tower, inputs: Tensor, memories: Tensor, batch: Packed
    ) -> list[Tensor]:
        """Return a tower's outputs along the sequences, and its memories."""
        memory = pick(memories[..., : tower.memory_size], batch.firsts)
        with torch.autocast(self.device.type, torch.bfloat16, self.settings.bfloat16):
            return [
                each.float()
                for each in tower(pick(inputs, batch.numbers), memory, batch.sizes, batch.dones)
            ]

    def _value_loss(self, values: Tensor, targets: Tensor, batch: Packed) -> Tensor:
        targets = pick(targets.unflatten(1, (-1, values.shape[1])), batch.numbers)
        loss = _mean((values - targets).square().mean(1), batch.real)
        self._log("train/value_loss", loss)
        return loss

    def _policy_loss(
        self, logits: Tensor, rollout: Rollout, advantages: Tensor, index: Tensor, counted: Tensor
    ) -> Tensor:
        masks = pick(rollout.masks, index)
        by_action = logits.where(masks, _BARRED).T.contiguous()
        log_probs, probs = by_action.log_softmax(0), by_action.softmax(0)
        played = _chosen(log_probs, pick(rollout.actions, index))
        ratios = ((played - pick(rollout.log_probs, index)) * counted).exp()
        surrogate = clipped_surrogate(ratios, pick(advantages, index), self.settings.clip_range)
        entropy = -_mean((probs * log_probs).sum(0), counted)
        loss = -_mean(surrogate, counted) - self.settings.ent_coef * entropy
        if weight := self.settings.log_barrier:
            loss = loss - weight * _mean((log_probs.T * masks).sum(1) / masks.sum(1), counted)
        self._log("train/policy_loss", loss)
        self._log("train/entropy", entropy)
        return loss

    def _train_critic(self, rollout: Rollout, targets: Tensor) -> None:
        critic, dones = self.policy.critic, rollout.dones[:, :: self.policy.agents_per_critic]
        for batch in self._minibatches(torch.ones_like(dones), dones):
            values, _ = self._outputs(critic, rollout.critic_inputs, rollout.critic_hidden, batch)
            self.optimizer_step(self._value_loss(values, targets, batch), critic.parameters())

    def _train_actor(
        self, rollout: Rollout, advantages: Tensor, choosing: Tensor, targets: Tensor
    ) -> None:
        """A critic that shares the actor's memory trains here, in the same backward pass."""
        actor, critic, shared = self.policy.actor, self.policy.critic, self.policy.shares_memory
        weights = [*actor.parameters(), *(critic.parameters() if shared else ())]
        for batch in self._minibatches(choosing | shared, rollout.dones):
            logits, memories = self._outputs(actor, rollout.inputs, rollout.hidden, batch)
            counted = pick(choosing, batch.numbers) & batch.real
            loss = self._policy_loss(logits, rollout, advantages, batch.numbers, counted)
            if shared:
                loss = loss + VALUE_WEIGHT * self._value_loss(
                    critic(memories, memories)[0], targets, batch
                )
            self.optimizer_step(loss, weights)
            self._n_updates += 1


class _IPPOSettings(PPOSettings):
    critic: Literal["local"] = setting("local", "the critic reads the agent's observation.")


class IPPO(MAPPO):
    """MAPPO whose critic sees only the agent's own observation."""

    settings_class = _IPPOSettings


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp(1)


def _chosen(log_probs: Tensor, actions: Tensor) -> Tensor:
    """They come as (action, row): a softmax along a few columns is several times as slow."""
    return log_probs.gather(0, actions[None])[0]
