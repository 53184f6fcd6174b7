"""The learners' arithmetic, against values worked out by hand."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from agent_zoo import MAPPO, PettingZooTeam
from agent_zoo.common.chunks import ChunkReplay, Chunks, Packed, lambda_returns, pick, sequences
from agent_zoo.learners.ppo import clipped_surrogate, generalized_advantages
from agent_zoo.networks.imitators import InverseQ, Pairs
from agent_zoo.networks.mixed_values import MixedValues
from agent_zoo.networks.mixers import DuplexMixer, Mixer, MonotonicMixer
from agent_zoo.networks.team_policy import TeamShape
from agent_zoo.networks.towers import Tower
from tests.teams.toys import Matrix


def column(*values):
    return torch.tensor(values)[:, None]


def test_advantages():
    rollout = SimpleNamespace(
        rewards=column(1.0, 2.0, 3.0),
        values=column(4.0, 6.0, 8.0),
        dones=column(False, True, False),
    )
    # The errors are 1 + 3 - 4 = 0, then 2 - 6 = -4 at the ending, then 3 + 5 - 8 = 0.
    estimates = generalized_advantages(rollout, torch.tensor([10.0]), gamma=0.5, gae_lambda=0.5)
    assert estimates[:, 0].tolist() == [-1, -4, 0]


def test_lambda_returns():
    def returns(dones, interrupted):
        chunks = SimpleNamespace(
            rewards=column(1.0, 2.0, 3.0, 99.0), dones=dones, interrupted=interrupted
        )
        return lambda_returns(chunks, column(99.0, 4.0, 8.0, 16.0), 0.5, 0.25)[:, 0].tolist()

    never, third = column(*[False] * 4), column(False, False, True, False)
    # 3 + 16 / 2 = 11; 2 + (6 + 11 / 4) / 2 = 6.375; 1 + (3 + 6.375 / 4) / 2.
    assert returns(never, never) == [3.296875, 6.375, 11]
    assert returns(third, never) == [3.171875, 5.375, 3]
    assert returns(third, third)[:2] == [3.25, 6]  # What follows a reset from outside is unknown.


def test_chunks_are_consecutive_recent_steps_of_one_game():
    never = torch.zeros(3, dtype=torch.bool)
    replay, rng = (
        ChunkReplay(5, Chunks(*[torch.zeros(3)] * 6, never, never)),
        np.random.default_rng(0),
    )
    for clock in range(13):
        stamp = torch.arange(3) + 100.0 * clock
        replay.add(Chunks(*[stamp] * 6, never, never))
    chunks = replay.sample(500, 4, rng)
    assert (chunks.rewards.diff(dim=0) == 100).all()
    assert set(chunks.rewards[0].tolist()) == {800, 801, 802, 900, 901, 902}
    assert torch.equal(chunks.hidden, chunks.rewards[:1])


@pytest.mark.parametrize("mixer_class", [MonotonicMixer, DuplexMixer])
@pytest.mark.parametrize("seed", range(5))
def test_each_agents_best_action_is_the_teams_best(mixer_class, seed):
    torch.manual_seed(seed)
    mixer, values = mixer_class(states=4, agents=3, actions=3), torch.randn(3, 3)
    joint = torch.tensor(list(product(range(3), repeat=3)))
    played, states = values[torch.arange(3), joint], torch.randn(4).expand(27, 4)
    team = mixer(states, played, played - values.amax(1), joint)
    assert torch.equal(joint[team.argmax()], values.argmax(1))
    assert mixer.greedy(states[:1], values.amax(1)[None]).item() == pytest.approx(
        team.max().item(), abs=1e-5
    )


def test_a_gru_forgets_at_an_episodes_end():
    torch.manual_seed(0)
    tower, inputs = Tower(3, 2, 8, recurrent=True), torch.randn(4, 3)
    blank, dones = tower.blank_memory(1), column(False, True, False, False)
    afresh = tower(inputs[2:], blank, [1] * 2)[0]
    assert torch.allclose(tower(inputs, blank, [1] * 4, dones)[0][2:], afresh, atol=1e-6)
    assert not torch.allclose(tower(inputs, blank, [1] * 4)[0][2:], afresh, atol=1e-3)


def test_sequences_stop_at_endings_at_the_limit_and_after_the_last_choice():
    needed = np.array([[1, 1, 1, 1, 1, 1], [0, 1, 0, 0, 0, 0], [1, 0, 0, 1, 0, 1]], bool).T
    dones = np.array([[0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0], [0, 1, 0, 0, 0, 0]], bool).T
    firsts, lengths = sequences(needed, dones, limit=4)
    assert dict(zip(firsts, lengths)) == {0: 4, 1: 2, 2: 1, 8: 2, 12: 2, 14: 2}
    batch = Packed.of(np.array([2, 0, 8]), np.array([1, 4, 2]), rows=3)
    assert (batch.numbers.tolist(), batch.sizes) == ([0, 8, 2, 3, 11, 6, 9], [3, 2, 1, 1])


def test_padded_sequences_give_what_each_gives_alone():
    torch.manual_seed(0)
    rows, lengths = 201, np.random.default_rng(0).integers(1, 5, 201)
    tower, inputs, memory = Tower(3, 2, 8, True), torch.randn(4, rows, 3), torch.randn(rows, 8)
    batch = Packed.of(np.arange(rows), lengths, rows)
    assert len(batch.numbers) > batch.real.sum() == lengths.sum()
    outputs = tower(pick(inputs, batch.numbers), memory[batch.firsts], batch.sizes)[0]
    whole = tower(inputs.flatten(0, 1), memory, [rows] * 4)[0]
    assert torch.allclose(outputs[batch.real], whole[batch.numbers[batch.real]], atol=1e-5)


def test_iq_learns_losses():
    """Critic k scores a change x as level + slope * x - x**2. The expert moves 1, the actor 0."""
    imitator = InverseQ(shared=1, enemies=[[0]])
    critics = (*imitator.critics, *imitator.targets)
    with torch.no_grad():
        for weights in imitator.parameters():
            weights.zero_()
        for critic, level, slope in zip(critics, (1, 3, 5, 2), (4, 2, 9, 9)):
            critic.level_and_slopes[-1].bias.copy_(torch.tensor([level, slope]))
            critic.curvatures += 1
    one = torch.ones(1, 1)
    context, noise = torch.ones(1, 3), torch.zeros(2, 1, 1)
    critic_loss, actor_loss = imitator.losses(Pairs(context, one, one, context, one[0], noise))
    entropy_bonus = 0.1 * 0.5 * np.log(2 * np.pi)  # At the mode of a standard normal.
    future = 0.99 * (2 + entropy_bonus)
    expert, actor = np.array([1 + 4 - 1, 3 + 2 - 1]) - future, np.array([1, 3]) - future
    penalty = 0.5 * np.mean(np.concatenate([expert, actor]) ** 2)
    expected = -expert.mean() + actor.mean() + entropy_bonus + penalty
    assert critic_loss.item() == pytest.approx(expected, abs=1e-5)
    assert actor_loss.item() == pytest.approx(-(1 + entropy_bonus), abs=1e-5)


def test_the_surrogate_is_the_worse_of_the_clipped_and_the_plain():
    ratios = torch.tensor([1.5, 1.5, 0.5, 0.5, 1.1])
    objective = clipped_surrogate(ratios, torch.tensor([2.0, -2, 2, -2, 2]), 0.2)
    assert objective.tolist() == pytest.approx([2.4, -3, 1, -1.6, 2.2])


def test_the_clip_bounds_what_one_rollout_can_do_to_a_policy():
    def after_many_epochs(clip_range):
        settings = {"n_steps": 8, "n_epochs": 150, "n_minibatches": 1, "ent_coef": 0, "seed": 0}
        env = PettingZooTeam(Matrix([[2, 1, 1], [1, 0, 0], [1, 0, 0]]), 16)
        model = MAPPO(
            "MlpPolicy", env, 1e-3, clip_range=clip_range, optimizer="adam", **settings
        ).learn(1)
        return model.action_probabilities(np.eye(2))[:, 0]

    # From a third. Adam's momentum carries it a little past the clip.
    assert after_many_epochs(0.2) == pytest.approx(1.2 / 3, abs=0.08)
    assert min(after_many_epochs(100)) > 0.9


def test_the_log_barrier_brings_back_a_better_action_that_had_vanished():
    def share(log_barrier):
        env = PettingZooTeam(Matrix([[2, 1, 1], [1, 0, 0], [1, 0, 0]]), 16)
        settings = {"n_steps": 4, "n_epochs": 1, "n_minibatches": 1, "averaging": 0, "seed": 0}
        model = MAPPO("MlpPolicy", env, 0.02, log_barrier=log_barrier, **settings)
        model.policy.actor.head.bias.data[0] = -20
        model.learn(100 * 16 * 4).deterministic = False
        return model.action_probabilities(np.eye(2))[:, 0]

    assert max(share(0)) < 1e-6 and min(share(0.01)) > 0.9


def test_the_running_std_of_returns_is_that_of_all_of_them():
    policy = MAPPO("MlpPolicy", Matrix([[0]])).policy
    parts = [1e4 + torch.tensor(part) for part in ([1.0, 3], [2.0, 10], [-4.0, 0])]
    for part in parts:
        policy.note_returns(part)
    assert policy.return_scale() == pytest.approx((1e4 + 2, np.std([1, 3, 2, 10, -4, 0])), rel=1e-4)


class Sum(Mixer):
    """Adds the agents' values, and counts each gap ten times more."""

    def forward(self, states, values, gaps, actions):
        return (values + 10 * gaps).sum(1)


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        ([1, 1, 1], 20 + 10 * (20 - 40)),  # The online network picks action 1.
        ([1, 0, 1], 40),  # Then it picks 2, which is the target's best too.
        ([1, 1, 0], 20 + 10 * (20 - 30)),
    ],
)
def test_the_mixers_target_values_the_online_networks_choice(mask, expected):
    policy = MixedValues(TeamShape(agents=1, states=1, features=1, actions=3), 4, False, Sum)
    for tower, values in ((policy.actor, [0, 9, 5]), (policy.target_actor, [30, 20, 40])):
        tower.head.weight.data.zero_()
        tower.head.bias.data.copy_(torch.tensor(values))
    one = torch.zeros(1, 1, 1, 1)
    chunks = Chunks(
        features=one,
        masks=torch.tensor(mask).bool().view(1, 1, 1, 3),
        hidden=one[..., :0],
        actions=one[0].long(),
        states=one[0],
        rewards=one[0, 0],
        dones=one[0, 0].bool(),
        interrupted=one[0, 0].bool(),
    )
    assert policy.evaluate(chunks)[1].item() == expected
