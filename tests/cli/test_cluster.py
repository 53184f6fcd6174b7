"""`sweep --ray` on a cluster of two nodes, on loopback."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from ray.cluster_utils import Cluster

from agent_zoo.leagues.folder import League
from agent_zoo.runs.cluster import _write
from agent_zoo.runs.folder import RunFolder

PLUGIN = """
import os, opponent_envs, my_name
from opponent_envs.soccer.game import Soccer

class Pitch(Soccer):
    def template(self):  # The driver plays no game, and a worker must not see its directory.
        assert "scratch" in __file__ and "scratch" in my_name.__file__ and not os.path.exists("a")
        return super().template()

opponent_envs.register(my_name.NAME, Pitch)
"""


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """The head has no cores, and only the other node's workers write under "scratch"."""
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Ray then binds to loopback.
    local = {"node_ip_address": "127.0.0.1", "object_store_memory": 2**27}
    nodes = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False, **local})
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    nodes.add_node(num_cpus=1, **local)
    monkeypatch.delenv("TMPDIR")
    yield nodes.address
    nodes.shutdown()


def worker_in(scratch):
    """Return the process that holds a run's lock there, once it has made a checkpoint."""
    for weights in scratch.glob("*/weights.safetensors"):
        inode = weights.with_name(".lock").stat().st_ino
        if holder := re.search(rf"(\d+) \w+:\w+:{inode} ", Path("/proc/locks").read_text()):
            return int(holder[1])


@pytest.mark.slow
def test_a_killed_worker_and_a_failed_run_do_not_stop_the_sweep(cluster, cli, tiny, tmp_path):
    words = ["sweep", "soccer", *tiny, "--set=epochs=40", "--steps=40960", "--seeds=1"]
    words.append("--update-interval=256")  # qmix has none, so its run fails.
    remote = [*words, "--agents=dqn,qmix,dron-moe", "--ray", cluster]
    command = [sys.executable, "-m", "agent_zoo", *remote, "--out", tmp_path / "remote"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as sweep:
        while not (worker := worker_in(tmp_path / "scratch")):
            assert sweep.poll() is None, sweep.communicate()
            time.sleep(0.01)
        os.kill(worker, signal.SIGKILL)
        printed, errors = sweep.communicate(timeout=300)
    assert "qmix/seed-0: failed: ValueError: QMIX has no update_interval" in printed
    assert "1 of 3 runs failed" in errors and sweep.returncode == 1

    cli(*words, "--agents=dqn,dron-moe", "--jobs=1", "--out", tmp_path / "local")
    for agent in ("dqn", "dron-moe"):
        there, here = (RunFolder(tmp_path / at / agent / "seed-0") for at in ("remote", "local"))
        assert there.result() == here.result()
        assert there.weights_file.read_bytes() == here.weights_file.read_bytes()


def test_a_plugin_and_a_trained_opponent_travel_with_the_run(cluster, cli, tiny, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "my_name.py").write_text("NAME = 'mine/Pitch-v0'")
    cli("train", "soccer", "--out", tmp_path / "a", *tiny)
    words = ["sweep", "pitch", "--agents=dqn", "--seeds=1", "--opponent=zoo:a", "--out=s", *tiny]
    command = [sys.executable, "-m", "agent_zoo", "--plugin=mine.py", *words, "--ray", cluster]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    run = RunFolder(tmp_path / "s/dqn/seed-0")
    (copy,) = run.kept_opponents.glob("*/weights.safetensors")
    assert copy.read_bytes() == (tmp_path / "a/weights.safetensors").read_bytes()
    assert run.finished and run.provenance().sources.keys() == {"game"}


@pytest.mark.slow
def test_a_league_on_the_cluster_is_the_one_grown_here(cluster, cli, tmp_path):
    words = ["league", "kuhn", "--rounds=1", "--steps=2048", "--games=50", "--set=n_envs=64"]
    command = [sys.executable, "-m", "agent_zoo", *words, "--ray", cluster, "--out=there"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=300)
    cli(*words, "--jobs=1", "--out", tmp_path / "here")
    there, here = (League.read(tmp_path / at / "league.json") for at in ("there", "here"))
    assert there.payoffs == here.payoffs and there.payoffs[0][1] != 0
    assert there.rounds[0].exploitability == here.rounds[0].exploitability


def test_a_worker_cannot_write_outside_the_run(tmp_path):
    with pytest.raises(ValueError, match="outside"):
        _write(tmp_path / "run", {"../other": b""})
