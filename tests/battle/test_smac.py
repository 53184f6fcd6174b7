from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium.error import ResetNeeded
from numpy.testing import assert_equal

from opponent_envs import battle_v0
from opponent_envs.adapters.smac import EPyMARLEnv, SMACEnv


def last_allowed(masks):
    return [np.flatnonzero(mask)[-1] for mask in masks]


def test_env_info():
    env = SMACEnv(map_name="terran_10_vs_11")
    assert env.get_env_info() == {
        "state_shape": 306,
        "obs_shape": 170,
        "cap_shape": 0,
        "n_actions": 17,
        "n_agents": 10,
        "episode_limit": 200,
    }
    assert (env.get_total_actions(), env.episode_limit) == (17, 200)


@pytest.mark.parametrize("scenario", ["protoss_5_vs_5", "zerg_7_vs_2"])
def test_a_runner_plays_the_same_games_as_pettingzoo(scenario):
    env, twin, wins = SMACEnv(scenario, seed=3), battle_v0.parallel_env(scenario=scenario), 0
    for episode in range(4):
        first = env.reset()
        observations, infos = twin.reset(seed=None if episode else 3)
        assert_equal(first, (list(observations.values()), twin.state()))
        while twin.agents:
            masks = env.get_avail_actions()
            assert masks == [info["action_mask"].tolist() for info in infos.values()]
            assert env.get_avail_agent_actions(1) == masks[1]
            actions = last_allowed(masks)
            reward, terminated, info = env.step(torch.tensor(actions))
            observations, rewards, _, _, infos = twin.step(dict(zip(twin.agents, actions)))
            assert_equal(env.get_obs(), list(observations.values()))
            assert_equal(env.get_obs_agent(1), observations["left_1"])
            assert_equal(env.get_state(), twin.state())
            assert (reward, terminated) == (rewards["left_0"], not twin.agents)
            assert info["dead_allies"] == sum(not row.any() for row in observations.values())
        assert info["battle_won"] == infos["left_0"]["is_success"]
        assert (info["dead_enemies"] == env.n_enemies) >= info["battle_won"]
        wins += info["battle_won"]
    assert wins or scenario == "protoss_5_vs_5"
    stats = env.get_stats()
    assert (stats["battles_game"], stats["battles_won"], stats["win_rate"]) == (4, wins, wins / 4)


def idle(turn):
    return turn.masks.argmax(axis=1)


def test_a_time_out_is_marked_so_that_runners_bootstrap():
    env = SMACEnv(opponent=idle)
    env.reset()
    steps = [env.step([1] * 5) for _ in range(200)]
    assert [(ended, info["episode_limit"]) for _, ended, info in steps[-2:]] == [
        (False, False),
        (True, True),
    ]
    assert env.get_stats()["timeouts"] == 1


def test_epymarl_reset_and_step():
    env = EPyMARLEnv(
        map_name="zerg_5_vs_5", seed=1, common_reward=True, reward_scalarisation="sum", max_cycles=2
    )
    first, info = env.reset()
    assert info == {} and env.episode_limit == 2
    assert env.step([1] * 5)[2:4] == (False, False)
    observations, _, terminated, truncated, _ = env.step([1] * 5)
    assert (terminated, truncated) == (False, True)
    assert_equal(observations, env.get_obs())
    assert not np.array_equal(env.reset()[0], first)
    assert_equal(env.reset(seed=1)[0], first)
    env.seed(1)
    assert_equal(env.reset()[0], first)


def test_workers_with_one_seed_play_different_starts(monkeypatch):
    def start(worker):
        monkeypatch.setattr("multiprocessing.parent_process", lambda: True)
        monkeypatch.setattr("multiprocessing.current_process", lambda: SimpleNamespace(name=worker))
        env = SMACEnv(seed=0)
        monkeypatch.undo()
        return env.reset()[1].tolist()

    assert start("Process-1") == start("Process-1") != start("Process-2")


def test_mistakes():
    env = SMACEnv()
    with pytest.raises(ResetNeeded):
        env.get_obs()
    env.reset()
    for actions, message in [
        ([1] * 4, "5 actions"),
        ([11] * 5, r"0\.\.10"),
        ([0.5] * 5, "integer"),
    ]:
        with pytest.raises(ValueError, match=message):
            env.step(actions)
    with pytest.warns(UserWarning, match="rgb_array"):
        env.save_replay()
    for options, message in [
        ({"map_name": "3m"}, "protoss_5_vs_5"),
        ({"scenario": "zerg_5_vs_5"}, "map_name"),
        ({"difficulty": "7"}, "unknown option 'difficulty'"),
        ({"common_reward": False}, "one reward"),
    ]:
        with pytest.raises(ValueError, match=message):
            EPyMARLEnv(**options)
