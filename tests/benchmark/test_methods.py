"""The learners that model an opponent over a match, and self-play."""

import json

import numpy as np
import pytest
import torch
from pytest import approx

import agent_zoo
from agent_zoo import MAPPO, BeliefPPO, OpponentDQN, SelfPlay
from agent_zoo.networks.opponent_models import ENCODERS, Filter, OpponentShape
from agent_zoo.runs.config import plan
from agent_zoo.runs.training import train
from opponent_envs import make_vec_env

SOCCER, BATTLE = "opponent_envs/Soccer-v0", "opponent_envs/Battle-v0"
SMALL = {"width": 6, "height": 4, "max_steps": 6, "features": "paper"}


def soccer(n_envs=16, **options):
    return make_vec_env(SOCCER, n_envs, 0, True, **SMALL | {"labels": True} | options)


def test_the_filter_is_bayes_rule():
    update = Filter(1, 1, OpponentShape(2, 1, 1, 1)).update
    first = update(torch.tensor([[1e-6, 0.9, 0.3]]), torch.zeros(1, 2))
    assert first[0].tolist() == approx([0.75, 0.25])
    # A chance of 0.2 that the type is drawn anew makes the prior (0.7, 0.3).
    second = update(torch.tensor([[0.2, 0.1, 0.7]]), first)
    assert second[0].tolist() == approx([0.07 / 0.28, 0.21 / 0.28])


@pytest.mark.parametrize("encoder", ENCODERS)
def test_training_recomputes_the_embeddings_that_the_actor_saw(encoder, monkeypatch):
    env = make_vec_env(
        BATTLE, 4, 0, True, scenario="zerg_2_vs_3", opponent="mixed", labels=True, max_cycles=7
    )
    model, rollouts = BeliefPPO("MlpPolicy", env, encoder=encoder, n_steps=10, seed=0), []
    monkeypatch.setattr(model, "_train_on", rollouts.append)
    model.learn(80)
    rows = torch.tensor([5, 0, 2])
    embeddings = model.policy.replay_embeddings(rollouts[1], rows + 8 * torch.arange(10)[:, None])
    seen = rollouts[1].inputs[:, rows, model.shape.features :].flatten(0, 1)
    assert embeddings.shape[1] >= (model.policy.encoder.read_size or seen.shape[1])
    assert rollouts[1].dones.any()
    assert torch.allclose(embeddings, seen[:, : embeddings.shape[1]], atol=1e-5)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_saved_model_plays_without_labels_against_strangers(encoder, tmp_path):
    model = BeliefPPO("MlpPolicy", soccer(max_cycles=9, match_length=3), encoder=encoder).learn(600)
    model.save(tmp_path / "a")
    options = {**SMALL, "opponent": "duellists-v0/held-out", "match_length": 3}
    scores = [agent_zoo.evaluate(m, SOCCER, 50, **options) for m in (model, tmp_path / "a.zip")]
    assert scores[0] == scores[1]
    BeliefPPO.load(tmp_path / "a", soccer()).learn(600)
    strangers = BeliefPPO.load(tmp_path / "a", soccer(opponent="duellists-v0/train"))
    if "types" not in model.told:
        strangers.learn(600)
    else:
        with pytest.raises(ValueError, match="types offensive, defensive, and now meets"):
            strangers.learn(600)
    with pytest.raises(ValueError, match="labels=True"):
        BeliefPPO("MlpPolicy", soccer(labels=False))


def test_without_history_the_actor_ignores_those_features():
    env = soccer()
    seen = env.reset()
    other = seen.copy()
    other[:, env.observation_space.layout["history"]] = 1
    for history in (False, True):
        probs = MAPPO("MlpPolicy", env, history=history).action_probabilities
        assert np.array_equal(probs(seen), probs(other)) != history


def test_per_game_returns_end_at_each_game():
    def stands(turn):
        return np.full(len(turn.masks), 4)

    options = {"opponent": stands, "match_length": 4, "max_steps": 1}
    for per_game, share in ((True, 1), (False, 0)):
        model = OpponentDQN("PlainPolicy", soccer(**options), n_steps=1, per_game_returns=per_game)
        sample = model.learn(48).replay_buffer.sample(200, 1, 0.9, model.rng)
        assert np.mean(sample.discounts == 0) == share


@pytest.mark.parametrize(
    "make",
    [
        lambda env: MAPPO("GruPolicy", env, n_steps=4),
        lambda env: OpponentDQN("MoePolicy", env, learning_starts=0),
    ],
)
def test_a_pool_holds_frozen_copies_of_the_latest_weights(make):
    pool = SelfPlay(size=3, interval=128)
    env = soccer(opponent=pool.opponent)
    model = make(env).learn(512, pool)
    assert [place.agent.num_timesteps for place in pool.snapshots] == [384, 512, 256]
    kept = pool.snapshots[2].agent.snapshot().tensors
    model.learn(128, reset_num_timesteps=False)
    after, live = pool.snapshots[2].agent.snapshot().tensors, model.snapshot().tensors
    assert all(torch.equal(kept[name], after[name]) for name in kept)
    assert not all(torch.equal(kept[name], live[name]) for name in kept)
    assert {env.opponent_types[k] for k in env.possible_opponents} == {"self-0", "self-1", "self-2"}


def test_a_self_play_run_resumes_with_its_pool_and_is_tested_against_the_default(cli, tmp_path):
    def stop(epoch):
        raise KeyboardInterrupt

    changes = {"opponent": {"self": 3, "mixed": 1}, "steps": 65536, "epochs": 2, "final_games": 9}
    with pytest.raises(KeyboardInterrupt):
        train(plan("soccer", "mappo", None, SMALL, changes), tmp_path, on_epoch=stop)
    stored = [agent_zoo.load(file).num_timesteps for file in tmp_path.glob("pool/*.zip")]
    assert sorted(stored) == list(range(18432, 32769, 2048))
    cli("train", "--out", tmp_path, "--resume")
    assert json.loads(cli("evaluate", tmp_path, "--games=9", "--json"))["opponent"] == {"mixed": 4}
    lopsided = ["battle", "--scenario=zerg_2_vs_3", "--opponent=self", "--out", tmp_path / "b"]
    assert "observe alike" in cli("train", *lopsided, fails=True)


@pytest.mark.parametrize(("per_game", "first_return"), [(True, 0), (False, 0.5)])
def test_ppos_returns_cross_into_the_next_game_unless_told_not_to(per_game, first_return):
    env, targets = soccer(2, match_length=2, max_steps=1), []
    settings = {"n_steps": 2, "gamma": 0.5, "gae_lambda": 1, "normalize_values": False}
    model = MAPPO("MlpPolicy", env, per_game_returns=per_game, **settings)
    train_on, paid = model._train_on, torch.tensor([[0.0, 0], [1, 1]])
    model._train_on = lambda rollout: train_on(rollout._replace(rewards=paid))
    model._train_critic = lambda rollout, returns: targets.append(returns)
    model.learn(4)
    assert targets[0][:, 0].tolist() == approx([first_return, 1], abs=1e-6)
