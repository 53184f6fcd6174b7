import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import DQN

import agent_zoo
from opponent_envs.core.layout import Feature, LayoutBox

SOCCER = "opponent_envs/Soccer-v0"
NETWORKS = ["Fc2Policy", "MoePolicy", "DualFc2Policy", "DualMoePolicy"]
# Columns 1 and 3 describe the opponent, so neither block is contiguous.
SPACE = LayoutBox.of([Feature(f"f{i}", -9, 9, history=i in (1, 3)) for i in range(5)])
FEATURES = np.random.default_rng(0).normal(size=(7, 5)).astype(np.float32)


def build(name, space=SPACE, **options):
    torch.manual_seed(0)
    return getattr(agent_zoo, name)(space, gym.spaces.Discrete(4), lambda _: 0.1, **options)


def q_values(policy, features=FEATURES):
    return policy.q_net(torch.from_numpy(features)).detach().numpy()


def layers(policy):
    """Return the network's linear layers as NumPy functions, in the order they were made."""
    linear = [m for m in policy.q_net.modules() if isinstance(m, torch.nn.Linear)]
    pairs = [(m.weight.detach().numpy(), m.bias.detach().numpy()) for m in linear]
    return [lambda x, weight=weight, bias=bias: x @ weight.T + bias for weight, bias in pairs]


def relu(x):
    return np.maximum(x, 0)


def equation_6(value, advantages):
    return value[:, None] + advantages - advantages.mean(axis=1, keepdims=True)


def test_equation_6_on_numbers_worked_by_hand():
    policy = build("DualFc2Policy")
    last = policy.q_net.function.head[-1]
    last.weight.data.zero_()
    last.bias.data = torch.tensor([10.0, 1, 2, 3, 6])  # V = 10, and A averages 3.
    assert q_values(policy)[0] == pytest.approx([8, 9, 10, 13])


@pytest.mark.parametrize("name", ["Fc2Policy", "DualFc2Policy"])
def test_fc2_is_the_papers(name):
    policy = build(name)
    state, opponent, joined, head = layers(policy)
    hidden = np.hstack([relu(state(FEATURES[:, [0, 2, 4]])), relu(opponent(FEATURES[:, [1, 3]]))])
    out = head(relu(joined(hidden)))
    expected = equation_6(out[:, 0], out[:, 1:]) if "Dual" in name else out
    assert q_values(policy) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", ["MoePolicy", "DualMoePolicy"])
def test_moe_is_the_papers(name):
    policy = build(name)
    first, second, experts, gate_hidden, gate = layers(policy)
    opinions = np.split(experts(relu(second(relu(first(FEATURES[:, [0, 2, 4]]))))), 3, axis=1)
    weights = np.exp(gate(relu(gate_hidden(FEATURES))))
    weights /= weights.sum(axis=1, keepdims=True)
    out = sum(weights[:, [k]] * opinions[k] for k in range(3))
    expected = equation_6(out[:, 0], out[:, 1:]) if "Dual" in name else out
    assert q_values(policy) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", [*NETWORKS, "PlainFeaturesPolicy", "PlainPolicy"])
def test_only_the_baseline_ignores_the_opponent_features(name):
    policy, changed = build(name), FEATURES + np.float32([0, 1, 0, 1, 0])
    assert np.array_equal(q_values(policy), q_values(policy, changed)) == (name == "PlainPolicy")


def test_the_control_is_as_large_as_fc2():
    space = gym.make(SOCCER).observation_space
    control, fc2 = (
        sum(p.numel() for p in build(name, space).q_net.parameters())
        for name in ("PlainFeaturesPolicy", "Fc2Policy")
    )
    assert control == pytest.approx(fc2, rel=0.01)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("dict_observations", [False, True])
def test_stock_dqn_trains_saves_and_loads(name, dict_observations, tmp_path):
    env = gym.make(SOCCER, dict_observations=dict_observations)
    model = DQN(getattr(agent_zoo, name), env, buffer_size=500, learning_starts=20, seed=0)
    before = model.q_net.parameters_to_vector()
    model.learn(60).save(tmp_path / "stock")
    after = model.q_net.parameters_to_vector()
    assert not np.array_equal(before, after)
    assert np.array_equal(DQN.load(tmp_path / "stock", env).q_net.parameters_to_vector(), after)
    model.policy.save(tmp_path / "policy")
    restored = type(model.policy).load(tmp_path / "policy")
    assert np.array_equal(restored.q_net.parameters_to_vector(), after)


def test_stock_dqn_refuses_a_model_whose_features_mean_something_else(tmp_path):
    DQN(agent_zoo.MoePolicy, gym.make(SOCCER), buffer_size=10).save(tmp_path / "stock")
    env = gym.make(SOCCER)
    space = env.observation_space
    shuffled = type(space.layout)(space.layout.names[::-1], space.layout.blocks)
    env.observation_space = LayoutBox(space.low, space.high, shuffled)
    with pytest.raises(ValueError, match="do not match"):
        DQN.load(tmp_path / "stock", env)


def test_an_outside_env_must_name_the_opponent_features():
    with pytest.raises(ValueError, match="opponent_features"):
        DQN(agent_zoo.Fc2Policy, "CartPole-v1")
    for bad in ([4], [0, 1, 2, 3], [], "pole"):
        with pytest.raises(ValueError, match="opponent_features"):
            DQN(agent_zoo.Fc2Policy, "CartPole-v1", policy_kwargs={"opponent_features": bad})
    options = {"policy_kwargs": {"opponent_features": slice(2, 4)}, "buffer_size": 500}
    assert DQN(agent_zoo.Fc2Policy, "CartPole-v1", **options).learn(120).policy.shape.history == [
        2,
        3,
    ]
