"""The wrapper on mpe2's simple_tag, and on a small env with masks."""

import copy

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from hypothesis import given, settings
from hypothesis import strategies as st
from mpe2 import simple_tag_v4
from numpy.testing import assert_array_equal, assert_equal
from pettingzoo import ParallelEnv
from pettingzoo import test as checks
from pettingzoo.utils import parallel_to_aec

from opponent_envs.wrappers import Entity, PartialObservability

HUNTERS = ["adversary_0", "adversary_1", "adversary_2"]
HUNTER_SEES = [
    Entity([8, 9], opponent=False),
    Entity([10, 11], opponent=False),
    Entity([12, 13], columns=[14, 15]),
]
TAG = {**dict.fromkeys(HUNTERS, HUNTER_SEES), "agent_0": [Entity([c, c + 1]) for c in (8, 10, 12)]}
FOG = {"sight": 1.0, "detection": 0.6, "noise": 0.1}


def tag(make=simple_tag_v4.parallel_env, **options):
    return PartialObservability(make(), entities=TAG, **options)


class Duel(ParallelEnv):
    """One still scene: my x, the enemy's x, its health and its last action. Action 1 shoots."""

    metadata = {"name": "duel", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(self, scene, as_dict=False):
        self.possible_agents, self.scene, self.as_dict = ["me"], np.array(scene), as_dict

    def observation_space(self, agent):
        box = spaces.Box(1, 9, (4,), np.int64)
        mask = spaces.Box(0, 1, (2,), np.int8)
        return spaces.Dict(observation=box, action_mask=mask) if self.as_dict else box

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, mask = ["me"], np.ones(2, np.int8)
        shown = {"observation": self.scene, "action_mask": mask} if self.as_dict else self.scene
        return {"me": shown}, {"me": {"action_mask": mask}}


ENEMY = Entity([1], columns=[2], origin=[0], last_action=[3], targeted_by=[1])


def test_sight_on_simple_tag_follows_the_worlds_true_distances():
    env, clear = tag(sight=0.9, visibility_flags=True), simple_tag_v4.parallel_env()
    flags = set()
    for seed in range(20):
        shown, whole = env.reset(seed=seed)[0]["adversary_0"], clear.reset(seed=seed)[0]
        me, *others = (agent.state.p_pos for agent in clear.unwrapped.world.agents)
        near = [np.linalg.norm(other - me) <= 0.9 for other in others]
        kept = np.r_[np.ones(8), np.repeat(near, [2, 2, 4])]
        assert_array_equal(shown, np.r_[whole["adversary_0"] * kept, near])
        assert_array_equal(env.state(), clear.state())
        flags.add(tuple(near))
    assert len(flags) > 4


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 2**31), st.floats(2, 9), st.floats(-1, 1))
def test_an_unseen_prey_could_be_anywhere_at_any_speed(seed, x, speed):
    views = []
    for place, velocity in (([-3, 0], [0, 0]), ([x + 1, x], [speed, 1])):
        env = tag(**FOG)
        env.reset(seed=seed)
        prey = env.unwrapped.world.agents[-1].state
        prey.p_pos, prey.p_vel = np.array(place, float), np.array(velocity, float)
        observations = env.step(dict.fromkeys(env.agents, 0))[0]
        views.append([observations[hunter] for hunter in HUNTERS])
    assert_equal(*views)


def test_detection_and_noise_touch_opponents_alone():
    env, errors = tag(detection=0.3, noise=0.2, visibility_flags=True), []
    env.reset(seed=0)
    for _ in range(400):
        observations, _ = env.reset()
        for shown, whole in zip(map(observations.get, HUNTERS), env.state()[:48].reshape(3, 16)):
            assert_array_equal(shown[:12], whole[:12])
            if shown[-1]:
                errors.append(shown[12:14] - whole[12:14])
    assert len(errors) / 1200 == pytest.approx(0.3, abs=0.05)
    assert np.std(errors, axis=0) == pytest.approx([0.2, 0.2], abs=0.03)


def test_one_seed_gives_one_fog_in_both_apis_however_often_an_agent_looks():
    parallel, aec = tag(**FOG), tag(simple_tag_v4.env, **FOG)
    observations, _ = parallel.reset(seed=4)
    aec.reset(seed=4)
    while parallel.agents:
        for agent in parallel.agents:
            assert_array_equal(aec.observe(agent), observations[agent])
            assert_array_equal(aec.last()[0], observations[agent])
            aec.step(1)
        observations, *_ = parallel.step(dict.fromkeys(parallel.agents, 1))


def test_unseeded_copies_draw_different_fog():
    env = PartialObservability(Duel([5, 5, 1, 1]), noise=3, entities={"me": [ENEMY]})
    env.reset()
    assert len({copy.deepcopy(env).reset()[0]["me"][1] for _ in range(30)}) > 1


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoos_checkers():
    checks.parallel_api_test(tag(**FOG, visibility_flags=True), num_cycles=30)
    checks.api_test(tag(simple_tag_v4.env, **FOG, visibility_flags=True), num_cycles=30)
    checks.parallel_seed_test(lambda: tag(**FOG), num_cycles=10)


@pytest.mark.parametrize("as_dict", [False, True])
@pytest.mark.parametrize(
    ("scene", "features", "mask"),
    [([5, 7, 3, 2], [5, 7, 3, 0], [1, 1]), ([5, 8, 3, 2], [5, 0, 0, 0], [1, 0])],
)
def test_absolute_positions_last_actions_and_masks(as_dict, scene, features, mask):
    inner = Duel(scene, as_dict)
    env = PartialObservability(inner, sight=2, entities={"me": [ENEMY]})
    observations, infos = env.reset(seed=0)
    aec = PartialObservability(parallel_to_aec(inner), sight=2, entities={"me": [ENEMY]})
    aec.reset(seed=0)
    for shown, info in ((observations["me"], infos["me"]), (aec.last()[0], aec.last()[4])):
        assert_equal(shown, {"observation": features, "action_mask": mask} if as_dict else features)
        assert shown in env.observation_space("me")
        assert info["action_mask"].tolist() == mask
    assert inner.scene.tolist() == scene


def test_noise_stays_within_the_space():
    env = PartialObservability(Duel([5, 5, 1, 1]), noise=50, entities={"me": [ENEMY]})
    shown = {env.reset(seed=seed)[0]["me"][1] for seed in range(20)}
    assert (min(shown), max(shown)) == (1, 9)


def test_a_running_env_must_be_reset():
    inner = simple_tag_v4.env()
    inner.reset()
    with pytest.raises(ResetNeeded):
        PartialObservability(inner, sight=1, entities=TAG).last()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs entities"),
        ({"entities": {}}, r"a list for each of \['me'\]"),
        ({"entities": {"me": [ENEMY], "you": []}}, "no others"),
        ({"entities": {"me": []}}, "nothing would be hidden"),
        ({"entities": {"me": [ENEMY]}, "sight": None}, "nothing would be hidden"),
        ({"entities": {"me": [ENEMY]}, "fog_opponent": False}, "no entities"),
        ({"entities": {"me": ENEMY}}, "entities of me"),
        ({"entities": {"me": [[1, 2]]}}, "not an Entity"),
        ({"entities": {"me": [Entity([4])]}}, "columns, of which there are 4"),
        ({"entities": {"me": [Entity(1)]}}, "1 must be a list"),
        ({"entities": {"me": [Entity([])]}}, "position"),
        ({"entities": {"me": [Entity([1], origin=[0, 2])]}}, "differ in length"),
        ({"entities": {"me": [Entity([1], targeted_by=[2])]}}, "actions, of which there are 2"),
        ({"entities": {"me": [Entity([1]), Entity([2], [1])]}}, "column 1 is declared 2 times"),
    ],
)
def test_bad_declarations(options, message):
    with pytest.raises(ValueError, match=message):
        PartialObservability(Duel([1, 1, 1, 1]), **{"sight": 1, **options})
