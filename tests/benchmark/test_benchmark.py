"""The tasks, the scores, and `agent-zoo benchmark` with its report."""

import json
import re
import runpy
from html.parser import HTMLParser

import numpy as np
import pytest
from pytest import approx

import agent_zoo
from agent_zoo.benchmark.entries import find_entries
from agent_zoo.benchmark.scoring import Matches, around_a_switch, cross_play, play_matches
from agent_zoo.evaluation.scores import seated
from agent_zoo.registry import Reference, all_tasks, find_task
from benchmarks.quizbowl.references import threshold_player

SETS = ("train", "held-out")
# As released: the floor and the ceiling of each set, and the budget.
RELEASED = {
    "soccer-keepers-v1": (
        *(0.5031, 0.9184, 0.5031, 0.9135, 0.5031, 0.9245, 0.5031, 0.9056),
        1_500_000,
    ),
    "soccer-duel-v1": (
        *(0.5453, 0.8945, 0.5486, 0.8862, 0.5447, 0.8658, 0.4932, 0.8165),
        2_500_000,
    ),
    "quizbowl-buzzers-v1": (
        *(5.269, 6.4828, 3.5558, 4.9947, 2.5328, 3.6875, 4.6445, 5.6405),
        3_000_000,
    ),
    "battle-hunters-v1": (
        *(0.2844, 0.5972, 0.2778, 0.5994, 0.2826, 0.6024, 0.2018, 0.6012),
        1_500_000,
    ),
    "leduc-networks-v0": (
        *(1.5073, 2.0293, 1.8184, 2.1425, 1.7785, 2.1237, 2.1736, 2.6542),
        2_000_000,
    ),
    "rps-roshambo-v1": (
        *(0.0, 182.23, 0.0, 338.1467, 0.0, 424.53, 0.0, 627.3633),
        2_000_000,
    ),
    "kuhn-pace-v0": (-0.0112, 0.0804, -0.0256, 0.0475, 0.0214, 0.0769, 5_000_000),
    "leduc-archetypes-v0": (0.6643, 1.1455, 0.6225, 1.0513, 0.5594, 0.9564, 5_000_000),
    "rps-roshambo-v0": (0, 284.5, 5_000_000),
    "soccer-keepers-v0": (0.5031, 1.0, 0.5031, 0.8509, 1_000_000),
    "soccer-duel-v0": (0.5344, 0.9456, 0.6192, 0.8809, 3_000_000),
    "quizbowl-buzzers-v0": (4.2467, 5.5138, 4.0723, 5.359, 3_000_000),
    "quizbowl-switch-v0": (3.5575, 5.1535, 3.3885, 4.4272, 3_000_000),
    "battle-hunters-v0": (0.4072, 0.7706, 0.4074, 0.7218, 1_500_000),
}
KEEPERS = "soccer-keepers-v0"
USERS_FILE = '''
import numpy as np

class Low:
    """Walks to the lower goal row, and then east."""

    def predict(self, observation):
        row = np.round(observation[:, 1] * 5)
        return np.select([row < 2, row > 2], [0, 1], 3), None

low = Low()
number = 3

def method(task, seed):
    assert task.make_vec_env(2, seed).reset().shape[0] == 2
    return low

def broken(task, seed):
    raise RuntimeError("no luck")
'''


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(USERS_FILE)
    return tmp_path / "mine.py"


def members(task, which):
    seat = seated("random", task.game, 1, **task.options, opponent=task.opponent(which)).seats[1]
    return {seat.names[kind] for kind in seat.members}


@pytest.mark.parametrize("name", [name for name, task in all_tasks().items() if task.released])
def test_a_released_task_holds_out_other_opponents_and_never_changes(name):
    task = find_task(name)
    sets = [members(task, which) for which in task.opponents]
    assert len(set().union(*sets)) == sum(map(len, sets))
    marks = [mark for each in task.references.values() for mark in (each.floor, each.ceiling)]
    assert (*marks, task.steps) == RELEASED[name]


@pytest.mark.parametrize("which", SETS)
@pytest.mark.parametrize("name", [KEEPERS, "soccer-duel-v0"])
def test_soccers_ceilings_are_exact(cli, name, which):
    task = find_task(name)
    found = json.loads(cli("solve", name, "--opponent", task.opponent(which), "--json"))
    assert task.references[which].ceiling == approx(found["upper_bound"], abs=6e-4)
    assert (found["match_length"], found["reward_per_game"]) == (20, found["upper_bound"])


def test_the_keepers_floor_is_a_coin_toss():
    """Each set's keepers lean north as often as south, so a player who cannot tell scores half."""
    for marks in find_task(KEEPERS).references.values():
        assert marks.floor == approx(0.5, abs=0.005)


@pytest.mark.parametrize("name", ["quizbowl-buzzers-v0", "quizbowl-switch-v0"])
def test_quiz_bowls_references_agree_with_players_that_never_train(name):
    """One threshold for all opponents comes near the floor, and one for each type passes it."""
    task = find_task(name)
    for which, marks in task.references.items():
        players = (threshold_player(level, patient=True) for level in (0.2, 0.3, 0.6, 0.8, 0.97))
        played = [play_matches(p, task, 300, opponent=task.opponent(which)) for p in players]
        kinds = np.unique(played[0].types)
        table = np.array([[each.results[each.types == k].mean() for k in kinds] for each in played])
        assert marks.floor - 0.6 < table.mean(1).max() < marks.floor + 0.2
        assert marks.floor + 0.2 < table.max(0).mean() < marks.ceiling


def test_solve_gives_a_game_first_and_the_match_beside_it(cli):
    assert "upper_bound: 1.0000 a game, 20.0000 a match of 20 games" in cli("solve", KEEPERS)
    one_game = cli("solve", KEEPERS, "--opponent=keeper(lean=1)", "--match-length=1")
    assert one_game == "value: 1.0000 a game\n"
    assert "even mixture" in cli("solve", KEEPERS, "--opponent=keeper=1,random=3", fails=True)
    assert cli("solve", "soccer") == "equilibrium value: 0.0000 a game\n"
    assert "--opponent" in cli("solve", "soccer", "--kick-off=left", fails=True)


def test_a_score_is_not_clipped():
    marks = Reference(floor=2, ceiling=6)
    assert [marks.score(reward) for reward in (1, 2, 5, 8)] == [-0.25, 0, 0.75, 1.5]


def test_results_around_a_switch():
    types = np.array([[0, 0, 1, 1, 1, 0], [2, 2, 2, 2, 2, 2]])
    results = np.array([[1.0, 2, 3, 4, 5, 6], [9] * 6])
    found = around_a_switch(Matches(results, types, {}))
    assert found == [3, (1 + 4) / 2, (2 + 5) / 2, (3 + 6) / 2, 4, 5, None, None, None, None]


def test_games_are_counted_one_by_one():
    task = find_task("soccer-duel-v0")
    played = play_matches("offensive", task, 50, opponent="mixed", switch_per_game=1)
    assert set(played.results.flat) == {0, 1} and played.results.shape == (50, 20)
    assert (np.diff(played.types) != 0).all()


def test_cross_play_takes_both_seats():
    def stands(turn):
        return np.full(len(turn.masks), 4)

    # In this task the left seat has the ball, and one who stands never moves it.
    left, right = cross_play("feinter", stands, find_task(KEEPERS))
    assert left > 0.4 and right == 0


def test_agents_of_every_kind_and_their_page(cli, mine, tmp_path):
    out, agents = tmp_path / "<b>", ["dron-moe", "soccer/dqn", f"{mine}:low", f"{mine}:method"]
    command = ["benchmark", *agents, "--out", out, "--tasks", KEEPERS, "--steps=9000", "--jobs=1"]
    cli(*command, "--seeds=2")
    groups = find_entries(out)[KEEPERS]
    assert {label: len(entries) for label, entries in groups.items()} == {
        **{"dron-moe (9,000 steps)": 2, "method (9,000 steps)": 2},
        **{"low (came trained)": 1, "soccer-dqn (came trained)": 1},
    }
    (low,), moe = groups["low (came trained)"], groups["dron-moe (9,000 steps)"][0]
    task, agent = find_task(KEEPERS), runpy.run_path(str(mine))["low"]
    whole = agent_zoo.evaluate(
        agent, task.game, task.matches, opponent=task.opponent("train"), **task.options
    )
    assert low.reward("train") == approx(whole.mean_reward / 20, abs=1e-4)
    assert low.score("train") < 0  # It has no memory.
    assert set(low.cross_play) == {low.key, moe.key}
    assert moe.releases["opponent-envs"] and moe.releases["torch"] and moe.curve[-1][0] >= 9000
    assert {name: round(sum(row), 3) for name, row in moe.gates.items()} == {
        "keeper(lean=0)": 1,
        "keeper(lean=1)": 1,
    }
    assert "seed-" not in cli(*command, "--seeds=2")

    file = out / KEEPERS / "low" / "seed-0" / "benchmark.json"
    hostile = json.loads(file.read_text()) | {"agent": "<script>$x^$"}
    file.write_text(json.dumps(hostile, indent=1), encoding="utf-8-sig", newline="\r\n")
    cli("report", out)
    page, tags, parser = (out / "report.html").read_text(), set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.feed(page)
    assert {"svg", "table"} <= tags and tags.isdisjoint({"script", "img", "link"})
    assert not re.search(r'(src|href)="[^#]', page)
    assert all(text in page for text in ["&lt;script&gt;", "Cross-play", "The gate of dron-moe"])
    assert "training steps" in page

    file.write_text(json.dumps(hostile | {"format": 3}))
    assert "needs a newer" in cli("report", out, fails=True)
    file.write_text(json.dumps(hostile | {"by_game": {"train": [1]}}))
    assert "by_game needs 20" in cli("report", out, fails=True)


def test_a_failing_method_does_not_stop_the_rest(cli, mine, tmp_path):
    agents = [f"{mine}:broken", f"{mine}:low"]
    options = ["--out", tmp_path / "b", "--tasks", KEEPERS, "--seeds=1", "--jobs=1"]
    assert "1 of 2 runs failed" in cli("benchmark", *agents, *options, fails=True)
    assert list(find_entries(tmp_path / "b")[KEEPERS]) == ["low (came trained)"]
    assert not (tmp_path / "b" / KEEPERS / "broken").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nobody"], "no agent's name"),
        (["{}"], "mine.py:agent"),
        (["{}:high"], "has no high"),
        (["{}:number"], "object with predict"),
        (["{}:low"], "name its --tasks"),
        (["{}:method", "method=dqn"], "NAME=AGENT"),
        (["bayes", "--set=env_options.width=5"], "is the task's"),
        (["{}:method", "--set=rate=1"], "must take (task, seed, rate=)"),
        (["soccer/dqn", "--set=gamma=0.5"], "come trained"),
        (["no_such_module:agent"], "no module no_such_module"),
        (["bayes", "--tasks=chess"], "unknown task"),
        (["quizbowl/dqn", f"--tasks={KEEPERS}"], "no task suits"),
    ],
)
def test_mistakes(cli, mine, tmp_path, words, message):
    words = [word.format(mine) for word in words]
    assert message in cli("benchmark", *words, "--out", tmp_path / "b", fails=True)
    assert not (tmp_path / "b").exists()


def test_an_object_with_a_memory_of_its_own_is_always_shown_every_match():
    class Counts:
        def predict(self, observation):
            sizes.add(len(observation))
            return np.full(len(observation), 3), None

    sizes = set()
    play_matches(
        Counts(), find_task(KEEPERS).model_copy(update={"matches": 20}), 2, opponent="mixed"
    )
    assert sizes == {20}


@pytest.mark.parametrize(
    ("options", "responder"),
    [
        ([], "decouple-dual-moe"),
        (["--match-length=2"], "recurrent-ppo"),
        (["--sight=2"], "recurrent-ppo"),
        (["--sight=2", "--agent=ippo"], "ippo"),
    ],
)
def test_a_responder_has_a_memory_where_that_helps(cli, tmp_path, monkeypatch, options, responder):
    def refuse(config, *_, **__):
        raise ValueError(f"would train {config.agent}.")

    monkeypatch.setattr("agent_zoo.runs.training.train", refuse)
    words = ["solve", "soccer", "--opponent=mixed", "--train", tmp_path / "a", *options]
    assert f"would train {responder}." in cli(*words, fails=True)
