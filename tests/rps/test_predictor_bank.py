"""The predictors, and the learner that weighs them."""

import numpy as np
import pytest
import torch

import agent_zoo
import opponent_envs
from agent_zoo.networks import predictors

RPS = "opponent_envs/RockPaperScissors-v0"


def after(throws):
    state = np.zeros(1, predictors.STATE)
    votes = np.empty((1, 3, predictors.VOTES), np.float32)
    for throw in throws:
        predictors.observe(state, np.array([throw]), votes)
    return state[0], votes[0]


def what_followed(series, cap):
    """Return the place after the latest of the longest repeats of the series' ending."""
    for length in range(min(cap, len(series) - 1), 0, -1):
        for end in range(len(series) - 1, length - 1, -1):
            if series[end - length : end] == series[-length:]:
                return end
    return None


@pytest.mark.parametrize("count", [2, 9, 64, 700])
def test_repeats_are_found_as_by_a_plain_search(count):
    throws = np.random.default_rng(count).choice(3, (count, 2), p=[0.6, 0.3, 0.1]).tolist()
    expected = [
        3 if (place := what_followed(series, cap)) is None else throws[place][player]
        for series in ([own for own, _ in throws], [theirs for _, theirs in throws], throws)
        for cap in (1, 2, 3, 6, 30)
        for player in range(2)
    ]
    assert after(throws)[0]["predictions"][:30].tolist() == expected


def test_a_long_game_stays_within_the_window():
    state, votes = after(np.random.default_rng(0).integers(3, size=(2500, 2)))
    assert state["predictions"].max() <= 3 and np.isfinite(votes).all()
    assert state["counts"][0, :, 0].sum(1).tolist() == [2499, 2499]


@pytest.fixture(scope="module")
def trained():
    env = opponent_envs.make_vec_env(RPS, 64, throws=100)
    return agent_zoo.PredictorBank("MlpPolicy", env, batch_size=256, seed=0).learn(25_000)


@pytest.mark.parametrize("script", ["cycler", "copycat", "win_stay"])
def test_it_beats_parameters_that_it_never_met(trained, script):
    score = agent_zoo.evaluate(trained, RPS, 20, opponent=f"{script}(shift=2,noise=0)")
    assert score.mean_reward > 70


def test_it_is_saved_whole_and_leaves_a_given_state_alone(trained, tmp_path):
    trained.save(tmp_path / "bank")
    loaded = agent_zoo.load(tmp_path / "bank")
    assert not loaded.deterministic
    # In a small batch, where other agents' arithmetic is replayed from a trace.
    scores = [agent_zoo.evaluate(a, RPS, 2, throws=100, match_length=4) for a in (trained, loaded)]
    assert scores[0] == scores[1] and scores[0].reward_per_game > 25
    row = np.zeros(24, np.float32)
    row[[0, 4]] = 1
    state = loaded.predict(row)[1]
    before = state[0].tobytes()
    assert loaded.predict(row, state)[1][0].tobytes() != before == state[0].tobytes()
    loaded.set_env(opponent_envs.make_vec_env(RPS, 8, throws=100))
    weights = loaded.policy.familiar.head.weight.clone()
    assert not torch.equal(loaded.learn(200).policy.familiar.head.weight, weights)


def test_it_plays_without_the_history_features_that_it_trained_beside(trained):
    assert agent_zoo.evaluate(trained, RPS, 9, history=False) == agent_zoo.evaluate(trained, RPS, 9)


def test_it_refuses_another_game():
    with pytest.raises(ValueError, match="rock-paper-scissors"):
        agent_zoo.PredictorBank("MlpPolicy", opponent_envs.make_vec_env("opponent_envs/Kuhn-v0"))


def test_the_shipped_agent_plays_under_any_observation():
    rewards = [
        agent_zoo.evaluate("cycler", RPS, 4, opponent="zoo:rps/best", **options).mean_reward
        for options in ({}, {"history": False}, {"recall": 5})
    ]
    assert rewards[0] == rewards[1] == rewards[2] < -700
