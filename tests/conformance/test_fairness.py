"""Neither side is favoured, and nothing hidden shows."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from opponent_envs.core.batch import Batch
from opponent_envs.core.options import Fog
from opponent_envs.registry import find
from tests.conformance.case import CASES
from tests.conformance.play import random_allowed, step_both_sides


def open_batch(env_id, options, fog=None):
    batch = Batch(find(env_id).parallel_env(**options).game, 64, fog=fog)
    batch.reset(seed=1)
    return batch


def random_actions(batch, side, rng):
    return random_allowed(batch.observe(side)[1], rng).reshape(batch.size, -1)


@pytest.mark.parametrize("game", [case for case in CASES if case.mirror], ids=str)
def test_swapping_sides_mirrors_the_game(game):
    rng = np.random.default_rng(0)
    batch = open_batch(game.id, game.mirror_options)
    mirrored = copy.deepcopy(batch)
    mirrored.records["streams"][:, :2] = batch.records["streams"][:, 1::-1]
    game.mirror(mirrored.records)
    running = np.ones(batch.size, bool)
    while running.any():
        actions = [random_actions(batch, side, rng) for side in (0, 1)]
        step_both_sides(batch, actions)
        step_both_sides(mirrored, actions[::-1])
        games = np.flatnonzero(running)
        for side in (0, 1):
            for ours, theirs in zip(batch.observe(side, games), mirrored.observe(1 - side, games)):
                assert_allclose(ours, theirs, atol=1e-4)
            assert_allclose(batch.state(side, games), mirrored.state(1 - side, games), atol=1e-4)
        assert_allclose(batch.rewards[games], mirrored.rewards[games, ::-1], atol=1e-4)
        assert_array_equal(batch.outcomes(0)[games], mirrored.outcomes(1)[games])
        assert_array_equal(batch.status[games], mirrored.status[games])
        running &= batch.status == 0


@pytest.mark.parametrize("game", [case for case in CASES if case.short_sight], ids=str)
@pytest.mark.parametrize("noise", [0, 1])
def test_what_unseen_enemies_do_changes_no_observation_or_mask(game, noise):
    def unseen(batch):
        allies, enemies = batch.team_sizes
        return ~batch.records["sees"][:, 0, :allies, 1, :enemies].any(axis=(1, 2))

    rng = np.random.default_rng(0)
    batch = open_batch(game.id, {}, Fog(sight=game.short_sight, noise=noise))
    twin = copy.deepcopy(batch)
    comparable, diverged = np.ones(batch.size, bool), np.zeros(batch.size, bool)
    differing_states = 0
    for _ in range(60):
        left, right = (random_actions(batch, side, rng) for side in (0, 1))
        diverged |= unseen(batch)
        step_both_sides(batch, [left, right])
        other = np.where(diverged[:, None], random_actions(twin, 1, rng), right)
        step_both_sides(twin, [left, other])
        comparable &= (batch.status == 0) & (twin.status == 0)
        comparable &= ~diverged | unseen(batch) & unseen(twin)
        if game.same_surroundings:
            comparable &= game.same_surroundings(batch.records, twin.records)
        games = np.flatnonzero(comparable)
        for ours, theirs in zip(batch.observe(0, games), twin.observe(0, games)):
            assert_array_equal(ours, theirs)
        differing_states += (batch.state(0, games) != twin.state(0, games)).any(axis=1).sum()
    assert differing_states > 20
