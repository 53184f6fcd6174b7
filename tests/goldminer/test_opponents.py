import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

from opponent_envs.core.batch import Batch
from opponent_envs.goldminer.game import GoldMiner
from opponent_envs.goldminer.opponents import GREEDY, PLANNER, PROSPECTOR
from opponent_envs.goldminer.routes import find_routes
from tests.goldminer.positions import (
    DIG,
    DOWN,
    FOREST,
    LEFT,
    REST,
    RIGHT,
    TRUTH,
    ground,
    placed,
    step,
)


def played(left, right, games=400, **options):
    batch = Batch(GoldMiner(**options), games, left, right)
    batch.reset(seed=11)
    batch.play_out()
    return batch


def actions_of(bot, rows, start, steps, energy=50, seed=0, others=None):
    """Return what a bot plays while the other miners rest at `others`, or are out."""
    team = "easy" if bot == GREEDY else "hard"
    env, g = placed(rows, [start] * 4, seed=seed, opponent=team)
    step(env)  # The bots take their seats on the first step.
    g["cells"][TRUTH, : np.size(rows)] = np.transpose(rows).ravel()
    g["bot"][2], g["target"], g["rests"] = bot, -1, 0
    g["x"][TRUTH], g["y"][TRUTH] = zip(*[others or (-1, -1)] * 2, start, (-1, -1))
    g["energy"] = [50 * bool(others)] * 2 + [energy, 0]
    actions = []
    for _ in range(steps):
        step(env)
        actions.append(g["actions"][1, 0])
    return actions


@pytest.mark.parametrize(
    ("stronger", "weaker"), [("easy", "random"), ("medium", "easy"), ("hard", "medium")]
)
def test_the_teams_are_ordered_from_either_side(stronger, weaker):
    assert np.mean(played(stronger, weaker).outcomes(0) == 1) > 0.65
    assert np.mean(played(weaker, stronger).outcomes(1) == 1) > 0.65


@pytest.mark.parametrize("team", ["easy", "medium", "hard"])
def test_a_team_draws_level_with_itself_and_never_dies(team):
    batch = played(team, team, 1000, fatal_moves=True)
    assert abs(batch.outcomes(0).mean()) < 0.1  # Three standard errors.
    assert batch.records["energy"].min() > 0


def test_a_teams_two_bots_sit_in_either_order():
    seats = played("medium", "hard", 50).records["bot"]
    assert set(map(tuple, seats[:, :2])) == {(GREEDY, PROSPECTOR), (PROSPECTOR, GREEDY)}
    assert set(map(tuple, seats[:, 2:])) == {(PLANNER, PROSPECTOR), (PROSPECTOR, PLANNER)}


def test_greedy_takes_one_of_the_two_nearest_mines_whatever_they_hold():
    rows = [[200, 0, 0, 0, 0, 200], [0] * 6, [0] * 6, [0] * 6, [0, 0, 9000, 0, 0, 0]]
    plans = {tuple(actions_of(GREEDY, rows, (2, 0), 4, seed=seed)) for seed in range(12)}
    assert plans == {(LEFT, LEFT, DIG, DIG), (RIGHT, RIGHT, RIGHT, DIG)}


@pytest.mark.parametrize("bot", [PROSPECTOR, PLANNER])
def test_the_better_bots_prefer_a_rich_mine_that_nobody_stands_on(bot):
    assert actions_of(bot, [[50, 0, 0, 0, 0, 900]], (2, 0), 1) == [RIGHT]
    assert actions_of(bot, [[400, 0, 0, 0, 0, 900]], (2, 0), 1, others=(5, 0)) == [LEFT]


def test_the_planner_walks_round_forests_that_would_cost_more_turns():
    # Two more moves on land cost 2 x 17 sixteenths of a turn, and each forest 12 more than land.
    for forests, first in ((2, RIGHT), (3, DOWN)):
        rows = [[0, *[FOREST] * forests, 900], [0] * (forests + 2)]
        assert actions_of(PLANNER, rows, (0, 0), 1) == [first]


def test_the_planner_rests_in_runs_of_three():
    plan = actions_of(PLANNER, [[5000]], (0, 0), 14, energy=10)
    assert plan == [DIG, *[REST] * 3, *[DIG] * 9, REST]


def test_routes_are_as_cheap_as_scipys():
    batch = Batch(GoldMiner(), 5)
    batch.reset(seed=0)
    prices = np.array([4, 1, 13, 10, 5, 20, 40, 100])
    x, y = np.divmod(np.arange(189), 9)
    adjacent = abs(x - x[:, None]) + abs(y - y[:, None]) == 1
    for g in batch.records:
        find_routes(g, 0, prices)
        codes = np.transpose(ground(g)).ravel()
        entry = np.select([codes > 0, codes == 0, codes == -1, codes == -2], [4, 1, 13, 10], 5)
        start = g["x"][TRUTH, 0] * 9 + g["y"][TRUTH, 0]
        assert g["route_price"][:189].tolist() == dijkstra(adjacent * entry, indices=start).tolist()
