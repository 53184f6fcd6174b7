"""`agent-zoo tune`, and the benchmark's use of what it finds."""

import json
from pathlib import Path

import numpy as np
import pytest

import agent_zoo
from agent_zoo.benchmark import tuning
from agent_zoo.benchmark.exploiting import result_against_a_response
from agent_zoo.registry import find_task
from agent_zoo.runs import task_sets
from agent_zoo.runs.config import plan

RPS = "opponent_envs/RockPaperScissors-v0"
WORDS = ["--tasks=toy-v0", "--jobs=1"]


@pytest.fixture
def toy(forget):
    """Paper beats its train and held-out sets, and loses to its validation set."""
    rock, scissors = (f"biased(move={move},noise=0)" for move in (0, 2))
    sets = {"train": rock, "validation": scissors, "held_out": rock}
    agent_zoo.register_task(
        "toy-v0",
        game=RPS,
        **sets,
        **{"throws": 8, "history": False, "steps": 4096, "matches": 20},
        settings={"PPO": {"n_envs": 32, "n_steps": 8, "n_minibatches": 1, "width": 8, "gamma": 0}},
        references={which: {"floor": 0, "ceiling": 8} for which in sets},
    )


def trials(out, agent="mappo"):
    return json.loads(Path(out, "toy-v0", agent, "tuning.json").read_text())["trials"]


def test_a_search_scores_on_validation_and_resumes_as_if_never_stopped(toy, cli):
    for count in (1, 3, 5):
        cli("tune", "mappo", *WORDS, f"--trials={count}", "--out=parts")
    cli("tune", "mappo", *WORDS, "--trials=5", "--out=whole")
    assert trials("parts") == trials("whole") and len(trials("whole")) == 5
    first, *rest = trials("whole")
    assert first["values"] == {} and first["result"] < -1
    assert len({trial["values"]["learning_rate"] for trial in rest}) == 4
    assert "other code, settings or ranges" in cli(
        "tune", "mappo", *WORDS, "--out=whole", "--set=width=4", fails=True
    )
    assert "looks like" in cli("tune", "mappo", *WORDS, "--search=gamma=1:0", fails=True)
    assert "gamma=2" in cli("tune", "mappo", *WORDS, "--search=gamma=0.5:2", fails=True)
    assert "no set 'validation'" in cli("tune", "mappo", "--tasks=soccer-duel-v0", fails=True)


def test_the_sampler_closes_in_on_a_known_best(toy, cli, monkeypatch):
    monkeypatch.setattr(tuning, "_result", lambda _, run: -abs(run.arguments["gamma"] - 0.7))
    cli("tune", "mappo", *WORDS, "--trials=30", "--search=gamma=0:0.99")
    late = sorted(-trial["result"] for trial in trials("runs/tuning")[20:])
    assert late[0] < 0.02 and late[5] < 0.2  # Uniform draws have a median of 0.25.


def test_a_response_beats_a_player_of_rock_every_throw(toy):
    class Rock:
        def predict(self, observations):
            return np.zeros(len(observations), int), None

    assert result_against_a_response(Rock(), find_task("toy-v0"), 4096) == -8


def test_agents_are_scored_after_equally_many_trials_and_then_exploited(toy, cli, monkeypatch):
    with monkeypatch.context() as patch:
        order = iter(range(100))  # Each trial beats all before it.
        patch.setattr(tuning, "_result", lambda *_: next(order))
        cli("tune", "mappo", *WORDS, "--trials=4")
        cli("tune", "liam", *WORDS, "--trials=2")
    words = ["benchmark", "mappo", "liam", *WORDS, "--seeds=1", "--tuned=runs/tuning"]
    cli(*words)
    run = Path("runs/benchmark/toy-v0/mappo/seed-0")
    rate = json.loads((run / "config.json").read_text())["arguments"]["learning_rate"]
    assert rate == {"$schedule": [trials("runs/tuning")[1]["values"]["learning_rate"], 0]}
    assert agent_zoo.load_results("runs/benchmark").against_response.isna().all()

    cli(*words, "--exploit")
    frame = agent_zoo.load_results("runs/benchmark").set_index(["agent", "set"])
    assert (frame.trials == 2).all() and (frame.against_response < 0).all()
    assert frame.told["liam (tuned)", "train"] == "actions, observations"
    assert frame.action_accuracy["liam (tuned)"].tolist() == [1, 0, 1]
    assert frame.action_accuracy["mappo (tuned)"].isna().all()
    assert "no trials of scout" in cli(*words, "scout", fails=True)


def test_trials_of_other_code_or_of_unequal_budgets_are_not_used(toy, cli, monkeypatch):
    monkeypatch.setattr(tuning, "_result", lambda *_: 0)
    cli("tune", "mappo", *WORDS, "--trials=1")
    cli("tune", "ippo", *WORDS, "--trials=1", "--steps=9999")
    words = ["benchmark", "mappo", *WORDS, "--seeds=1", "--tuned=runs/tuning"]
    assert "different budgets" in cli(*words, "ippo", fails=True)
    monkeypatch.setattr(tuning, "agent_digest", lambda name: "edited")
    assert "of other code" in cli(*words, fails=True)


def test_trained_opponents_have_one_version_under_any_python(monkeypatch):
    here = plan("leduc-networks-v0", "scout")
    monkeypatch.setattr(task_sets, "_PYTHON", "py3.99")
    assert plan("leduc-networks-v0", "scout") == here
    assert here.opponent_with({}) == "zoo:leduc-networks-v0/train"
    with pytest.raises(ValueError, match="not those that this run met"):
        len(here.model_copy(update={"opponent_version": "0" * 16}).opponent_with({}))
