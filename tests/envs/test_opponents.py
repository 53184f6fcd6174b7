"""Every form of `opponent=`, and matches."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

import agent_zoo
from opponent_envs import make_vec_env, soccer_v0

SOCCER = "opponent_envs/Soccer-v0"
EAST, STAND = 3, 4


def labels_of(opponent, games=64, steps=1, **options):
    env = gym.make_vec(SOCCER, num_envs=games, opponent=opponent, labels=True, **options)
    env.reset(seed=0)
    for _ in range(steps):
        info = env.step(np.full(games, STAND))[4]
    return np.array(env.opponent_types)[info["opponent_type"]], info["opponent_action"]


def stands(turn):
    return np.full(len(turn.masks), STAND)


def test_a_mixture_follows_its_weights_and_each_player_keeps_its_games():
    types, actions = labels_of({"mixed": 2, stands: 5, "random": 0, "defensive": 3}, games=20_000)
    shares = {name: np.mean(types == name) for name in set(types)}
    assert shares == pytest.approx({"offensive": 0.1, "defensive": 0.4, "stands": 0.5}, abs=0.015)
    assert (actions[types == "stands"] == STAND).all()
    assert (actions[types == "defensive"] != STAND).all()


def test_a_function_sees_what_an_open_seat_would():
    turns = []

    def runs_east(turn):
        turns.append(turn)
        return [EAST]

    seated, open_env = gym.make(SOCCER, opponent=runs_east), soccer_v0.parallel_env()
    seated.reset(seed=4)
    observations, _ = open_env.reset(seed=4)
    for step in range(8):
        left = seated.step(0)[0]
        assert np.array_equal(turns[-1].observations, [observations["right_0"]])
        assert turns[-1].game_start[0] == turns[-1].match_start[0] == (step == 0)
        observations = open_env.step({"left_0": 0, "right_0": EAST})[0]
        assert np.array_equal(left, observations["left_0"])
    assert len({turn.uniforms[0] for turn in turns}) == 8


def test_a_match_is_one_episode_and_keeps_the_opponent_features():
    starts = []

    def watcher(turn):
        starts.append((turn.game_start[0], turn.match_start[0]))
        return [STAND]

    env = gym.make(SOCCER, opponent=watcher, match_length=3)
    history = env.observation_space.layout["history"]
    env.reset(seed=0)
    steps = [env.step(STAND) for _ in range(300)]
    assert [step[2] for step in steps] == [False] * 299 + [True]
    assert np.argwhere(starts).tolist() == [[0, 0], [0, 1], [100, 0], [200, 0]]
    assert steps[99][0][history].any()
    assert not env.reset()[0][history].any()


def test_a_match_sums_its_games():
    score = agent_zoo.evaluate("offensive", SOCCER, 2000, opponent="random", match_length=4)
    assert score.mean_reward == pytest.approx(4 * 0.9706, abs=0.04)
    assert score.win_rate > 0.999


@pytest.mark.parametrize(
    "make",
    [
        lambda env: PPO("MlpPolicy", env),
        lambda env: MaskablePPO("MlpPolicy", env),
        lambda env: RecurrentPPO("MlpLstmPolicy", env, policy_kwargs={"lstm_hidden_size": 8}),
        lambda env: PPO("MultiInputPolicy", gym.make(SOCCER, dict_observations=True)),
    ],
)
def test_sb3_models_take_the_seat_and_sample(make):
    _, actions = labels_of({make(gym.make(SOCCER)): 1, "defensive": 0.1}, steps=3)
    assert set(actions) == set(range(5))


def test_predict_gets_its_state_starts_and_masks():
    class Counter:
        def predict(self, observation, state, episode_start, deterministic, action_masks):
            assert action_masks.shape == (3, 5) and not deterministic
            count = np.where(episode_start, 0, state[0] + 1) if state else np.zeros(3, int)
            return count, (count,)

    env = make_vec_env(SOCCER, 3, 0, opponent=Counter(), labels=True, max_cycles=3)
    env.reset()
    played = [env.step(np.full(3, STAND))[3][1]["opponent_action"] for _ in range(7)]
    assert played == [0, 1, 2, 0, 1, 2, 0]


def test_an_env_with_a_model_in_it_can_be_copied():
    model = DQN(agent_zoo.MoePolicy, gym.make(SOCCER), buffer_size=10)
    env = gym.make(SOCCER, opponent=model)
    env.reset(seed=0)
    assert np.array_equal(copy.deepcopy(env).step(0)[0], env.step(0)[0])


def test_an_agent_that_does_not_fit_is_refused():
    paper = agent_zoo.OpponentDQN("MoePolicy", gym.make(SOCCER, features="paper"))
    with pytest.raises(ValueError, match="other observations"):
        gym.make(SOCCER, opponent=paper)
    with pytest.raises(ValueError, match=r"shape \(4,\)"):
        gym.make(SOCCER, opponent=PPO("MlpPolicy", "CartPole-v1"))
    with pytest.raises(ValueError, match="neither a run folder nor a shipped agent"):
        gym.make(SOCCER, opponent="zoo:soccer/nobody")


@pytest.mark.parametrize("rubbish", [None, [5, 0], [-1, 0], [0], [0.0, 1.0], "ab", [[0], [1]]])
def test_rubbish_from_a_function_is_refused_and_changes_nothing(rubbish):
    env = gym.make_vec(SOCCER, num_envs=2, opponent=lambda turn: rubbish)
    env.reset(seed=0)
    before = env.state()
    with pytest.raises(ValueError, match="opponent <lambda>"):
        env.step([0, 0])
    assert np.array_equal(env.state(), before)


def test_a_model_trained_under_vec_normalize_is_shown_normalised_observations(monkeypatch):
    normaliser = VecNormalize(make_vec_env(SOCCER))
    normaliser.obs_rms.mean[:], normaliser.obs_rms.var[:] = 3, 4
    model, shown = DQN("MlpPolicy", normaliser, buffer_size=1), []

    def predict(observation, **arguments):
        shown.append((observation[0, 9], arguments["deterministic"]))  # pitch_y_max is always 1.
        return np.full(len(observation), STAND), None

    monkeypatch.setattr(model, "predict", predict)
    agent_zoo.evaluate(model, SOCCER, 2)
    assert set(shown) == {(-1, True)}
