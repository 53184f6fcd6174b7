"""The controls and the statistics behind the results pages."""

import numpy as np
from pytest import approx

from agent_zoo.registry import DRON_AGENTS
from benchmarks.factorial import effects, steps_to
from benchmarks.teams.foresight import Foresight
from opponent_envs import make_vec_env
from opponent_envs.battle.orders import STOP


def test_each_factor_gets_what_was_planted_in_it():
    planted = {"features": 8, "moe": 4, "dual": 2, "decouple": 1}
    luck = np.array([0.0, 100.0])  # A seed's own, which the pairing cancels.
    values = {name: luck + sum(v for k, v in planted.items() if k in name) for name in DRON_AGENTS}
    assert np.array([*effects(values).values()]) == approx(np.repeat([[8], [4], [2], [1]], 2, 1))


def test_a_run_that_never_meets_the_goal_counts_its_whole_budget():
    steps, rewards = np.array([[10, 20, 30]] * 2), np.array([[0, 0.5, 0.2], [0.1, 0.4, 0.3]])
    assert steps_to(0.5, steps, rewards).tolist() == [20, 30]


def test_foresight_is_what_then_happens_to_a_team_that_stands_still():
    venv = make_vec_env("opponent_envs/Battle-v1", 4, 0, per_agent=True)
    width, enemies = venv.observation_space.shape[0], venv.observation_space.layout["enemies"]
    wrapped, checked = Foresight(venv), 0
    before = wrapped.reset()
    for _ in range(20):
        after, _, dones, _ = wrapped.step(np.full(20, STOP))
        told = (before[:, width:] != 0) & ~dones[:, None]
        assert (after - before)[:, enemies][told] == approx(before[:, width:][told])
        before, checked = after, checked + told.sum()
    assert checked > 100


def test_foresight_knows_the_enemies_orders_whatever_the_team_does():
    wrapped = Foresight(make_vec_env("opponent_envs/Battle-v1", 4, 0, per_agent=True, labels=True))
    rng = np.random.default_rng(0)
    wrapped.reset()
    for _ in range(40):
        foreseen, masks = wrapped.ahead.labels(0)[1], wrapped.action_masks()
        infos = wrapped.step((rng.random(masks.shape) * masks).argmax(1))[3]
        assert np.array_equal([info["opponent_action"] for info in infos[::5]], foreseen)
