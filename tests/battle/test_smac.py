import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import torch
from gymnasium.error import ResetNeeded
from numpy.testing import assert_equal

from opponent_envs import battle_v0
from opponent_envs.adapters import smac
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


def first_state(seed):
    return SMACEnv(seed=seed).reset()[1].tolist()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_seed_holds_in_any_pool_while_a_runners_workers_differ():
    here, forking = first_state(0), multiprocessing.get_context("fork")
    with forking.Pool(1) as pool, ProcessPoolExecutor(1, forking) as executor:
        assert pool.apply(first_state, [0]) == executor.submit(first_state, 0).result() == here
    with multiprocessing.Pool(1) as pool:  # By default, its workers come from a fork server.
        assert pool.apply(smac._seed_in_this_process, [7]) == 7
    starts = forking.Queue()
    for _ in range(2):
        worker = forking.Process(target=lambda: starts.put(first_state(np.int64(0))))
        worker.start()
        worker.join()
    assert starts.get(timeout=20) != starts.get(timeout=20)


@pytest.mark.parametrize(
    ("options", "enemies", "allies", "own", "attributes"),
    [
        ({"map_name": "protoss_5_vs_5"}, (5, 9), (4, 9), 7, (8, 7)),
        ({"map_name": "terran_10_vs_11"}, (11, 8), (9, 8), 6, (7, 6)),
        ({"map_name": "zerg_1_vs_2"}, (2, 8), (0, 8), 6, (7, 6)),
    ],
)
def test_the_sizes_of_the_parts(options, enemies, allies, own, attributes):
    env = SMACEnv(**options)
    env.reset()
    env.step([1] * env.n_agents)
    assert (env.get_obs_move_feats_size(), env.get_obs_own_feats_size()) == (4, own)
    assert (env.get_obs_enemy_feats_size(), env.get_obs_ally_feats_size()) == (enemies, allies)
    assert (env.get_ally_num_attributes(), env.get_enemy_num_attributes()) == attributes
    parts = env.get_state_dict()
    assert [len(part) for part in parts.values()] == [env.n_agents, env.n_enemies, env.n_agents]
    assert_equal(np.concatenate([part.ravel() for part in parts.values()]), env.get_state())
    assert_equal(parts["last_action"], np.eye(env.n_actions)[[1] * env.n_agents])


def test_the_visibility_matrix_follows_distance_and_death():
    env, seen = SMACEnv("terran_4_vs_6", seed=0, pad=True), []
    env.reset()
    while not env.step(last_allowed(env.get_avail_actions()))[1]:
        units = env.batch.record(0)["units"][:10]
        distances = np.hypot(*(units[axis][:4, None] - units[axis] for axis in "xy"))
        sight, alive = env.game.tables()["sight"][units["kind"][:4]], units["health"] > 0
        expected = (
            (distances < sight[:, None]) & alive & alive[:4, None] & ~np.eye(4, 10, dtype=bool)
        )
        assert_equal(env.get_visibility_matrix(), expected)
        seen.append(expected[:, 4:].mean())
    assert 0 < np.mean(seen) < 1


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
