"""One seed gives one trajectory, whatever carries it."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import supersuit

import opponent_envs
from opponent_envs.registry import find
from tests.conformance import record


def test_matches_the_recording(case):
    recording = json.loads(record.path_of(case.id).read_text())
    assert sorted(recording) == sorted(record.playable_opponents(case.id))
    for opponent, expected in recording.items():
        record.assert_same_summary(record.summary(case.id, opponent), expected)


def test_another_process_agrees_and_stays_in_bounds(case):
    result = subprocess.run(
        [sys.executable, "-m", "tests.conformance.stress", case.id],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    here = record.summary(case.id, record.playable_opponents(case.id)[0])
    record.assert_same_summary(json.loads(result.stdout), here)


def openings(env):
    """Three starts, and a few steps more: football always starts alike."""
    seen, ones = (
        [env.reset() for _ in range(3)],
        np.ones((env.num_envs, *env.action_space.shape), int),
    )
    return np.hstack([*seen, *(env.step(ones)[0] for _ in range(60))])


def test_neighbouring_seeds_share_no_games(case):
    def games(seed):
        env = opponent_envs.make_vec_env(case.id, 8, seed)
        return {game.tobytes() for game in openings(env)}

    assert len(games(0) | games(1)) == 16


@pytest.mark.parametrize("first_resets", [[], [None], [0]])
def test_supersuit_copies_differ(case, first_resets):
    # Rock-paper-scissors has no chance of its own, so two open sides would draw nothing.
    options = {"opponent": "random"} if "RockPaperScissors" in case.id else {}
    env = find(case.id).parallel_env(**options)
    for seed in first_resets:
        env.reset(seed=seed)
    vector = supersuit.pettingzoo_env_to_vec_env_v1(env)
    copies = supersuit.concat_vec_envs_v1(vector, 3, base_class="stable_baselines3")
    assert len(np.unique(openings(copies).reshape(3, -1), axis=0)) == 3
    for _ in range(210):
        _, _, dones, infos = copies.step(np.zeros(copies.num_envs, int))
        if dones.any():
            assert {"outcome", "terminal_observation"} <= infos[dones.argmax()].keys()


def test_a_refused_step_changes_no_game_on_any_thread(case):
    env = gym.make_vec(case.id, num_envs=7, threads=3)
    env.reset(seed=0)
    before = env.batch.records.copy()
    with pytest.raises(ValueError, match="an action is an integer"):
        env.step(np.r_[env.action_space.sample()[1:], env.action_space.sample()[:1] + 99])
    assert (env.batch.records == before).all()
