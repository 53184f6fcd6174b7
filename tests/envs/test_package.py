"""Imports, and the cache of compiled kernels."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import opponent_envs

LONGEST_GAME = """
import gymnasium as gym, opponent_envs
env = gym.make("opponent_envs/Soccer-v0", opponent=lambda turn: [4])
env.reset(seed=0)
steps = next(step for step in range(1, 999) if env.step(4)[2])
print(steps, sum(env.batch._kernels.step.func.stats.cache_hits.values()))
"""


def run(code, cwd, **env):
    env["NUMBA_BOUNDSCHECK"] = "0"  # As users have it.
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=cwd, env=os.environ | env, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


@pytest.fixture
def copy_of_package(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(opponent_envs.__file__).parent, tmp_path / "opponent_envs", ignore=ignored)
    return tmp_path / "opponent_envs"


@pytest.mark.slow
def test_the_cache_is_used_until_a_rule_changes(copy_of_package):
    assert run(LONGEST_GAME, copy_of_package.parent) == ["100", "0"]
    assert run(LONGEST_GAME, copy_of_package.parent) == ["100", "1"]
    rules = copy_of_package / "soccer" / "rules.py"
    rules.write_text(rules.read_text().replace('>= g["max_steps"]', ">= 17"))
    assert run(LONGEST_GAME, copy_of_package.parent) == ["17", "0"]


@pytest.mark.slow
def test_works_with_nowhere_to_write(copy_of_package):
    # Files where the cache folders would go stop even root, which ignores permissions.
    blocked = copy_of_package / "core" / "__pycache__"
    blocked.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert run(LONGEST_GAME, copy_of_package.parent, **homes) == ["100", "0"]
    assert not list(copy_of_package.parent.rglob("*.nbi"))


def test_games_need_no_torch_and_importing_compiles_nothing(tmp_path):
    loaded = "import sys; print(*sorted(HEAVY & sys.modules.keys()), '.')\n"
    code = (
        "HEAVY = {'numba', 'torch', 'stable_baselines3', 'agent_zoo', 'pygame'}\n"
        f"import opponent_envs; {loaded}opponent_envs.soccer_v0.env().reset(); {loaded}"
    )
    assert run(code, tmp_path) == [".", "numba", "."]
