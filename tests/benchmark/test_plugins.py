"""A user's agents, presets and tasks, registered from a file."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx
from stable_baselines3 import PPO

import agent_zoo
import opponent_envs
from agent_zoo.benchmark.entries import find_entries
from agent_zoo.cli.main import main
from agent_zoo.registry import PluginError, find_agent, load_plugins, plugin_sources
from agent_zoo.runs.config import game_and_options, game_id, plan
from agent_zoo.runs.fingerprints import fingerprint
from agent_zoo.runs.sources import PRETRAINED
from opponent_envs.soccer.game import Soccer

PLUGIN = """
import numpy as np
from pathlib import Path

import agent_zoo

def stands(turn):
    return np.full(len(turn.masks), {move})

agent_zoo.register_agent("mine", agent_zoo.MAPPO, summary="a narrow one", width={width})
agent_zoo.register_task(
    "duel-v0", game="soccer", train=[stands, "offensive"], held_out={held_out}, summary="my duel",
    steps=600, match_length=2, matches=8, width=9, height=6, max_steps=10,
    settings={{"PPO": {{"n_envs": 8, "n_minibatches": 1, "n_epochs": 1, "epochs": 2}}}},
    references={references},
)
"""
KNOWN = {which: {"floor": 0, "ceiling": 1} for which in ("train", "held_out")}


@pytest.fixture
def run(cli, forget):
    """Run a command as a new process would, with the plugin written to these values."""

    def with_plugin(*words, fails=False, **changes):
        forget()
        values = {"move": 4, "width": 8, "held_out": "'defensive'", "references": KNOWN} | changes
        Path("mine.py").write_text(PLUGIN.format(**values))
        return cli("--plugin", "mine.py", *words, fails=fails)

    return with_plugin


def test_a_plugin_is_listed_and_loaded_once(run):
    assert re.search("mine +a narrow one.*duel-v0 +my duel", run("list"), re.DOTALL)
    row = find_agent("mine")
    load_plugins([Path("mine.py").resolve(), "mine"])
    assert find_agent("mine") is row and plugin_sources()[0] == str(Path("mine.py").resolve())


def test_a_run_on_a_task_meets_the_same_opponents_or_fails(run, cli, forget):
    run("train", "duel-v0", "--agent=mine", "--out=a")
    assert json.loads(Path("a/config.json").read_text())["opponent"] == "task:duel-v0/train"
    assert "mean reward" in run("evaluate", "a", "--games=4")
    assert "not those that this run met" in run("evaluate", "a", move=3, fails=True)
    assert "mean reward" in run("evaluate", "a", "--games=4", "--opponent=random", move=3)
    assert "opponent_version" in run("train", "--out=a", "--resume", move=3, fails=True)
    forget()
    for words in (["evaluate", "a"], ["train", "--out=a", "--resume"]):
        assert "--plugin" in cli(*words, fails=True)
    assert "mine" not in sys.modules


def test_missing_references_are_measured_once_and_again_when_the_task_changes(run, cli, forget):
    command = ["benchmark", "mine", "--tasks=duel-v0", "--seeds=1", "--jobs=1", "--out=out"]
    only = {"references": {"held_out": KNOWN["held_out"]}}
    assert run(*command, **only).count("measured") == 4
    for kind, told in (("floor", False), ("ceiling", True)):
        folders = list(Path("out").glob(f"duel-v0/@references/train-{kind}-*/seed-*"))
        config = json.loads((folders[0] / "config.json").read_text())
        assert (config["steps"], config["env_options"]["reveal_opponent"]) == (1200, told)
        assert config["arguments"].get("history", True) == told and config["seed"] > 10**6
        for folder, choosing, value in zip(folders, (0.1, 0.2), (9, 5 if told else -3)):
            found = {"format": 1, "for_choosing": choosing, "results": [value] * 2}
            (folder / "reference.json").write_text(json.dumps(found))

    # Another model in the same file is a new row on the same task.
    assert "measured" not in run(*command, **only, width=9)
    groups = find_entries(Path("out"))["duel-v0"]
    assert len(groups) == 2
    for (entry,) in groups.values():
        assert entry.score("train") == approx((entry.reward("train") + 3) / 8)

    assert run(*command, **only, move=3).count("measured") == 4
    forget()
    cli("report", "out")
    assert Path("out/report.html").read_text().count("<h2>duel-v0 (version ") == 2


@pytest.mark.filterwarnings("ignore:this agent trained with")
def test_a_retrained_opponent_makes_another_task(run):
    command = ["benchmark", "soccer/dqn", "--tasks=duel-v0", "--jobs=1", "--out=out"]
    for agent in ("dqn", "dqn", "dron-moe"):
        shutil.copytree(PRETRAINED / "soccer" / agent, "rival", dirs_exist_ok=True)
        run(*command, held_out="Path('rival')")
    assert len(find_entries(Path("out"))) == len(list(Path("out").rglob("benchmark.json"))) == 2


def test_a_bad_set_is_refused_before_any_training(run):
    error = run("benchmark", "mine", "--tasks=duel-v0", held_out="'nobody'", fails=True)
    assert "held-out set of duel-v0" in error and not Path("runs").exists()


def test_a_broken_plugin_shows_its_traceback(cli, forget):
    Path("broken.py").write_text("int('x')")
    with pytest.raises(PluginError) as raised:
        main(["--plugin", "broken.py", "list"])
    assert raised.value.__cause__.__traceback__.tb_next.tb_next.tb_lineno == 1
    assert "broken" not in sys.modules and not plugin_sources()
    assert "no plugin" in cli("--plugin", "missing.py", "list", fails=True)
    Path("json.py").touch()
    assert "rename" in cli("--plugin", "json.py", "list", fails=True)


def test_planning_needs_no_torch():
    code = "import sys; from agent_zoo.runs.config import plan; plan('soccer-duel-v0', 'scout'); "
    assert (
        subprocess.run([sys.executable, "-c", f"{code}exit('torch' in sys.modules)"]).returncode
        == 0
    )


@pytest.mark.parametrize(
    ("register", "message"),
    [
        (lambda: agent_zoo.register_agent("ppo", PPO), "FILE.py:FUNCTION"),
        (lambda: agent_zoo.register_agent("scout", "MAPPO"), "taken"),
        (lambda: agent_zoo.register_agent("../a", "MAPPO"), "letters"),
        (lambda: agent_zoo.register_task("soccer-duel-v0", game="soccer", train="mixed"), "taken"),
        (lambda: agent_zoo.register_task("soccer", game="soccer", train="mixed"), "taken"),
        (lambda: agent_zoo.register_task("t", game="chess", train="random"), "unknown game"),
        (lambda: agent_zoo.register_task("t", game="soccer", train="mixed", steps=0), "steps=0"),
        (lambda: agent_zoo.register_preset("soccer", "PPO", "a", base="b"), "no preset 'b'"),
    ],
)
def test_mistakes(forget, register, message):
    with pytest.raises(ValueError, match=message):
        register()


def test_presets_build_on_one_another_and_pass_to_a_subclass_alone(forget):
    class Wide(Soccer):
        pass

    opponent_envs.register("mine/Wide-v0", Wide)
    opponent_envs.register("mine/Soccer-v0", Soccer, width=9)
    usual = plan("soccer", "dqn")
    assert plan("wide", "dqn").arguments == usual.arguments and game_id("soccer") == usual.game

    agent_zoo.register_preset("mine/Soccer-v0", "OpponentDQN", steps=7, policy_kwargs={"width": 5})
    agent_zoo.register_preset("mine/Soccer-v0", agent_zoo.OpponentDQN, "slow", gamma=0.25)
    slow = plan("mine/Soccer-v0", "dqn", "slow")
    widths = usual.arguments["policy_kwargs"] | {"width": 5}
    assert slow.steps == 7
    assert slow.arguments == usual.arguments | {"gamma": 0.25, "policy_kwargs": widths}
    assert plan("soccer", "dqn") == usual


def test_every_agent_gets_a_tasks_game_and_no_aid_reaches_a_test(forget):
    aids = {"max_steps": 5, "close_starts": 0.1}
    task = agent_zoo.register_task("t", game="soccer", train="mixed", training_aids=aids, width=9)
    for agent in ("dqn", "scout", "qmix"):
        config = plan("t", agent)
        trained, tested = config.env_options, config.test_options
        assert [trained[name] for name in (*aids, "possession_reward")] == [5, 0.1, 0]
        assert [tested[name] for name in (*aids, "width")] == [100, 0, 9]
    options = {"width": 9, "match_length": 1, "opponent": "mixed"}
    assert game_and_options("t") == (task.game, options)


BASE = """
import functools, numpy as np, torch
RATE, TABLE = 1, np.zeros(3)
torch.manual_seed(0)
net = torch.nn.Linear(2, 2)
def helper(x, scale=2): return x * RATE * scale
class Player:
    kinds: set[str] = {"a", "b"}
    def __init__(self, bias): self.bias = bias
    @property
    def size(self): return 5
    def predict(self, x): return [helper(each) + TABLE + net(each) + 7 for each in x]
def unrelated(): return 11
value = {functools.partial(Player(3).predict, x=13): 0.5}
"""


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        *[("= 1,", "= 9,", True), ("zeros", "ones", True), ("seed(0)", "seed(1)", True)],
        *[("scale=2", "scale=9", True), ('"b"', '"c"', True), ("(3).", "(9).", True)],
        *[("n 5", "n 9", True), ("+ 7", "- 7", True), ("13", "9", True), ("0.5", "0.9", True)],
        *[("11", "9", False), ("class", "\n# A comment.\nclass", False)],
    ],
)
def test_a_fingerprint_changes_with_what_an_object_uses_alone(old, new, counts):
    digests = []
    for text in (BASE, BASE.replace(old, new)):
        exec(text, names := {"__name__": "theirs"})
        digests.append(fingerprint(names["value"]).digest())
    assert old in BASE and (digests[0] != digests[1]) == counts
