"""The bots, and the task that is played against them."""

import copy
import ctypes
import json
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pyspiel
import pytest
from typer.testing import CliRunner

import agent_zoo
import opponent_envs
from agent_zoo.benchmark.entries import find_entries
from agent_zoo.cli.main import app
from agent_zoo.registry import tasks
from opponent_envs.rps import roshambo

RPS = "opponent_envs/RockPaperScissors-v0"
OURS = np.random.default_rng(0).choice(3, 120, p=[0.5, 0.3, 0.2])


def replies(games, moves=OURS):
    played = []
    for move in moves:
        games.step(np.full(games.size, move))
        played.append(games.opponent_labels().actions)
    return np.array(played).T


def started(opponent, size=1, seed=0, **options):
    games = opponent_envs.make_batch(RPS, size, seed, opponent=opponent, labels=True, **options)
    games.reset()
    return games


@pytest.mark.parametrize("name", sorted(pyspiel.roshambo_bot_names()))
def test_a_bot_plays_as_it_does_alone_in_openspiel(name):
    games = started(f"roshambo:{name}", 3)
    played = replies(games)
    (policy,) = games.batch.seats[1].policies.values()
    ctypes.CDLL(None).srandom(policy._episodes[1]._seed)
    bot = pyspiel.make_roshambo_bot(1, name)
    spec = "repeated_game(stage_game=matrix_rps(),num_repetitions=1000,recall=1)"
    state = pyspiel.load_game(spec).new_initial_state()
    for move in OURS.tolist():
        state.apply_actions([move, bot.step(state)])
    assert played[1].tolist() == state.history()[1::2]


def test_a_seed_fixes_each_game_and_leaves_the_c_librarys_generator_alone():
    libc = ctypes.CDLL(None)
    libc.srandom(5)
    expected = [libc.random() for _ in range(2)]
    libc.srandom(5)
    first = libc.random()
    played = replies(started("roshambo:randbot", 4, throws=40))
    assert [first, libc.random()] == expected
    assert len(np.unique(played.reshape(12, 40), axis=0)) == 12
    assert (replies(started("roshambo:randbot", 2, throws=40)) == played[:2]).all()
    assert (replies(started("roshambo:randbot", 4, seed=1, throws=40)) != played).any(1).all()


def test_unseeded_processes_differ():
    code = (
        f"import gymnasium as gym, opponent_envs; env = gym.make({RPS!r}, "
        "opponent='roshambo:randbot'); env.reset(); print([env.step(0)[1] for _ in range(50)])"
    )
    assert len({subprocess.check_output([sys.executable, "-c", code]) for _ in range(2)}) == 2


def test_copies_play_on_alike():
    games = started("roshambo", 60, throws=100)
    replies(games, OURS[:30])
    twins = [copy.deepcopy(games), pickle.loads(pickle.dumps(games))]
    later = replies(games)
    assert all((replies(twin) == later).all() for twin in twins)


def test_the_population_is_all_43_and_its_members_can_switch():
    games = started("roshambo", 2000, throws=5)
    drawn = {games.opponent_types[kind] for kind in games.batch.records["type"][:, 1]}
    assert drawn == {f"roshambo:{name}" for name in pyspiel.roshambo_bot_names()}
    pair = {"roshambo:rockbot": 1, "roshambo:rotatebot": 1}
    games = started(pair, 8, switch_per_step=0.2, throws=50)
    for move in OURS:
        games.step(np.full(8, move))
        types, actions = games.opponent_labels()
        assert not actions[types == games.opponent_types.index("roshambo:rockbot")].any()


def test_a_bot_sits_on_either_side():
    score = agent_zoo.evaluate("roshambo:copybot", RPS, 4, opponent="roshambo:rockbot")
    assert score.mean_reward >= 998
    assert agent_zoo.evaluate("roshambo:rockbot", RPS, 4, opponent="roshambo:rockbot").tie_rate == 1


def test_refusals():
    with pytest.raises(ValueError, match=r"unknown bot 'roshambo:greenburg'.*greenberg"):
        gym.make(RPS, opponent="roshambo:greenburg")
    with pytest.raises(ValueError, match="at most 1,000 throws"):
        gym.make(RPS, opponent="roshambo", throws=1001)


@pytest.fixture
def without_openspiel(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    for cached in (roshambo._pyspiel, roshambo.bots):
        cached.cache_clear()


def test_without_openspiel(without_openspiel, monkeypatch, tmp_path):
    assert gym.make(RPS).reset()
    with pytest.raises(ValueError, match=r'pip install "opponent-envs\[openspiel\]"'):
        gym.make(RPS, opponent="roshambo:greenberg")
    some = {name: tasks._TASKS[name] for name in ("rps-roshambo-v0", "kuhn-pace-v0")}
    monkeypatch.setattr(tasks, "_TASKS", some)
    words = [
        "benchmark",
        "mappo",
        "predictor-bank",
        "--steps=40000",
        "--matches=4",
        "--seeds=1",
        "--jobs=1",
    ]
    result = CliRunner().invoke(app, [*words, f"--out={tmp_path}"], catch_exceptions=False)
    assert "left out the train set of rps-roshambo-v0" in result.stdout
    assert "predictor-bank does not play kuhn-pace-v0" in result.stdout
    assert list(find_entries(tmp_path)["kuhn-pace-v0"]) == ["mappo (40,000 steps, 4 matches)"]


def test_the_aggregate_is_the_return_less_the_exploitability(monkeypatch, tmp_path):
    monkeypatch.setattr(tasks, "_TASKS", dict(tasks._TASKS))
    monkeypatch.chdir(tmp_path)
    bots = {"biased(noise=0)": 5, "roshambo:rockbot": 1, "biased(noise=0,move=2)": 1}
    scale = {"train": {"floor": 0, "ceiling": 20}}
    options = {"game": "rps", "train": bots, "measure": "aggregate", "throws": 30, "matches": 6}
    with pytest.raises(ValueError, match="give references="):
        agent_zoo.register_task("three-v0", **options)
    agent_zoo.register_task("three-v0", references=scale, **options)
    (tmp_path / "paper.py").write_text(
        "class Paper:\n    def predict(self, rows):\n        return [1] * len(rows), None\n"
        "agent = Paper()\n"
    )
    words = ["benchmark", "paper.py:agent", "--tasks=three-v0", "--jobs=1", "--out=out"]
    printed = CliRunner().invoke(app, words, catch_exceptions=False).stdout
    assert "| agent (came trained) | 1 | -100 | -20.00 | 10.00 | 30.00 |" in printed
    (file,) = tmp_path.rglob("benchmark.json")
    assert sorted(json.loads(file.read_text())["by_opponent"]["train"].values()) == [-30, 30, 30]
    CliRunner().invoke(app, ["report", "out"], catch_exceptions=False)
    assert "train: exploitability" in (tmp_path / "out" / "report.html").read_text()
