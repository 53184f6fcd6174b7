"""Each example learns. One whose library is missing is skipped: `make integrations` runs all."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from agent_zoo.benchmark.entries import find_entries

FOLDER = Path(__file__).parents[1] / "examples"
EXAMPLES = sorted(set(FOLDER.glob("*.py")) - {FOLDER / "new_method.py"})
NEEDS = {
    "maskable_ppo": "sb3_contrib",
    "recurrent_ppo": "sb3_contrib",
    "supersuit_self_play": "supersuit",
    "with_benchmarl": "benchmarl",
    "with_cleanrl": "cleanrl",
    "with_rl_zoo3": "rl_zoo3",
    "with_rllib": "tree",
    "with_tianshou": "tianshou",
    "with_torchrl": "torchrl",
}
LEAST_GAIN = {"maskable_ppo": 3.0, "with_benchmarl": 3.0}  # A battle pays up to 20, and soccer 1.


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda e: e.stem)
@pytest.mark.slow
def test_learns(example, tmp_path):
    if (library := NEEDS.get(example.stem)) and not find_spec(library):
        pytest.skip(f"needs {library}")
    run = subprocess.run([sys.executable, example], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    rewards = dict(re.findall(r"^(before|after) (\S+)$", run.stdout, re.MULTILINE))
    print(example.name, rewards)
    assert float(rewards["after"]) > float(rewards["before"]) + LEAST_GAIN.get(example.stem, 0.4)


@pytest.mark.slow
def test_the_new_method_enters_the_benchmark(cli, tmp_path):
    options = ["--tasks=soccer-keepers-v0", "--steps=400000", "--seeds=1", "--jobs=1"]
    cli("benchmark", f"{FOLDER / 'new_method.py'}:averaging", *options, "--out", tmp_path)
    ((entry,),) = find_entries(tmp_path)["soccer-keepers-v0"].values()
    assert entry.reward("train") > 0.7  # Without a memory, no agent passes 0.51.
    assert [steps // 40_000 for steps, _ in entry.curve] == list(range(1, 11))
