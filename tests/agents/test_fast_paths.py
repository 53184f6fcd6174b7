"""Each quick way gives what the plain way gives."""

import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.vec_env import VecMonitor
from torch import nn

from agent_zoo import IMAXPPO, MAPPO, BeliefPPO, OpponentDQN, OpponentModel, Soap
from agent_zoo.networks.gru import GRU
from agent_zoo.networks.linear import Linear
from agent_zoo.networks.opponent_models import ENCODERS, OpponentShape
from agent_zoo.registry import AGENTS
from opponent_envs import make_vec_env

SOCCER, BATTLE = "opponent_envs/Soccer-v0", "opponent_envs/Battle-v0"


def results_and_gradients(outputs, *leaves):
    weighted = outputs * torch.linspace(-1, 2, outputs.numel()).view_as(outputs).sin()
    return outputs, *torch.autograd.grad(weighted.sum(), leaves)


@pytest.mark.parametrize("shape", [(3, 90, 7), (900, 90, 40), (900, 40, 90), (30, 30, 64, 64)])
def test_a_layer_and_its_gradients_are_exact_to_float32(shape):
    torch.manual_seed(0)
    layer, inputs = Linear(*shape[-2:]), torch.randn(shape[:-1], requires_grad=True)
    exact = [each.detach().double().requires_grad_() for each in (inputs, *layer.parameters())]
    found = results_and_gradients(layer(inputs), inputs, *layer.parameters())
    for ours, theirs in zip(found, results_and_gradients(nn.functional.linear(*exact), *exact)):
        assert (ours - theirs).abs().max() < 1e-5 * theirs.abs().max()  # bfloat16 errs by 4e-3.


@pytest.mark.parametrize(("sizes", "wipes"), [([5, 5, 3, 1], False), ([300] * 4, True)])
def test_a_sequence_in_one_call_is_torchs_cell_step_by_step(sizes, wipes):
    torch.manual_seed(0)
    gru = GRU(6, 64)
    inputs, first = torch.randn(sum(sizes), 6), torch.randn(sizes[0], 64)
    leaves = [inputs.requires_grad_(), first.requires_grad_(), *gru.parameters()]
    dones = torch.rand(4, sizes[0]) < 0.3 if wipes else None
    memory, memories = first, []
    for step, rows in enumerate(inputs.split(sizes)):
        memories.append(memory := nn.GRUCell.forward(gru, rows, memory[: len(rows)]))
        memory = memory * ~dones[step, :, None] if wipes else memory
    expected = results_and_gradients(torch.cat(memories), *leaves)
    for ours, theirs in zip(
        results_and_gradients(gru(inputs, first, sizes, dones), *leaves), expected
    ):
        assert torch.allclose(ours, theirs, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["liam", "scout"])
def test_a_models_unroll_is_its_updates(name):
    torch.manual_seed(0)
    model = ENCODERS[name](5, 8, OpponentShape(types=3, members=1, features=2, actions=2))
    arguments = torch.randn(24, 8), torch.randn(4, model.size), torch.rand(6, 4) < 0.3
    assert torch.allclose(
        model.unroll(*arguments), OpponentModel.unroll(model, *arguments), atol=1e-6
    )


def test_soap_solves_a_skewed_regression_long_before_adam():
    def error(optimizer):
        torch.manual_seed(0)
        mixing = torch.logspace(0, -1, 8)[:, None] * torch.linalg.qr(torch.randn(8, 8))[0]
        truth = torch.randn(8, 4)
        weights = torch.zeros(8, 4, requires_grad=True)
        steps = optimizer([weights], 0.1)
        for step in range(300):
            steps.param_groups[0]["lr"] = 0.1 * (1 - step / 300)
            steps.zero_grad()
            (torch.randn(16, 8) @ mixing @ (weights - truth)).square().mean().backward()
            steps.step()
        return (weights - truth).norm() / truth.norm()

    assert error(Soap) < 1e-3 and error(torch.optim.Adam) > 0.03


def test_soap_is_adam_on_vectors():
    ours, theirs = (torch.ones(5, requires_grad=True) for _ in range(2))
    optimizers = Soap([ours], 0.1), torch.optim.Adam([theirs], 0.1, betas=(0.9, 0.99))
    for gradient in torch.randn(20, 5, generator=torch.Generator().manual_seed(0)):
        ours.grad = theirs.grad = gradient
        for optimizer in optimizers:
            optimizer.step()
    assert torch.allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("learner", [MAPPO, BeliefPPO])
def test_a_bare_env_trains_and_calls_back_as_a_wrapped_one(learner):
    def run(wrap):
        env, seen = make_vec_env(BATTLE, 4, 0, True, labels=True, max_cycles=5), []

        def read(local, _):
            keys = ("action_mask", "opponent_action", "terminal_observation", "outcome")
            seen.extend(repr([info.get(key) for key in keys]) for info in local["infos"][::7])
            return True

        model = learner("MlpPolicy", wrap(env), n_steps=6, n_minibatches=2, seed=0).learn(48, read)
        return seen, nn.utils.parameters_to_vector(model.policy.parameters()).tolist()

    assert run(lambda env: env) == run(lambda env: VecMonitor(env))


def seated_agent(name):
    env = make_vec_env(SOCCER, 2, labels=True)
    if name == "dqn":
        return OpponentDQN("DualMoePolicy", env, seed=0).frozen_copy()
    learner, policy = {"gru": (MAPPO, "GruPolicy"), "imax": (IMAXPPO, "MlpPolicy")}.get(
        name, (BeliefPPO, "MlpPolicy")
    )
    agent = learner(policy, env, seed=0).frozen_copy()
    agent.policy.actor.head.weight.data *= 300  # So that its choices depend on what it sees.
    return agent


def opponents_actions(env, steps):
    played = []
    for step in range(steps):
        *_, ended, _, info = env.step(step % 5)
        played.append(info["opponent_action"])
        if ended:
            env.reset()
    return played


@pytest.mark.parametrize("change", ["none", "weights", "layer", "hook"])
@pytest.mark.parametrize("name", ["dqn", "gru", "imax", "bayes"])
def test_a_traced_seat_plays_as_the_agent_does_whatever_is_changed(name, change, monkeypatch):
    def play():
        agent = seated_agent(name)
        env = gym.make(SOCCER, opponent=agent, labels=True, max_steps=20)
        env.reset(seed=0)
        played = opponents_actions(env, 40)
        traced = bool(agent._seat_traces._traces)
        holder, key = (
            (agent.q_net.function.experts, "5") if name == "dqn" else (agent.policy.actor, "head")
        )
        head = getattr(holder, key)
        if change == "layer":
            setattr(holder, key, head := copy.deepcopy(head))
        if change == "hook":
            head.register_forward_hook(lambda layer, inputs, outputs: -outputs)
        elif change != "none":
            head.weight.data.neg_()
        return traced, played + opponents_actions(env, 40)

    traced, plain = play()
    assert not traced
    monkeypatch.setattr("agent_zoo.learners.seat_traces._CALLS_BEFORE_TRACING", 5)
    assert play() == (True, plain) and len(np.unique(plain)) > 1


@pytest.mark.parametrize("greedy", [True, False])
# The predictor bank plays no soccer and is never traced: tests/rps seats it in a small batch.
@pytest.mark.parametrize("name", [name for name in AGENTS if name != "predictor-bank"])
def test_every_agent_can_be_traced_in_a_seat_either_way(name, greedy, monkeypatch):
    row = AGENTS[name]
    env = make_vec_env(SOCCER, 2, labels=True, max_steps=6)
    arguments = {name: value for name, value in row.arguments.items() if name != "variations"}
    model = row.algorithm_class(row.policy, env, seed=0, **arguments)

    def play():
        agent = model.frozen_copy()
        agent.deterministic, agent.exploration_rate = greedy, 0.5
        game = gym.make(SOCCER, opponent=agent, labels=True, max_steps=6)
        game.reset(seed=0)
        return opponents_actions(game, 15), bool(agent._seat_traces._traces)

    plain, traced = play()
    assert not traced
    monkeypatch.setattr("agent_zoo.learners.seat_traces._CALLS_BEFORE_TRACING", 3)
    assert play() == (plain, True)
