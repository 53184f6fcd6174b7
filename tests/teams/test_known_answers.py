"""Each learner on a problem whose answer is known."""

from itertools import product

import numpy as np
import pytest
import torch

from agent_zoo import IMAXPPO, IPPO, MAPPO, QMIX, QPLEX, PettingZooTeam
from tests.teams.toys import Faint, Matrix, Orbit, Pension, Recall, Relay, Secret

QUICK = {"n_steps": 4, "n_minibatches": 2, "width": 32, "chunk_length": 4, "seed": 0}
QUICK_Q = {"n_steps": 1, "width": 32, "chunk_length": 4, "batch_size": 32, "seed": 0}
QUICK_Q |= {"learning_starts": 0, "target_update_interval": 128, "buffer_size": 1000}
IDS = np.eye(2, dtype=np.float32)
# The game of Son et al. (2019), and one whose best responses do not depend on the partner.
NON_MONOTONIC = np.array([[8, -12, -12], [-12, 0, 0], [-12, 0, 0]])
MONOTONIC = np.array([[0, 1, 1], [1, 2, 3], [1, 3, 8]])


def trained(algorithm, env, steps, policy="MlpPolicy", **settings):
    quick = QUICK_Q if issubclass(algorithm, QMIX) and settings.get("replay", True) else QUICK
    return algorithm(policy, PettingZooTeam(env, 16), **quick | settings).learn(steps)


def learnt_payoffs(algorithm, payoffs, steps=2500):
    uniform = {"exploration_final_eps": 1, "chunk_length": 1, "buffer_size": 5000}
    uniform |= {"batch_size": 256, "gradient_steps": 10, "learning_starts": 500}
    uniform["learning_rate"] = lambda left: 2e-3 * min(2 * left, 1)
    model = trained(algorithm, Matrix(payoffs), steps, **uniform)
    pairs = np.array(list(product(range(3), repeat=2)))
    values = model.team_values(np.tile(IDS, (9, 1, 1)), np.tile(IDS.ravel(), (9, 1)), pairs)
    return values.reshape(3, 3), model.predict(IDS, deterministic=True)[0].tolist()


def test_qmix_represents_a_monotonic_game_that_no_sum_can():
    values, best = learnt_payoffs(QMIX, MONOTONIC)
    assert best == [2, 2]
    assert values == pytest.approx(MONOTONIC, abs=0.1)


@pytest.mark.parametrize("algorithm", [QMIX, QPLEX])
def test_without_replay_the_values_are_in_the_rewards_units(algorithm):
    uniform = {"exploration_initial_eps": 1, "exploration_final_eps": 1, "replay": False}
    model = trained(
        algorithm,
        Matrix(MONOTONIC + 50),
        16_000,
        learning_rate=lambda left: 0.005 * left,
        **uniform,
    )
    pairs = np.array(list(product(range(3), repeat=2)))
    values = model.team_values(np.tile(IDS, (9, 1, 1)), np.tile(IDS.ravel(), (9, 1)), pairs)
    assert values == pytest.approx(MONOTONIC.ravel() + 50, abs=0.2)


def test_only_qplex_solves_the_non_monotonic_game():
    values, best = learnt_payoffs(QPLEX, NON_MONOTONIC, 5000)
    assert best == [0, 0]
    assert values == pytest.approx(NON_MONOTONIC, abs=0.25)
    # A monotonic mixer cannot let action 0 gain 20 beside one partner and lose 12 beside another.
    values = learnt_payoffs(QMIX, NON_MONOTONIC, 1000)[0]
    assert (values[0, 0] - values[1, 0]) * (values[0, 1] - values[1, 1]) >= -1e-6
    assert abs(values - NON_MONOTONIC).max() > 5.9


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [(MAPPO, settings) for settings in ({}, {"bfloat16": True}, {"critic": "memory"})]
    + [(QMIX, {}), (QMIX, {"replay": False})],
)
@pytest.mark.parametrize(("policy", "recalls"), [("GruPolicy", True), ("MlpPolicy", False)])
def test_only_a_gru_recalls_the_cue_and_masks_hold_throughout(algorithm, settings, policy, recalls):
    model = trained(algorithm, Recall(), 6000 if recalls else 500, policy, **settings)
    masks, state = np.array([[1, 1, 0]] * 2), None
    for cues in ([0, 1], [1, 0]):  # The second episode must not be misled by the first.
        for clock in range(3):
            seen = np.float32([[(2 * cue - 1) * (clock == 0), clock / 3] for cue in cues])
            actions, state = model.predict(seen, state, np.full(2, clock == 0), True, masks)
        assert (actions.tolist() == cues) == recalls


def value_of(model, states):
    if isinstance(model, QMIX):
        count = len(states)
        return model.team_values(np.tile(IDS, (count, 1, 1)), states, np.zeros((count, 2), int))
    inputs = torch.tensor(IDS if isinstance(model, IPPO) else states)
    with torch.no_grad():
        return model.policy.values(inputs, model.policy.critic.blank_memory(len(inputs)))[0].numpy()


# With a discount of 0.5, endless pay of 1 is worth 2. If every third step is a true ending that
# nobody sees coming, v = 1 + 0.5 * (2 / 3) * v, which is 1.5.
@pytest.mark.parametrize(("truncates", "value"), [(True, 2), (False, 1.5)])
@pytest.mark.parametrize("algorithm", [IPPO, MAPPO, QMIX, QPLEX])
def test_a_time_limit_is_bootstrapped_and_an_ending_is_not(algorithm, truncates, value):
    every_action = {"td_lambda": 0, "exploration_final_eps": 1, "batch_size": 128}
    one_step = every_action if issubclass(algorithm, QMIX) else {"gae_lambda": 0}
    model = trained(algorithm, Pension(truncates), 4000, gamma=0.5, **one_step)
    assert value_of(model, IDS.reshape(1, 4)) == pytest.approx(value, abs=0.1)


def test_normalised_values_reach_any_scale():
    def value(**settings):
        model = trained(MAPPO, Pension(True, pay=1e4), 3000, gamma=0, **settings)
        return value_of(model, IDS.reshape(1, 4))

    assert value() == pytest.approx(1e4, rel=0.01)
    assert max(value(normalize_values=False)) < 1e3


@pytest.mark.parametrize("algorithm", [MAPPO, QMIX])
def test_standardized_inputs_reach_any_scale_and_are_saved(algorithm, tmp_path):
    model = trained(algorithm, Faint(), 4000, standardize=True)
    model.save(tmp_path / "model")
    for agent in (model, algorithm.load(tmp_path / "model")):
        assert agent.predict(Faint.SEEN, deterministic=True)[0].tolist() == [0, 1]
    replay = {"replay": True} if algorithm is QMIX else {}
    fresh = algorithm("MlpPolicy", Pension(True), width=32, standardize=True, **replay)
    fresh.set_parameters(model.get_parameters())
    assert fresh.learn(1).policy.standard_features.scales[1] == pytest.approx(2e4, rel=0.01)
    plain = trained(algorithm, Faint(), 1000)
    assert len(set(plain.predict(Faint.SEEN, deterministic=True)[0])) == 1


def test_only_a_central_critic_reads_the_state():
    prizes = np.float32([[1], [-1]])
    assert value_of(trained(MAPPO, Secret(), 3000), prizes) == pytest.approx(
        [1, 1, -1, -1], abs=0.1
    )
    assert value_of(trained(QMIX, Secret(), 3000), prizes) == pytest.approx([1, -1], abs=0.1)
    assert value_of(trained(IPPO, Secret(), 3000), prizes) == pytest.approx(0, abs=0.2)


@pytest.mark.parametrize("policy", ["MlpPolicy", "GruPolicy"])
@pytest.mark.parametrize("algorithm", [MAPPO, QPLEX])
def test_a_team_learns_although_a_member_leaves(algorithm, policy):
    model = trained(algorithm, Relay(), 3000, policy)
    assert model.predict(IDS, deterministic=True)[0].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("imitator", "most"), [("supervised", 0.1), ("gail", 0.4), ("inq", 0.4), ("untrained", None)]
)
@pytest.mark.parametrize("standardize", [False, True])
def test_imitators_learn_a_known_movement(imitator, most, standardize):
    settings = {
        "imitator": imitator,
        "enemy_features": [[1, 2], [3, 4]],
        "imitator_batch_size": 128,
        "standardize": standardize,
    }
    model = trained(IMAXPPO, Orbit(), 10_000, n_epochs=1, n_minibatches=1, **settings)
    places = np.exp(2j * np.pi * np.random.default_rng(0).random((200, 2)))
    places[::2, 1] = 0
    seen = np.hstack([np.ones((200, 1)), places.view(float)])
    forecast = model.predict_enemies(seen, np.zeros(200, int)).astype(float).view(complex)
    # Had the blinking counted, the forecast would be 40% of the way to the origin.
    step, miss = abs(Orbit.TURN - 1), abs(forecast - places * Orbit.TURN)
    assert not miss[::2, 1].any()
    assert miss[:, 0].mean() / step < most if most else miss[:, 0].mean() / step > 0.9
    still = model.diagnostics["imitator/error_if_nothing_moves"]
    # A column of an enemy seen 60% of the time has a spread of sqrt(0.6 / 2).
    unit, tolerance = (np.sqrt(0.3), 0.05) if standardize else (1, 1e-3)
    assert still == pytest.approx(step / np.sqrt(2) / unit, rel=tolerance)
    assert (model.diagnostics["imitator/error"] < still / 2) == bool(most)
