"""Grids, tasks in place of games, and stopping a sweep."""

import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from agent_zoo.cli.parsing import grid_from
from agent_zoo.registry import find_task
from agent_zoo.runs.folder import RunFolder
from agent_zoo.runs.grid import folder_name
from agent_zoo.runs.grouping import group_runs


def test_a_grid_has_a_folder_and_a_row_for_each_point(cli, tiny, tmp_path):
    words = ["sweep", "soccer", "--agents=dqn", "--seeds=1", "--jobs=1", "--out", tmp_path, *tiny]
    cli(*words, "--grid=gamma=0.9", "--grid=batch-size=32,64")
    assert "2 runs to train, 2 already" in cli(
        *words, "--grid=batch_size=32,64", "--grid=gamma=0.90,0.5"
    )
    points = [(size, gamma) for size in (32, 64) for gamma in (0.5, 0.9)]
    for (size, gamma), group in zip(points, group_runs(tmp_path), strict=True):
        assert group.runs[0].path == tmp_path / f"dqn/batch_size={size},gamma={gamma}/seed-0"
        assert set(re.findall(r"\w+=[\d.]+", group.label)) == {
            f"batch_size={size}",
            f"gamma={gamma}",
        }
        model = group.runs[0].checkpoint().description["arguments"]
        assert (model["batch_size"], model["gamma"]) == (size, gamma)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--grid=gamma"], "looks like"),
        (["--grid=gamma=0.9,0.90"], "the same run"),
        (["--grid=gamma=0.9", "--grid=gamma=0.5"], "twice"),
        (["--grid=gamma=0.9,0.5", "--set=gamma=0.3"], "both in the grid"),
        (["--grid=env_options.width=9,12", "--width=9"], "both in the grid"),
        (["--grid=seed=1,2"], "--seeds"),
        ([f"--grid=x{n}=1,2,3,4" for n in range(20)], "at most 100,000 runs"),
    ],
)
def test_a_bad_grid_is_refused(cli, tmp_path, words, message):
    assert message in cli("sweep", "soccer", "--out", tmp_path, *words, fails=True)


def test_a_grids_values_may_hold_commas_and_stay_inside_their_folder():
    grid = grid_from(['arch=[8,8],{"a":1,"b":2},"x,y"', "opponent=keeper(lean=1,depth=2),random"])
    assert grid["arch"] == [[8, 8], {"a": 1, "b": 2}, "x,y"]
    assert grid["opponent"] == ["keeper(lean=1,depth=2)", "random"]
    names = {folder_name({"data": text}) for text in ("../../x", "a" * 999, "a" * 998, "a:b")}
    assert len(names) == 4 and all(re.fullmatch(r"data=[\w%.-]{1,200}", name) for name in names)


def test_a_task_goes_where_a_game_does_and_every_line_names_its_units(cli, tmp_path):
    task = find_task("soccer-keepers-v0")
    small = ["epochs=1", "test_games=4", "final_games=6", "learning_starts=9", "n_envs=8"]
    words = ["--agents=dqn", "--seeds=1", "--jobs=1", "--steps=2048", "--out", tmp_path]
    printed = cli("sweep", task.name, *words, *(f"--set={each}" for each in small))
    assert f"a match of {task.match_length} games" in printed and "6 unseen matches" in printed
    assert RunFolder(tmp_path / "dqn/seed-0").config().opponent == task.opponent("train")

    on_the_task = ["evaluate", "soccer/dqn", "--game", task.name, "--games=20"]
    score = json.loads(cli(*on_the_task, "--json"))
    assert score["opponent"] == task.opponent("train") and score["match_length"] == 20
    assert score["mean_reward"] == pytest.approx(20 * score["reward_per_game"]) != 0
    assert f"mean reward {score['mean_reward'] / 20:.3f} a game" in cli(*on_the_task)

    file = tmp_path / "dqn/seed-0/result.json"
    stored = json.loads(file.read_text())
    assert stored.pop("match_length") == 20  # Format 1 leaves it to the config.
    file.write_text(json.dumps(stored | {"mean_reward": 3.2}))
    report = cli("report", tmp_path)
    assert "| 0.160 | 20 | 3.200 |" in report and "Win rate, matches" in report


def test_a_task_is_played_as_it_stands_whatever_the_agent_trained_on(cli, tiny, tmp_path):
    cli("train", "soccer", "--agent=dqn", "--max-cycles=5", "--out", tmp_path, *tiny)
    words = ["evaluate", tmp_path, "--games=4", "--json"]
    assert json.loads(cli(*words))["mean_steps"] <= 5
    assert json.loads(cli(*words, "--game=soccer-keepers-v0"))["mean_steps"] > 200


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] != "Z"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_a_stopped_sweep_leaves_no_worker(tiny, tmp_path, number):
    words = ["sweep", "soccer", "--agents=dqn", "--seeds=1", "--jobs=2", "--out", tmp_path, *tiny]
    words += ["--steps=100000000", "--set=epochs=50000"]
    run = RunFolder(tmp_path / "dqn/seed-0")
    with subprocess.Popen([sys.executable, "-m", "agent_zoo", *words]) as sweep:
        while not run.weights_file.exists():
            assert sweep.poll() is None
            time.sleep(0.05)
        lists = Path(f"/proc/{sweep.pid}/task").glob("*/children")
        workers = [pid for file in lists for pid in file.read_text().split()]
        sweep.send_signal(number)
    deadline = time.monotonic() + 30
    while any(map(is_running, workers)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(workers) >= 2 and not any(map(is_running, workers))
    with run.locked():
        assert not run.finished
