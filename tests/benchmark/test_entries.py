"""Nothing unlike is pooled, nothing stale is kept, and nothing is lost."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from pytest import approx

import agent_zoo
import opponent_envs
from agent_zoo.benchmark import entrants
from agent_zoo.benchmark.entries import Entry, find_entries
from agent_zoo.benchmark.figures import curves
from agent_zoo.benchmark.tables import result_cell, score_cell
from agent_zoo.benchmark.task_records import TaskRecord
from agent_zoo.registry import Reference
from agent_zoo.runs.sources import PRETRAINED

# Whoever walks to a goal row and then east beats a player who stands, unless that is in the way.
METHOD = """
import numpy as np

MOVE = {move}

class Walker:
    def __init__(self, move):
        self.move = move

    def predict(self, observation):
        row = np.round(observation[:, 1] * 5)
        return np.select([row < 2, row > 2], [0, 1], self.move), None

def train(task, seed, move=None):
    task.report(Walker(4), 10)
    task.report(Walker(3), 20)
    return Walker(move or MOVE)
"""
EAST, STAND = 3, 4


@pytest.fixture
def enter(cli, forget):
    """Run `benchmark` on a small task, and return the folder's rows by label."""
    pitch = {"width": 9, "height": 6, "max_steps": 16, "kick_off": "left", "match_length": 3}
    known = {"train": {"floor": 0, "ceiling": 1}}
    agent_zoo.register_task(
        "small", game="soccer", train="keepers-v0/train", matches=40, references=known, **pitch
    )

    def run(*words):
        run.printed = cli("benchmark", *words, "--tasks=small", "--jobs=1", "--out=out")
        return find_entries(Path("out"))["small"]

    return run


def write(name, move):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(METHOD.format(move=move))
    return f"{name}:train"


def scoring(groups):
    return {label: [entry.reward("train") > 0.1 for entry in groups[label]] for label in groups}


def test_two_files_with_one_function_name_are_two_rows(enter):
    enter(write("a.py", EAST), "--seeds=1")
    found = enter(write("b.py", STAND), "--seeds=1", "--first-seed=1")
    assert scoring(found) == {"train (a.py:train)": [True], "train (b.py:train)": [False]}


def test_an_edited_file_is_scored_again_and_its_old_score_is_kept_apart(enter):
    (first,) = enter(write("a.py", EAST), "--seeds=1")["train"]
    found = scoring(enter(write("a.py", STAND), "--seeds=2"))
    assert found.pop(f"train (version {first.version})") == [True]
    assert list(found.values()) == [[False, False]]

    # Back to the first code, as another editor would save it: its seed is still there.
    text = "# A comment.\n" + METHOD.format(move=EAST)
    Path("a.py").write_text(text, encoding="utf-8-sig", newline="\r\n")
    found = scoring(enter("./a.py:train", "--seeds=2"))
    assert found[f"train (version {first.version})"] == [True, True] and len(found) == 2
    assert "seed-0" not in enter.printed


def test_an_edit_to_a_file_that_it_imports_counts(enter):
    Path("a.py").write_text("from beside import train")
    for move in (EAST, STAND):
        write("beside.py", move)
        found = enter("a.py:train", "--seeds=1")
        for name in [name for name in sys.modules if name.startswith(("a_", "beside"))]:
            del sys.modules[name]
        entrants._imports.clear()
    assert sorted(scoring(found).values()) == [[False], [True]]


def test_settings_reach_a_method_and_make_another_row(enter):
    enter(write("a.py", EAST), "--seeds=1")
    found = enter("a.py:train", "--seeds=1", f"--set=move={STAND}")
    assert scoring(found) == {"train": [True], "train (move=4)": [False]}
    (before, standing), (after, walking) = found["train"][0].curve
    assert (before, after, standing <= 0, walking > 0.1) == (10, 20, True, True)


def test_another_release_makes_another_row(enter, monkeypatch):
    now = opponent_envs.__version__
    enter(write("a.py", EAST), "--seeds=1")
    monkeypatch.setattr(opponent_envs, "__version__", "99.0")
    found = enter("a.py:train", "--seeds=1", "--first-seed=1")
    assert set(found) == {f"train (release {now})", "train (release 99.0)"}


@pytest.mark.filterwarnings("ignore:this agent trained with")
def test_a_trained_agent_is_one_seed_until_its_weights_change(enter):
    shutil.copytree(PRETRAINED / "soccer/dqn", "runs/a")
    enter("runs/a")
    found = enter(Path("runs/a").resolve(), "--first-seed=3")
    assert {label: len(found[label]) for label in found} == {"runs-a (came trained)": 1}
    shutil.copytree(PRETRAINED / "soccer/dron-moe", "runs/a", dirs_exist_ok=True)
    assert sorted(bool(entry.gates) for (entry,) in enter("runs/a").values()) == [False, True]


def test_format_1_is_grouped_by_its_source(tmp_path):
    stored = Path(__file__).parents[1] / "stored/format1/benchmark"
    values = json.loads((stored / "soccer-keepers-v0/train/seed-0/benchmark.json").read_text())
    changes = [
        *({"source": source, "seed": seed} for seed, source in enumerate(["a:f", "a:f", "b:f"])),
        *({"agent": "done", "steps": None, "seed": seed} for seed in (0, 3)),
    ]
    for number, change in enumerate(changes):
        (tmp_path / str(number)).mkdir()
        (tmp_path / str(number) / "benchmark.json").write_text(json.dumps(values | change))
    groups = find_entries(tmp_path)["soccer-keepers-v0"]
    assert {label: len(entries) for label, entries in groups.items()} == {
        "train (50,000 steps, a:f)": 2,
        "train (50,000 steps, b:f)": 1,
        "done (came trained)": 1,
    }


REMEMBERS = """
import threading
import numpy as np

class Counts:
    '''Sizes its memory on its first call, and checks that nobody else has written to it.'''

    def __init__(self):
        self.last, self.lock = None, threading.Lock()

    def predict(self, observation, episode_start):
        if self.last is None:
            self.last = observation.copy()
        moved = np.abs(observation - self.last)[:, 0] > 1.5 / 8
        assert not (moved & (observation[:, 5] > self.last[:, 5])).any()
        self.last[:] = observation
        return np.full(len(observation), 2), None

def counts(task, seed):
    task.report(agent := Counts(), 1)
    return agent

class LeftOnly:
    def predict(self, observation):
        if not observation[:, 4].any():  # Only the right seat starts without the ball.
            raise KeyError("lr")
        return np.full(len(observation), 4), None

def left_only(task, seed):
    return LeftOnly()
"""


def test_a_method_that_sizes_its_memory_on_its_first_call_has_one_for_each_seat(enter):
    Path("a.py").write_text(REMEMBERS)
    (entry,) = enter("a.py:counts", "--seeds=1")["counts"]
    assert entry.cross_play == {entry.key: approx((0, 0))} and not entry.cross_play_failures


def test_a_failure_in_cross_play_loses_nothing_and_shows_its_traceback(enter):
    Path("a.py").write_text(REMEMBERS)
    (entry,) = enter("a.py:left_only", "--seeds=1")["left_only"]
    assert len(entry.by_game["train"]) == 3 and not entry.cross_play
    assert 'raise KeyError("lr")' in enter.printed


def seeds(*rewards, measure="wins", ceiling=0.8):
    marks = {"train": Reference(floor=0.4, ceiling=ceiling, margin=0.02)}
    record = TaskRecord(
        **{"name": "t", "version": "", "summary": "", "steps": 1, "match_length": 2},
        **{"measure": measure, "sets": ["train"], "references": marks},
    )
    common = {"task": "t", "agent": "a", "source": "a", "steps": 1, "gates": {}, "cross_play": {}}
    return [
        Entry(**common, seed=n, by_game={"train": [r, r]}, around_switch=[None] * 10).on(record)
        for n, r in enumerate(rewards)
    ]


def test_an_interval_that_says_nothing_gives_way_to_the_seeds():
    # Student's t for two degrees of freedom is 4.303, and 4.303 * 0.02 / sqrt(3) is 0.0497.
    assert result_cell(seeds(0.58, 0.6, 0.62), "train") == "0.60 ± 0.05"
    assert score_cell(seeds(0.58, 0.6, 0.62), "train") == "50 ± 12"
    assert result_cell(seeds(0.96, 0.98, 1), "train") == "0.98 (0.96, 0.98, 1.00)"
    assert result_cell(seeds(0.96, 0.98, 1, measure="reward"), "train") == "0.98 ± 0.05"
    assert score_cell(seeds(0.4, 0.6, 0.8, measure="reward"), "train") == "50 (0, 50, 100)"
    assert score_cell(seeds(0.5, ceiling=0.41), "train") == "no gap"


def test_a_legend_names_every_agent():
    (legend,) = curves({"_mine": seeds(0.5), "other": seeds(0.6)}).legends
    shown = [text.get_text().strip("\N{ZERO WIDTH SPACE}") for text in legend.get_texts()]
    assert shown == ["other", "_mine", "floor", "ceiling"]
