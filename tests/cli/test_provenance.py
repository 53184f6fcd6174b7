"""A run knows what made it: nothing unlike is pooled, and nothing stale is kept."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import opponent_envs
from agent_zoo.runs.config import plan
from agent_zoo.runs.folder import RunFolder
from agent_zoo.runs.grouping import group_runs
from agent_zoo.runs.sources import locate
from agent_zoo.runs.training import train
from agent_zoo.runs.user_code import code_of, digest

PLUGIN = """
import agent_zoo

class Mine(agent_zoo.OpponentDQN):
    def learn(self, *arguments, **more):
        from my_rates import SCALE
        return super().learn(*arguments, **more)

agent_zoo.register_agent("_mine", Mine, "PlainPolicy")
"""


@pytest.fixture
def project(cli, tiny, tmp_path, monkeypatch):
    """A directory to work in, with a strong agent `a`. The function trains a weak one there."""

    def trained(out, *words):
        return cli("train", "soccer", "--agent=dqn", "--out", out, *tiny, *words)

    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    shutil.copytree(locate("soccer/dqn"), "a")
    return trained


def labels(root):
    return {group.label: len(group.runs) for group in group_runs(Path(root))}


def score(cli, run, *words):
    return json.loads(cli("evaluate", run, "--games=50", "--json", *words))


def unfinish(run):
    Path(run, "result.json").unlink()


def as_format_1(run):
    Path(run, "provenance.json").unlink()
    shutil.rmtree(Path(run, "opponents"), ignore_errors=True)


def test_a_change_to_the_agents_own_argument_gets_its_own_row(cli, tiny, tmp_path):
    for seed, more in enumerate([[], [], ["--set=double_q=false"]]):
        words = ["--agent=decouple-moe", "--seed", seed, "--out", tmp_path / str(seed)]
        cli("train", "soccer", *words, *tiny, *more)
    assert labels(tmp_path) == {"decouple-moe": 2, "decouple-moe (double_q=false)": 1}
    assert labels(tmp_path / "2") == {"decouple-moe (double_q=false)": 1}


def test_a_digest_ignores_comments_and_layout_alone():
    texts = (b"x = f(1)", b"# Why.\r\nx = f(\r\n  1,\r\n)", b"x = f(2)")
    first, reworded, changed = (digest(*code_of({"mine.py": text})) for text in texts)
    assert first == reworded != changed


def test_each_release_that_trained_a_run_is_recorded_and_sets_it_apart(cli, project, monkeypatch):
    first = opponent_envs.__version__
    shutil.rmtree("a")
    for seed, name in enumerate(["a", "resumed", "old", "old-resumed"], 1):
        project(name, "--seed", seed)
    as_format_1("old"), as_format_1("old-resumed"), unfinish("resumed"), unfinish("old-resumed")
    monkeypatch.setattr(opponent_envs, "__version__", "99")
    for name in ("a", "resumed", "old", "old-resumed"):
        cli("train", "--out", name, "--resume")
    (recorded,) = json.loads(Path("a/provenance.json").read_text())["releases"]
    assert recorded["opponent-envs"] == first and {"torch", "numpy"} < recorded.keys()
    expected = [first, f"{first} then 99", "unrecorded", "unrecorded then 99"]
    assert labels(".") == {f"dqn (release={release})": 1 for release in expected}


def test_a_plugins_runs_go_stale_when_a_file_that_it_imports_changes(cli, tiny, tmp_path):
    def command(*words):
        start = [sys.executable, "-m", "agent_zoo", "--plugin", "mine.py", "sweep", "soccer"]
        words = [*start, "--agents=_mine", *tiny, *words]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "my_rates.py").write_text("SCALE = 1\n")
    done = command("--out=runs/s", "--seeds=1", "--jobs=2")
    assert done.returncode == 0, done.stdout + done.stderr
    (tmp_path / "my_rates.py").write_text("SCALE = 2\n")
    assert "source of the agent _mine has changed" in command("--out=runs/s").stderr
    command("--out=runs/t", "--seeds=1", "--first-seed=2", "--jobs=1")
    # The report is made without the plugin.
    rows = labels(tmp_path / "runs")
    assert list(rows.values()) == [1, 1] and all("_mine (agent source=" in row for row in rows)
    cli("report", tmp_path / "runs")


@pytest.mark.parametrize("opponent", ["zoo:a", "a", "zoo:a=3,random=1"])
def test_a_run_keeps_its_opponent_wherever_it_goes(cli, project, tmp_path, monkeypatch, opponent):
    project("b", "--opponent", opponent)
    expected = score(cli, "b", "--opponent", opponent)
    assert expected["mean_reward"] == RunFolder("b").result().mean_reward
    moved = shutil.move("b", tmp_path / "moved")
    shutil.rmtree("a")
    project("a", "--seed=5")
    assert score(cli, moved, "--opponent", opponent) != expected
    assert score(cli, moved) == expected
    words = ["train", "--out", moved, "--resume"]
    assert "other weights" in cli(*words, "--opponent", opponent, fails=True)
    unfinish(moved)
    cli(*words)
    assert RunFolder(moved).result().mean_reward == expected["mean_reward"]
    shutil.rmtree(moved / "opponents")
    assert "has lost" in cli("evaluate", moved, fails=True)
    score(cli, moved, "--opponent=random")


def test_runs_pool_by_their_opponents_weights(cli, project, tiny, tmp_path, monkeypatch):
    sweep = ["sweep", "soccer", "--agents=dqn", "--jobs=1", "--out=s", "--opponent=a", *tiny]
    cli(*sweep, "--seeds=1")
    monkeypatch.chdir(shutil.move(tmp_path / "project", tmp_path / "moved"))
    assert "1 runs to train, 1 already" in cli(*sweep, "--seeds=2")
    project("s/spelt", "--opponent=zoo:a", "--seed=2")
    assert labels("s") == {"dqn": 3}
    shutil.rmtree("a")
    project("a", "--seed=5")
    assert "holds another run" in cli(*sweep, fails=True)
    project("s/z", "--opponent=zoo:a", "--seed=3")
    assert list(labels("s").values()) == [3, 1]


def test_an_opponent_that_is_deleted_in_the_course_of_training(project):
    changes = {"opponent": "zoo:a", "steps": 2048, "epochs": 2, "test_games": 9, "final_games": 9}
    config = plan(
        "soccer", "dqn", None, {"width": 9, "height": 6}, changes | {"learning_starts": 9}
    )
    train(config, Path("b"), on_epoch=lambda epoch: shutil.rmtree("a", ignore_errors=True))
    assert RunFolder("b").finished and RunFolder("b").config().opponent == "zoo:a"


def test_a_format_1_run_never_plays_another_agent(cli, project, tmp_path, monkeypatch):
    project("runs/b", "--opponent=zoo:a")
    expected, here = score(cli, "runs/b"), Path.cwd()
    as_format_1("runs/b")
    monkeypatch.chdir(tmp_path)
    assert score(cli, here / "runs/b") == expected
    project("a", "--seed=5")
    assert "it could be" in cli("evaluate", here / "runs/b", fails=True)
    shutil.move(here / "runs/b", elsewhere := tmp_path / "elsewhere/b")
    os.utime("a/weights.safetensors", (2e9, 2e9))
    assert "was written after the run" in cli("evaluate", elsewhere, fails=True)
    unfinish(elsewhere)
    assert "opponents/a" in cli("train", "--out", elsewhere, "--resume", fails=True)
    shutil.copytree(here / "a", elsewhere / "opponents/a")
    cli("train", "--out", elsewhere, "--resume")
    assert score(cli, elsewhere) == expected
