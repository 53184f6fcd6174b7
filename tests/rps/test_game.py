"""The rules and the scripts."""

import gymnasium as gym
import numpy as np
import pyspiel
import pytest

import opponent_envs

RPS = "opponent_envs/RockPaperScissors-v0"
ROCK, PAPER, SCISSORS = range(3)


def test_an_episode_goes_as_in_openspiel():
    spec = "repeated_game(stage_game=matrix_rps(),num_repetitions=1000,recall=3)"
    state, rng = pyspiel.load_game(spec).new_initial_state(), np.random.default_rng(0)
    env = opponent_envs.rps_v0.parallel_env(recall=3, history=False)
    env.reset(seed=0)
    while not state.is_terminal():
        state.apply_actions(moves := rng.integers(3, size=2).tolist())
        rows, rewards, _, truncated, infos = env.step(dict(zip(env.agents, moves)))
        assert rows["left_0"].tolist() == state.observation_tensor(0)
        assert (rows["right_0"].reshape(3, 2, 3)[:, ::-1].ravel() == rows["left_0"]).all()
        assert list(rewards.values()) == state.rewards()
        assert truncated["left_0"] == state.is_terminal()
    assert infos["left_0"]["outcome"] == np.sign(state.returns()[0])


def test_history_features():
    env = gym.make(RPS, opponent="copycat(noise=0,shift=0)")
    first = env.reset(seed=0) and env.step(ROCK)[0][3:6].argmax()
    for move in (PAPER, ROCK, SCISSORS, ROCK):  # It has then thrown rock, paper, rock, scissors.
        row = env.step(move)[0]
    features = dict(zip(env.observation_space.layout.names, row))
    assert features["opponent_rate_rock"] == pytest.approx((2 + (first == ROCK)) / 7)
    assert features["own_rate_rock"] == pytest.approx(3 / 7)
    assert features["after_own_last_rock"] == pytest.approx(2 / 4)
    assert features["after_own_last_paper"] == 0
    assert features["recent_paper"] == pytest.approx(0.1 * (0.9**2 + 0.9**4 * (first == PAPER)))


def replies(opponent, moves):
    env = gym.make(RPS, opponent=opponent, labels=True)
    env.reset(seed=1)
    return np.array([env.step(move)[4]["opponent_action"] for move in moves])


def test_the_scripts():
    ours = np.random.default_rng(0).choice(3, 300, p=[0.7, 0.2, 0.1])
    assert (replies("biased(noise=0,move=2)", ours) == SCISSORS).all()
    assert (np.diff(replies("cycler(noise=0,shift=2)", ours)) % 3 == 2).all()
    assert (replies("copycat(noise=0)", ours)[1:] == (ours[:-1] + 1) % 3).all()
    theirs = replies("win_stay(noise=0)", ours)
    assert (np.diff(theirs) % 3 == ((theirs - ours) % 3 != 1)[:-1]).all()
    assert (replies("counter(noise=0)", ours)[50:] == PAPER).all()
    cycle = np.arange(30) % 3
    assert (replies("markov(noise=0)", cycle)[4:] == (cycle[4:] + 1) % 3).all()


def test_noise_is_the_chance_of_a_random_throw():
    games = opponent_envs.make_batch(RPS, 30_000, opponent="biased(noise=0.6)", labels=True)
    games.reset()
    games.step(np.zeros(games.size, int))
    shares = np.bincount(games.opponent_labels().actions) / games.size
    assert shares == pytest.approx([0.6, 0.2, 0.2], abs=0.01)
