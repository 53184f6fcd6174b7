"""A mistake gets an error that says what is allowed, and leaves the game as it was."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import opponent_envs
from opponent_envs.registry import find


@pytest.mark.parametrize("action", [-1, 1000, 10**12, 10**30, 0.5, "north", None])
def test_action_outside_the_space(case, action):
    single, vector = gym.make(case.id), gym.make_vec(case.id, num_envs=2)
    parallel, aec = find(case.id).parallel_env(), find(case.id).env()
    attempts = [
        (single, lambda: np.full(single.action_space.shape, action)[()]),
        (vector, lambda: np.full(vector.action_space.shape, action)),
        (parallel, lambda: dict.fromkeys(parallel.agents, action)),
        (aec, lambda: action),
    ]
    for env, bad in attempts:
        env.reset(seed=0)
        before = env.unwrapped.batch.records.copy()
        with pytest.raises(ValueError, match=r"integer 0\.\.\d+|integers of shape"):
            env.step(bad())
        assert (env.unwrapped.batch.records == before).all()


def test_wrong_batch_shape(case):
    for env in (gym.make_vec(case.id, num_envs=4), opponent_envs.make_vec_env(case.id, 4)):
        env.reset()
        for shape in [(), (3,), (5,), (4, 1), (1, 4)]:
            with pytest.raises(ValueError, match=r"shape \(4,"):
                env.step(np.zeros(shape, int))


def test_missing_or_unknown_agent(case):
    env = find(case.id).parallel_env()
    env.reset()
    for actions in ({}, dict.fromkeys([*env.agents, "referee_0"], 0), [0]):
        with pytest.raises(ValueError, match="left_0"):
            env.step(actions)


def test_step_before_reset_or_after_the_end(case):
    single, vector = gym.make(case.id, max_cycles=1), gym.make_vec(case.id, num_envs=2)
    action = np.zeros(single.action_space.shape, int)
    calls = [
        lambda: single.step(action),
        lambda: single.unwrapped.state(),
        lambda: single.unwrapped.action_masks(),
        lambda: vector.step([action, action]),
        lambda: opponent_envs.make_vec_env(case.id, 2).step(np.array([action, action])),
        lambda: find(case.id).parallel_env().step({}),
        lambda: find(case.id).env().step(0),
        lambda: gym.make(case.id, render_mode="ansi").render(),
    ]
    for call in calls:
        with pytest.raises(ResetNeeded):
            call()
    single.reset()
    single.step(action)
    with pytest.raises(ResetNeeded, match="over"):
        single.step(action)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponent": "nobody"}, "unknown opponent 'nobody'.*random"),
        ({"opponent": 7}, "unknown opponent 7"),
        ({"opponent": None}, "PettingZoo"),
        ({"opponent": {"random": -1}}, "weights"),
        ({"opponent": {}}, "weights"),
        ({"colour": "red"}, "unknown option 'colour'.*match_length"),
        ({"render_mode": "vr"}, "rgb_array"),
        ({"match_length": 0}, "match_length.*1"),
        ({"sight": float("nan")}, "sight"),
        ({"num_envs": 0}, "1 to"),
        ({"num_envs": 10**12}, "1 to"),
        ({"autoreset_mode": "sometimes"}, "NextStep"),
    ],
)
def test_bad_option(case, options, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec(case.id, **options)
