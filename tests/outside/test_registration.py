"""Options, mistakes, other libraries' checkers, the learners and the command line."""

import copy
import json
from functools import partial
from pathlib import Path

import gymnasium as gym
import imageio.v3 as iio
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from mpe2 import simple_spread_v4, simple_tag_v4
from pettingzoo.test import api_test, parallel_api_test

import agent_zoo
from agent_zoo.evaluation.watch import watch
from opponent_envs import make_vec_env
from opponent_envs.core.layout import enemy_rows
from opponent_envs.testing import check_game
from tests.outside.toys import Guess, Motley, Turns, always

EXAMPLE = Path(__file__).parents[2] / "examples" / "outside" / "games.py"
CLASSIC = {
    "tictactoe": (partial(pettingzoo.make, "aec", "classic/tictactoe-v3"), "player_2"),
    "rps": (partial(pettingzoo.make, "parallel", "classic/rps-v2"), "player_0"),
    "motley": (Motley, "x_*"),
}


def test_parameters_become_checked_options(register):
    env_id = register(Guess, stake=2.0)
    env = gym.make(env_id, rounds="1", banned="0", opponent=always(1))  # As the command line does.
    assert env.game.model_dump() == {
        **{"history": True, "recent_actions": 2},
        **{"rounds": 1, "stake": 2.0, "truncates": False, "banned": 0},
    }
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [0, 1, 1]
    assert env.step(1)[1:3] == (2, True)
    for options, message in [
        ({"rounds": 1.5}, "rounds=1.5"),
        ({"round": 1}, "unknown option 'round'"),
        ({"sight": 1}, "no positions"),
    ]:
        with pytest.raises(ValueError, match=message):
            gym.make(env_id, **options)


def test_annotations_may_name_what_only_a_type_checker_imports(register):
    def make(rounds: int = 3, stake: Unknown = 1.0, marks: list[Unknown] | None = None):  # noqa: F821
        return Guess(rounds, stake)

    class Player:
        def predict(self, observation: Unknown, **others):  # noqa: F821
            return np.zeros(len(observation), int), None

    class Mine(agent_zoo.MAPPO):
        def __init__(self, *arguments, extra: Unknown = 1, **settings):  # noqa: F821
            super().__init__(*arguments, **settings)

    env = make_vec_env(register(make), rounds="1", stake=2.0, marks=[1], opponent=Player())
    assert Mine("MlpPolicy", env, extra=2, n_steps=4).learn(4)._episode_num == 4


def test_an_option_may_change_the_sides(register):
    env_id = register(simple_tag_v4.parallel_env, "adversary_*", num_adversaries=2)
    assert gym.make(env_id).action_space == spaces.MultiDiscrete([5, 5])
    assert gym.make(env_id, num_adversaries=1).action_space == spaces.Discrete(5)


def test_the_enemies_columns(register):
    space = gym.make(register(Guess, enemy_features=[[1], [0]])).observation_space
    assert sorted(enemy_rows(space)[0]) == [[0], [1]] and space.layout["situation"] == [0, 1]


class Unbounded(Guess):
    def observation_space(self, agent):
        return spaces.Sequence(spaces.Discrete(2))


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (Guess(), {}, "a function that makes"),
        (lambda: gym.make("CartPole-v1"), {}, "not a PettingZoo env"),
        (lambda env=Guess(): env, {}, "a new env at each call"),  # noqa: B008
        (Guess, {"left": "me"}, r"agents are \['a', 'b'\]"),
        (Guess, {"left": ["a", "b"]}, "leave the right side"),
        (Guess, {"left": []}, "must name some"),
        (Unbounded, {}, "no fixed size"),
        (simple_tag_v4.env, {"left": "agent_0", "continuous_actions": True}, "must be Discrete"),
        (Guess, {"opponents": {"random": always(0)}}, "cannot name"),
        (Guess, {"opponents": {"mine": 3}}, "must be a function"),
        (Guess, {"mixtures": {"mix": {"mix": 1}}}, "may name"),
        (Guess, {"mixtures": {"mix": {"random": -1}}}, "weights"),
        (Guess, {"default_opponent": "nobody"}, "default_opponent is one of"),
        (Guess, {"enemy_features": [[2]]}, r"columns 0\.\.1"),
        (Guess, {"enemy_features": [0, 1]}, "for each enemy"),
        (Guess, {"team_reward": "max"}, "mean"),
        (Guess, {"colour": 1}, "no such parameter"),
        (Guess, {"banned": object()}, "functools.partial"),
        (Guess, {"match_length": 0}, "match_length=0"),
    ],
)
def test_mistakes_name_their_cause(register, make, arguments, message):
    with pytest.raises(ValueError, match=message):
        register(make, **arguments)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CLASSIC)
def test_the_libraries_checkers_pass(register, name):
    env_id = register(*CLASSIC[name])
    check_env(gym.make(env_id), skip_render_check=True)
    parallel_api_test(pettingzoo.make("parallel", env_id, opponent=None), 20)
    api_test(pettingzoo.make("aec", env_id, opponent=None), 20)


@pytest.mark.parametrize("name", ["tictactoe", "motley"])
def test_check_game_passes(register, name):
    env_id = register(*CLASSIC[name], opponents={"drawing": lambda turn: turn.draw(turn.masks)})
    results = check_game(env_id, soak_steps=200)
    assert {results[check] for check in ("seeds", "interfaces", "copies", "rendering")} == {
        "passed"
    }


def test_a_learner_exploits_the_history_and_takes_the_other_seat(register):
    env_id = register(Guess, rounds=6, opponents={str(n): always(n) for n in range(3)})
    mixture = dict.fromkeys("012", 1)
    env = make_vec_env(env_id, 16, opponent=mixture, per_agent=True)
    settings = {"n_steps": 6, "width": 16, "gamma": 0, "learning_rate": 0.02, "n_minibatches": 1}
    model = agent_zoo.MAPPO("MlpPolicy", env, seed=0, **settings).learn(4000)
    # Without the history a third of the guesses are right; with it, all but the first.
    assert agent_zoo.evaluate(model, env_id, 40, opponent=mixture).mean_reward > 4.5
    assert agent_zoo.evaluate(always(2), env_id, 40, opponent=model).mean_reward > 4


def test_the_example_on_the_command_line(cli, tmp_path):
    tiny = ["--steps=300", "--set=n_envs=2", "--set=epochs=1", "--set=test_games=2"]
    tiny += ["--set=final_games=2", "--out", tmp_path]
    options = ["--n-obstacles", "0", "--opponent", "still=1,fleeing=2", "--agent", "sup-mappo"]
    cli("--plugin", EXAMPLE, "train", "tag", *options, *tiny)
    config = json.loads((tmp_path / "config.json").read_text())
    assert config["env_options"]["n_obstacles"] == 0
    assert config["opponent"] == {"still": 1, "fleeing": 2}
    assert "mean reward" in cli("evaluate", tmp_path, "--games=2", "--opponent=circling")


def test_watching_an_agent_with_a_belief(register, tmp_path):
    env_id = register(Turns, order="babab", opponents={"one": always(1), "two": always(2)})
    env = make_vec_env(env_id, 2, opponent={"one": 1, "two": 1}, labels=True)
    watch(agent_zoo.BeliefPPO("MlpPolicy", env, encoder="scout"), env_id, tmp_path / "a.gif", 1, 0)
    assert len(iio.imread(tmp_path / "a.gif", index=None)) == 3  # The start, and two decisions.


def test_a_teams_copies_keep_what_was_set_on_the_env():
    env = simple_spread_v4.parallel_env()
    env.unwrapped.max_cycles = 2
    env.unwrapped.world.agents[0].movable = False
    team = agent_zoo.PettingZooTeam(env, 3)
    start = team.reset()
    observations, _, dones, _ = team.step(np.ones(9, int))
    moved = (observations[:, 0] != start[:, 0]).reshape(3, 3)
    assert moved.tolist() == [[False, True, True]] * 3 and not dones.any()
    twin = copy.deepcopy(team)
    mine, theirs = team.step(np.ones(9, int)), twin.step(np.ones(9, int))
    assert mine[2].all() and np.array_equal(mine[0], theirs[0])
    assert np.array_equal(mine[1], theirs[1])


def test_a_team_pays_each_member_its_own_reward():
    team = agent_zoo.PettingZooTeam(partial(Guess, rounds=1, truncates=True, banned=0), 2)
    _, rewards, dones, infos = team.step(np.array([1, 1, 1, 2]))
    assert rewards.tolist() == [1, -1, 0, 0] and dones.all() and infos[0]["TimeLimit.truncated"]
    assert infos[3]["terminal_observation"][0] == 1 and infos[3]["terminal_state"].shape == (4,)
    alone = agent_zoo.PettingZooTeam(partial(Guess, rounds=40, banned=0), agents=["a"])
    alone.seed(0)
    alone.reset()
    assert 10 < sum(alone.step(np.ones(1, int))[1][0] for _ in range(40)) < 30
    with pytest.raises(ValueError, match="register_pettingzoo"):
        agent_zoo.PettingZooTeam(Turns)
    env = Guess()
    with pytest.raises(ValueError, match="one env every time"):
        agent_zoo.PettingZooTeam(lambda: env, 2)
