"""Soccer's exact values, against published figures, hand-made cases and simulation."""

import json
import re

import gymnasium as gym
import numpy as np
import pytest
from pytest import approx

import agent_zoo
from agent_zoo.evaluation.scores import seated
from benchmarks.tasks.memoryless import best_memoryless
from opponent_envs.core.matrix_games import mixed_strategies
from opponent_envs.soccer.game import Soccer
from opponent_envs.soccer.solver import Solver

SOCCER = "opponent_envs/Soccer-v0"
SMALL = {"width": 9, "height": 6}
NORTH, SOUTH, WEST, EAST, STAND = range(5)


def value(opponent, **options):
    (response,) = Solver(Soccer(**SMALL | options), opponent).responses()
    return response.value


class Stands:
    def action_probabilities(self, observations, masks):
        return np.eye(5)[np.full(len(masks), STAND)]


@pytest.mark.parametrize(("script", "known"), [("offensive", 0.9883), ("defensive", 1.0)])
def test_the_papers_scripts(cli, script, known):
    found = json.loads(cli("solve", "soccer", "--opponent", script, "--json"))
    assert found["value"] == approx(known, abs=5e-5)


def test_a_mixture_has_an_upper_bound(cli):
    printed = cli(
        "solve", "soccer", "--opponent", "offensive=3,defensive=1", "--width=9", "--height=6"
    )
    assert printed.splitlines()[0] == f"upper_bound: {0.75 * 0.99383 + 0.25:.4f} a game"


def test_one_step_by_hand():
    # On 4 x 2 the players start in columns 1 and 2, and a goal is two steps away.
    assert value("random", width=4, height=2, max_steps=1) == 0
    # Against one who stands, the carrier scores in two steps unless they share a row.
    assert value(Stands(), width=4, height=2, max_steps=2, kick_off="left") == approx(0.5)
    assert value(Stands(), width=4, height=2, max_steps=3, kick_off="left") == approx(1)


def test_matrix_games():
    scissors, lopsided = [[0, -1, 1], [1, 0, -1], [-1, 1, 0]], [[3, -1, 9], [-1, 1, 9], [-5, -5, 0]]
    found = mixed_strategies(np.array([scissors, lopsided], float))
    assert found == approx(np.array([[1 / 3] * 3, [1 / 3, 2 / 3, 0]]))


@pytest.mark.parametrize("size", [SMALL, {"width": 6, "height": 3, "max_steps": 9}])
def test_minimax_cannot_be_exploited_from_either_seat(size):
    assert value("minimax", **size) == approx(0, abs=1e-6)
    assert value("biased(bias=0.1)", **size) > 0.01
    for script in ("offensive", "feinter", "random"):
        assert agent_zoo.evaluate("minimax", SOCCER, 500, opponent=script, **size).interval[1] > 0
    mirror = agent_zoo.evaluate("minimax", SOCCER, 4000, opponent="minimax", **size)
    assert mirror.mean_reward == approx(0, abs=0.03)


@pytest.mark.parametrize(
    "opponent", ["keeper(lean=0.7)", "feinter(guesses=1,cut=0.8,feint=1)", "biased(toward=4)"]
)
def test_a_scripts_stated_conduct_predicts_its_games(opponent):
    """Random play's mean reward, carried forward through the solver's tables, and simulated."""
    options = {"width": 6, "height": 4, "max_steps": 25}
    solver = Solver(Soccer(**options), opponent)
    board, (probs, next_phases) = solver.board, solver.conduct(solver.seat.members[0])
    values = np.tile(board.final_values(), (len(next_phases), 1))
    for step in reversed(range(board.steps)):
        later = values[next_phases[..., None, None], board.following]
        values[:, :-2] = np.einsum("psb,psab->ps", probs(step), later) / 5
    score = agent_zoo.evaluate("random", SOCCER, 40_000, opponent=opponent, **options)
    assert score.mean_reward == approx(board.starts @ values[0, :-2], abs=0.01)


@pytest.mark.parametrize(("lean", "row", "goals"), [(1, 2, 1), (1, 3, 0), (0.3, 3, 0.7)])
def test_a_keeper_guesses_once(lean, row, goals):
    def results(wait):
        batch = seated("random", SOCCER, 1000, opponent=f"keeper(lean={lean})", **SMALL)
        batch.reset(0)
        batch.records["x"], batch.records["y"], batch.records["carrier"] = (6, 7), (row, 2), 0
        batch.records["player"][:, 0] = -1
        for action in [STAND] * wait + [EAST, EAST]:
            batch.actions[0] = action
            batch.step_running()
        return batch.returns.mean()

    assert results(wait=0) == approx(goals, abs=0.05) and results(wait=1) == 0


def test_a_feinter_goes_one_way_and_then_the_other():
    env = gym.make(
        SOCCER, opponent="feinter(feint=1,cut=0)", kick_off="right", labels=True, **SMALL
    )
    env.reset(seed=0)
    g = env.unwrapped.batch.record(0)
    g["x"], g["y"] = (3, 6), (2, 2)
    assert [env.step(STAND)[4]["opponent_action"] for _ in range(3)] == [EAST, NORTH, SOUTH]


def test_without_a_memory_a_keepers_guess_is_a_coin_toss():
    solver = Solver(Soccer(**SMALL, max_steps=16, kick_off="left"), "keepers-v0/train")
    assert best_memoryless(solver, 8) == approx(0.5, abs=0.01)
    assert [each.value for each in solver.responses()] == approx([1, 1])


def test_a_network_is_solved_only_if_it_reads_the_present_alone(cli, tmp_path):
    options = ["--width=6", "--height=4", "--max-steps=12"]
    for agent in ("memoryless-ppo", "mappo", "recurrent-ppo"):
        cli(
            "train", "soccer", "--agent", agent, "--steps=9000", "--out", tmp_path / agent, *options
        )
    solve = ["solve", "soccer", *options, "--opponent"]
    found = json.loads(cli(*solve, tmp_path / "memoryless-ppo", "--json"))
    options = {"width": 6, "height": 4, "max_steps": 12, "opponent": tmp_path / "memoryless-ppo"}
    assert (
        1 >= found["exploitability"] > agent_zoo.evaluate("minimax", SOCCER, **options).interval[0]
    )
    assert "reads its history" in cli(*solve, tmp_path / "mappo", fails=True)
    assert "has a memory" in cli(*solve, tmp_path / "recurrent-ppo", fails=True)
    bound = cli(
        *solve, tmp_path / "mappo", "--train", tmp_path / "response", "--steps=9000", "--json"
    )
    assert {"lower_bound", "interval"} <= json.loads(bound).keys() - {"value"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["battle", "--opponent=kite"], "Battle cannot be solved.*--train"),
        (["partialsoccer", "--opponent=offensive"], "takes no sight"),
        (["soccer", "--opponent=offensive", "--width=300"], "at most 2,000,000"),
    ],
)
def test_what_cannot_be_solved(cli, words, message):
    assert re.search(message, cli("solve", *words, fails=True))


def test_the_exploiter_earns_what_the_solver_says_and_a_learner_has_no_exact_value():
    pitch = {"width": 6, "height": 4, "max_steps": 30}
    game = Soccer(**pitch)
    exploiter = game.exploiter()
    exploiter.follow("offensive")
    score = agent_zoo.evaluate(
        exploiter, "opponent_envs/Soccer-v0", 4000, opponent="offensive", **pitch
    )
    assert score.mean_reward == pytest.approx(game.best_responses("offensive")[0].value, abs=0.04)
    with pytest.raises(ValueError, match="learns from game to game"):
        game.best_responses("keeper(learns=0.5)")
