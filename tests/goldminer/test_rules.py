import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opponent_envs import goldminer_v0
from tests.goldminer.positions import (
    DIG,
    DOWN,
    FOREST,
    LEFT,
    REST,
    RIGHT,
    SWAMP,
    TRAP,
    TRUTH,
    UP,
    allowed,
    ground,
    placed,
    step,
)

ORIGIN = [(0, 0)] * 4


def test_moves_and_entry_costs():
    rows = [[0, TRAP, 0], [SWAMP, 0, 0], [0, 300, 0]]
    env, g = placed(rows, [(1, 1)] * 4)
    step(env, LEFT, RIGHT, UP, DOWN)
    assert list(zip(g["x"][TRUTH], g["y"][TRUTH])) == [(0, 1), (2, 1), (1, 0), (1, 2)]
    assert g["energy"].tolist() == [45, 49, 40, 46]


def test_a_trap_costs_all_who_enter_together_and_then_is_land():
    env, g = placed([[0, TRAP, 100]], ORIGIN)
    step(env, RIGHT, REST, RIGHT)
    step(env, LEFT, RIGHT, LEFT)
    assert g["energy"].tolist() == [39, 49, 39, 50]
    assert ground(g) == [[0, 0, 100]]


def test_a_swamp_deepens_once_for_each_step_in_which_anyone_enters():
    env, g = placed([[0, SWAMP, 100]], ORIGIN, fatal_moves=True)
    step(env, RIGHT, RIGHT)
    assert g["energy"].tolist() == [45, 45, 50, 50]
    step(env, REST, LEFT, RIGHT)  # Staying in it deepens nothing.
    assert g["energy"].tolist() == [50, 44, 30, 50]
    step(env, LEFT, REST, REST, RIGHT)
    assert g["energy"].tolist() == [49, 50, 42, 10]
    step(env, REST, RIGHT)
    step(env, RIGHT)
    assert g["energy"][:2].tolist() == [0, 0]


def test_a_forest_costs_5_to_20_drawn_for_each_entry():
    env = gym.make_vec(
        "opponent_envs/GoldMiner-v0", num_envs=4000, maps=[[FOREST, FOREST, FOREST, 50]]
    )
    env.reset(seed=0)
    env.batch.records["x"] = 0
    energy = [env.batch.records["energy"][:, :2].copy()]
    for _ in range(2):
        env.step(np.full((4000, 2), RIGHT))
        energy.append(env.batch.records["energy"][:, :2].copy())
    costs = -np.diff(energy, axis=0).transpose(0, 2, 1).reshape(4, -1)
    values, counts = np.unique(costs, return_counts=True)
    assert values.tolist() == list(range(5, 21))
    assert np.abs(counts - 1000).max() < 125  # Four standard deviations.
    assert np.abs(np.corrcoef(costs) - np.eye(4)).max() < 0.07


def test_rests_in_a_row_give_more_and_any_other_action_ends_the_run():
    env, g = placed([[0, 0, 100]], ORIGIN, energy=1)
    gains = []
    for _ in range(5):
        step(env)
        gains.append(g["energy"][0] - 1)
        g["energy"] = 1
    assert gains == [12, 16, 25, 49, 49]
    g["energy"] = 10
    step(env, RIGHT)
    step(env)
    assert g["energy"][0] == 21


@pytest.mark.parametrize(
    ("gold", "diggers", "each", "left"),
    [(500, 1, 50, 450), (500, 4, 50, 300), (30, 1, 30, 0), (100, 3, 34, 0), (150, 4, 38, 0)],
)
def test_diggers_share_a_mine(gold, diggers, each, left):
    env, g = placed([[gold, 100]], ORIGIN)
    _, rewards, *_ = step(env, *[DIG] * diggers)
    assert g["score"].tolist() == [each] * diggers + [0] * (4 - diggers)
    assert g["energy"].tolist() == [45] * diggers + [50] * (4 - diggers)
    assert ground(g) == [[left, 100]]
    teams = each * min(diggers, 2) / 100, each * max(diggers - 2, 0) / 100
    assert list(rewards.values()) == pytest.approx(np.repeat(teams, 2))


def test_digging_bare_ground_costs_10_and_yields_nothing():
    env, g = placed([[0, 100]], ORIGIN)
    step(env, DIG)
    assert (g["energy"][0], g["score"][0]) == (40, 0)


def test_moves_are_paid_before_a_mine_runs_out():
    env, g = placed([[50, 0, 100]], [(0, 0), (1, 0), (1, 0), (1, 0)])
    step(env, DIG, LEFT)
    step(env, REST, RIGHT, LEFT)
    assert g["energy"][1:3].tolist() == [45, 49]


def test_a_fatal_dig_yields_nothing_and_takes_no_share():
    env, g = placed([[60, 100]], ORIGIN, energy=[5, 6, 50, 50], fatal_moves=True)
    step(env, DIG, DIG)
    assert g["score"].tolist() == [0, 50, 0, 0]
    assert g["energy"][:2].tolist() == [0, 1]


def test_a_leading_team_cannot_win_by_suicide():
    env, g = placed([[1000]], ORIGIN, fatal_moves=True)
    step(env, DIG)
    step(env, UP, LEFT)
    assert len(env.agents) == 4 and allowed(env) == {REST}
    while env.agents:
        *_, infos = step(env, DIG, DIG, DIG if g["energy"][2] > 5 else REST)
    assert g["score"].tolist() == [50, 0, 950, 0]
    assert (infos["left_0"]["outcome"], infos["right_1"]["outcome"]) == (-1, 1)


@pytest.mark.parametrize(
    ("actions", "steps", "outcome"),
    [([REST] * 4, 100, 0), ([DIG], 2, 1), ([DIG, REST, DIG], 1, 0), ([UP] * 4, 1, 0)],
)
def test_endings(actions, steps, outcome):
    env, g = placed([[100]], ORIGIN, fatal_moves=True)
    while env.agents:
        _, _, terminations, truncations, infos = step(env, *actions)
    assert (g["steps"], infos["left_0"]["outcome"]) == (steps, outcome)
    assert all(terminations.values()) and not any(truncations.values())


@pytest.mark.parametrize(
    ("energy", "actions"),
    [
        (1, {REST}),
        (2, {REST, DOWN}),
        (10, {REST, DOWN}),
        (11, {REST, DOWN, LEFT, DIG}),
        (20, {REST, DOWN, LEFT, DIG}),
        (21, {REST, DOWN, LEFT, DIG, RIGHT}),
    ],
)
def test_the_safe_mask_bars_only_what_could_be_fatal(energy, actions):
    env, _ = placed([[TRAP, 0, FOREST], [0, 0, 100]], [(1, 0)] * 4, energy)
    assert allowed(env) == actions


def test_a_masked_action_rests():
    env, g = placed([[100, FOREST]], ORIGIN, energy=[20, 20, 5, 20], labels=True)
    *_, infos = step(env, UP, RIGHT, DIG, DIG)
    assert g["energy"].tolist() == [32, 32, 17, 15]
    assert not g["x"][TRUTH].any()
    assert infos["left_0"]["opponent_action"].tolist() == [REST, DIG]


GUIDED_MAP = [
    [0, 0, 0, 0, 0, 0],
    [0, 100, 0, 0, 0, 0],
    [0, 0, 0, 0, 200, 0],
    [0, 0, 0, 0, 0, 0],
]
FAR = (5, 0)


@pytest.mark.parametrize(
    ("places", "energy", "actions"),
    [
        ([(0, 0), FAR, FAR, FAR], 38, {RIGHT, DOWN}),
        ([(0, 0), FAR, FAR, FAR], 37, {RIGHT, DOWN, REST}),
        ([(3, 1), FAR, FAR, FAR], 50, {LEFT, RIGHT, DOWN}),
        ([(2, 1), (0, 1), FAR, FAR], 50, {LEFT}),  # 100 gold is enough for two beside it,
        ([(2, 1), (1, 1), FAR, FAR], 50, {LEFT, RIGHT, DOWN}),  # but not for one beside, one on.
        ([(1, 1), (1, 1), FAR, FAR], 6, {DIG}),
        ([(1, 1), (1, 1), FAR, FAR], 5, {REST}),
        ([(1, 1), (1, 1), (1, 1), FAR], 50, {DIG, RIGHT, DOWN}),
    ],
)
def test_the_guiding_mask(places, energy, actions):
    env, _ = placed(GUIDED_MAP, places, energy, mask="guiding")
    assert allowed(env) == actions


def test_the_guiding_mask_forgets_an_empty_mine():
    env, g = placed([[50, 0, 0, 0, 100]], [(2, 0), (0, 0), (2, 0), (2, 0)], mask="guiding")
    assert allowed(env) == {LEFT, RIGHT}
    step(env, UP, DIG)
    assert allowed(env) == {RIGHT}
    step(env, LEFT)
    assert g["x"][TRUTH, 0] == 2


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.booleans(), st.sampled_from([None, 0, 2]))
def test_gold_is_accounted_for_and_only_fatal_moves_kill(seed, fatal, sight):
    rng = np.random.default_rng(seed)
    rows = rng.choice([0, FOREST, TRAP, SWAMP, 170], (3, 4))
    rows[0, 0] = 400
    env = goldminer_v0.parallel_env(
        maps=rows, keep_gold=True, opponent=None, fatal_moves=fatal, sight=sight
    )
    env.reset(seed=seed)
    g, earned = env.batch.record(0), 0.0
    while env.agents:
        _, rewards, *_ = step(env, *rng.integers(6, size=4))
        earned += rewards["left_0"]
        assert g["energy"].min() >= (0 if fatal else 1) and g["energy"].max() <= 50
    rounding = g["score"].sum() + np.maximum(ground(g), 0).sum() - np.maximum(rows, 0).sum()
    assert 0 <= rounding <= 3 * (rows > 0).sum()
    assert earned == pytest.approx(g["score"][:2].sum() / 100)
