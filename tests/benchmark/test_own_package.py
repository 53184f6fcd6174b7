"""The tutorial and the example plugin, used as a researcher would: from outside the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

from agent_zoo.benchmark.entries import find_entries

ROOT = Path(__file__).parents[2]
# Stops after the first epoch, as Ctrl-C would. The plugin is found through its entry point alone.
INTERRUPTED = """
from pathlib import Path
from agent_zoo.runs.config import plan
from agent_zoo.runs.training import train
changes = {"steps": 24_000, "epochs": 2, "test_games": 10, "final_games": 40}
config = plan("penalties-habits-v0", "forecaster", changes=changes)
train(config, Path("a"), on_epoch=lambda _: exit())
"""


@pytest.mark.slow
def test_the_plugin_installs_trains_resumes_and_enters_the_benchmark(tmp_path):
    def python(*words, path=(ROOT, tmp_path / "site")):
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path))}
        command = [sys.executable, *words]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    source = shutil.copytree(ROOT / "examples/plugin", tmp_path / "source")
    # A smaller budget, and the one set, so that measuring the task is quick.
    text = (file := source / "penalties/__init__.py").read_text()
    text = re.sub(r" +held_out=.*\n", "", text.replace("100_000", "6_000"))
    file.write_text(text.replace("matches=500", "matches=60"))
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check"]
    python("-m", "pip", "install", *offline, "--target", "site", "./source")
    shutil.rmtree(source)

    python("-c", INTERRUPTED)
    assert len((tmp_path / "a/metrics.csv").read_text().splitlines()) == 2
    assert not (tmp_path / "a/result.json").exists()
    python("-m", "agent_zoo", "train", "--out=a", "--resume")
    # A keeper who cannot tell the kickers apart saves a third.
    assert json.loads((tmp_path / "a/result.json").read_text())["mean_reward"] / 6 > 0.6

    options = ["--tasks=penalties-habits-v0", "--seeds=1", "--jobs=2", "--out=out"]
    python("-m", "agent_zoo", "benchmark", "forecaster", "a", *options)
    groups = find_entries(tmp_path / "out")["penalties-habits-v0"]
    assert set(groups) == {"forecaster", "a (came trained)"}
    (entry,) = groups["a (came trained)"]
    assert entry.record.references["train"].floor == approx(1 / 3, abs=0.1)
    assert entry.record.references["train"].ceiling == approx(0.8 + 0.2 / 3, abs=0.05)
    assert entry.score("train") > 0.5


def test_the_tutorial_runs(cli, forget):
    page = (ROOT / "docs/tutorial.md").read_text()
    shorter = {"train": ["--steps=9000", "--set=epochs=1", "--set=final_games=10"]}
    shorter["benchmark"] = ["--steps=9000", "--set=epochs=1", "--seeds=1", "--jobs=1"]
    for language, block in re.findall(r"```(python|sh)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            with Path("mine.py").open("a") as file:
                file.write(block.replace("steps=600_000", "steps=4500, matches=10"))
        for line in block.splitlines() if language == "sh" else ():
            forget()
            words = shlex.split(line)[1:]
            cli(*words, *shorter.get(words[2] if len(words) > 2 else "", ()))
    found = find_entries(Path("runs/benchmark"))
    assert {name: len(groups) for name, groups in found.items()} == {
        "soccer-keepers-v0": 3,
        "short-v0": 2,
    }
    assert all(Path(name).exists() for name in ("match.gif", "runs/benchmark/report.html"))

    # The model is all that sets it apart from scout.
    folder = Path("runs/benchmark/soccer-keepers-v0")
    mine, scout = (
        json.loads((folder / name / "seed-0/config.json").read_text())
        for name in ("tally", "scout")
    )
    assert mine["arguments"].pop("encoder") != scout["arguments"].pop("encoder")
    assert mine | {"agent": "scout"} == scout
