"""Each opponent model on a toy whose answer is known.

The toy is rock-paper-scissors against three players who each throw their own move 7 times in 10.
Told the type, a player earns 0.7 - 0.15 = 0.55 a throw, and forecasts with an accuracy of 0.7.
With no memory it has one throw to go by, and earns 0.55 * 0.55 = 0.3025.
"""

import math

import numpy as np
import pytest
import torch
from pytest import approx

import agent_zoo
from agent_zoo import BeliefPPO
from agent_zoo.evaluation.predictions import Accuracy, predictions
from agent_zoo.networks.attention import LinearAttention
from agent_zoo.networks.opponent_models import ENCODERS, Labels, OpponentShape, OwnShape
from opponent_envs import make_vec_env

RPS = "opponent_envs/RockPaperScissors-v0"
TOY = {"throws": 32, "opponent": {f"biased(move={move},noise=0.45)": 1 for move in range(3)}}
ENTROPY = -(0.7 * math.log(0.7) + 0.3 * math.log(0.15))
SHAPES = OpponentShape(types=3, members=1, features=2, actions=2), OwnShape(2, 2, [1])


@pytest.mark.parametrize("encoder", ENCODERS)
def test_it_finds_the_opponent_out(encoder):
    options = TOY | {"history": encoder.startswith("dron")}  # DRON has no memory of its own.
    env = make_vec_env(RPS, 64, 0, labels=True, **options)
    settings = {"gamma": 0.0, "n_epochs": 1, "n_minibatches": 4, "width": 16, "encoder_width": 16}
    model = BeliefPPO("MlpPolicy", env, 0.02, encoder=encoder, seed=0, **settings).learn(60_000)
    score = agent_zoo.evaluate(model, RPS, 600, deterministic=True, **options)
    assert 0.44 < score.mean_reward / 32 < 0.56
    found = predictions(model, RPS, 200, 0, **options)
    assert found.keys() == {"action"} if model.has_forecast else "action" not in found
    assert ("type" in found) == ("types" in model.told)
    if model.has_forecast:
        assert 0.62 < found["action"].accuracy < 0.72
        assert -ENTROPY - 0.13 < found["action"].log_likelihood < -ENTROPY + 0.02
    if "type" in found:
        assert found["type"].accuracy > 0.85


def test_accuracy_of_predictions_worked_by_hand():
    probs = np.array([[0.9, 0.1], [0.9, 0.1], [0.35, 0.65], [0.0, 1.0]])
    found = Accuracy.of(probs, np.array([0, 1, 1, 1]))
    assert found.accuracy == 0.75
    assert found.log_likelihood == approx(math.log(0.9 * 0.1 * 0.65) / 4, abs=1e-5)
    # The top bin holds 0.9, 0.9 and 1, with two right. The other holds 0.65, which was right.
    assert found.calibration_error == approx((0.8 + 0.35) / 4)


def test_attention_with_one_cell_is_a_fading_mean():
    attention = LinearAttention(inputs=1, heads=1, cells=1, values=1)
    with torch.no_grad():
        attention.projection.weight.fill_(1), attention.projection.bias.zero_()
    memory, decay = torch.zeros(1, 2), 1 - 0.6
    for token in (3.0, 5.0):
        output, memory = attention(torch.tensor([[token]]), memory)
    steps = 1 + decay
    assert output[0].tolist() == approx([(3 * decay + 5) / (steps + 1), steps / (steps + 1)])


def test_paces_embedding_is_the_mean_and_its_bonus_the_true_types_probability():
    model, embedding = ENCODERS["pace"](1, 1, SHAPES[0]), torch.zeros(1, 2)
    for value in (1.0, 2.0, 6.0):
        embedding = model.update(torch.tensor([[value]]), embedding)
    assert embedding[0].tolist() == approx([3, 3])
    with torch.no_grad():
        model.head[2].weight.zero_(), model.head[2].bias.copy_(torch.tensor([1.0, 2, 5]).log())
    assert model.bonus(embedding, torch.tensor([1])).item() == approx(0.1 * 2 / 8)


def test_melibas_loss_has_the_divergence_from_each_last_belief():
    model = ENCODERS["meliba"](1, 4, *SHAPES, latent_size=1, kl_weight=1.0)
    with torch.no_grad():
        model.decoder[2].weight.zero_(), model.decoder[2].bias.zero_()
    # Means, then log variances. The match ends after the second step.
    beliefs = torch.tensor([[1.0, 0, 0, 0], [3, 0, math.log(2), 0], [1, 1, 0, 0]])
    blank = dict.fromkeys(Labels._fields) | {"features": torch.zeros(3, 2)}
    blank |= {"actions": torch.zeros(3, 1).long(), "own_actions": torch.zeros(3).long()}
    labels = Labels(**blank | {"dones": torch.tensor([[False], [True], [False]])})
    divergences = (2 + 4 - 1 - math.log(2)) / 2, 1
    assert model.loss(beliefs, labels).item() == approx(math.log(2) + sum(divergences) / 3)


def test_drons_policy_meets_the_opponent_features_only_through_its_model():
    env = make_vec_env(RPS, 2, 0, **TOY)
    model = BeliefPPO("MlpPolicy", env, encoder="dron-moe", seed=0)
    env.reset()
    seen = env.step(np.zeros(2, int))[0]
    other = seen.copy()
    other[:, env.observation_space.layout["history"]] = 1
    model.deterministic, probs = False, model.action_probabilities
    assert not np.array_equal(probs(seen), probs(other))
    with torch.no_grad():
        model.policy.encoder.gate.weight.zero_()
    assert np.array_equal(probs(seen), probs(other))
    with pytest.raises(ValueError, match="needs a critic that reads it"):
        BeliefPPO("MlpPolicy", env, encoder="dron-moe", critic="state")


@pytest.mark.parametrize("end_to_end", [False, True])
def test_the_policy_trains_a_users_model_only_if_it_asks(end_to_end):
    class Silent(agent_zoo.OpponentModel):
        def __init__(self, inputs, width, opponent):
            super().__init__(inputs, width, opponent)
            self.size, self.cell = width, torch.nn.GRUCell(inputs, width)

        def update(self, evidence, embedding):
            return self.cell(evidence, embedding)

    Silent.end_to_end = end_to_end
    model = BeliefPPO("MlpPolicy", make_vec_env(RPS, 4, 0, **TOY), encoder=Silent, n_steps=8)
    before = model.policy.encoder.cell.weight_ih.clone()
    assert torch.equal(model.learn(32).policy.encoder.cell.weight_ih, before) != end_to_end


def test_variations_keep_to_the_scripts_and_their_bounds():
    soccer = "opponent_envs/Soccer-v0"
    given = {"keeper(lean=0)": 3, "offensive": 1}
    mixture = agent_zoo.with_variations(soccer, given, 200, seed=1, width=9, height=6)
    assert mixture == agent_zoo.with_variations(soccer, given, 200, seed=1, width=9, height=6)
    assert [mixture[name] for name in given] == [0.375, 0.125] and sum(mixture.values()) == approx(
        1
    )
    assert {name.partition("(")[0] for name in mixture} == {"keeper", "offensive"}
    # Three times in four a parameter is some member's, which here is always 0.
    kept = sum(weight for name, weight in mixture.items() if ",lean=0.0," in name)
    assert kept == approx(0.5 * 0.75, abs=0.05)
    make_vec_env(soccer, 64, 0, opponent=mixture).reset()
    assert agent_zoo.with_variations(soccer, "mixed") == {"mixed": 1}
