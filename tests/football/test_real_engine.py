"""GRFootball against gfootball itself. `make test-grf` runs these."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test
from pytest import approx

import agent_zoo
import opponent_envs
from benchmarks.football.players import View, Wing
from opponent_envs import football_v0, grfootball_v0
from opponent_envs.football.pitch import SCENARIOS

gfootball = pytest.importorskip("gfootball.env")
GAME = "opponent_envs/GRFootball-v0"


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_both_engines_have_the_same_spaces_and_start(scenario):
    ours, real = (game.parallel_env(scenario=scenario) for game in (football_v0, grfootball_v0))
    starts = ours.reset(seed=0)[0], real.reset(seed=0)[0]
    assert ours.agents == real.agents and ours.state_space == real.state_space
    for agent in ours.agents:
        assert ours.observation_space(agent) == real.observation_space(agent)
        assert ours.action_space(agent) == real.action_space(agent)
        # Nothing moves yet, but for the real ball, which settles.
        assert np.delete(starts[0][agent] - starts[1][agent], [90, 93]) == approx(0, abs=2e-4)


@pytest.mark.parametrize("seed", range(6))
def test_observations_rewards_and_endings_are_those_of_gfootballs_own_wrappers(seed):
    env = gym.make(GAME)
    seen, _ = env.reset(seed=seed)
    config = env.batch._kernels.step.__self__._running[0][0]
    same = {name: config[name] for name in ("game_engine_random_seed", "reverse_team_processing")}
    theirs = gfootball.create_environment(
        "academy_3_vs_1_with_keeper",
        representation="simple115v2",
        rewards="scoring,checkpoints",
        number_of_left_players_agent_controls=4,
        other_config_options={"action_set": "v2", **same},
    )
    expected, over, clock, script = theirs.reset(), False, 0, Wing()
    while not over:
        assert seen.reshape(3, 115) == approx(expected[1:], abs=1e-5)
        view = View(seen.reshape(3, 115))
        actions = script.play(view, np.full(3, clock), None)
        seen, reward, terminated, truncated, _ = env.step(actions)
        expected, rewards, over, _ = theirs.step([19, *actions.tolist()])
        assert (reward, terminated or truncated) == (approx(rewards[1:].mean(), abs=1e-5), over)
        clock += 1


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_libraries_checkers():
    check_env(gym.make(GAME).unwrapped)
    parallel_api_test(grfootball_v0.parallel_env(), num_cycles=100)


def test_a_batch_restarts_and_plays_matches():
    env = gym.make_vec(GAME, num_envs=2, max_cycles=5)
    first = env.reset(seed=0)[0]
    results = [env.step(np.full((2, 3), 5)) for _ in range(7)]
    assert [each[3].all() for each in results] == [False] * 4 + [True, False, False]
    assert results[5][0] == approx(first, abs=1e-3)
    assert agent_zoo.evaluate(Wing(), GAME, 4, match_length=3).mean_reward > 1


def test_a_team_learner_trains_on_it():
    venv = opponent_envs.make_vec_env(GAME, 2, seed=0, per_agent=True)
    model = agent_zoo.IMAXPPO("MlpPolicy", venv, n_steps=16).learn(96)
    assert model.diagnostics["imitator/error_if_nothing_moves"] > 0


def test_what_it_cannot_do_is_refused():
    for opponent in (None, "random"):
        with pytest.raises(ValueError, match="only opponent is 'builtin'"):
            grfootball_v0.parallel_env(opponent=opponent)
    with pytest.raises(ValueError, match="1 to 32 games"):
        gym.make_vec(GAME, num_envs=33)
    env = gym.make(GAME)
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises(ResetNeeded, match="copy"):
        twin.step([0, 0, 0])
    twin.reset()
    twin.step([0, 0, 0])
