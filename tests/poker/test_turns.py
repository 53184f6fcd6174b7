"""A step is a decision of the learner's, whoever its opponent is."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import agent_zoo
import opponent_envs
from opponent_envs.authoring import rule
from opponent_envs.poker import Leduc
from opponent_envs.poker.rules import advance
from opponent_envs.testing.play import random_allowed
from opponent_envs.testing.rules import _InterpretedBatch, _play_watched
from opponent_envs.testing.subject import GameFault

LEDUC = "opponent_envs/Leduc-v0"
LAYOUT = gym.make(LEDUC).observation_space.layout
TO_MOVE, FIRST = LAYOUT.index("to_move"), LAYOUT.index("first_seat")


def by_sight(rows, masks):
    """A player that uses every feature, and draws nothing."""
    keys = np.round(rows.astype(float) @ np.arange(len(LAYOUT)) * 7).astype(int)
    return (masks * (1 + (keys[:, None] + np.arange(3)) % 3)).argmax(1)


def sighted(turn):
    assert turn.observations[:, TO_MOVE].all()
    return by_sight(turn.observations, turn.masks)


class Counting:
    """Raises on its third decision of a match, and otherwise calls."""

    def predict(self, observation, state=None, episode_start=None):
        counts = np.where(episode_start, 0, 0 if state is None else state[0]) + 1
        return 1 + (counts == 3), (counts,)


def network(policy):
    env = opponent_envs.make_vec_env(LEDUC, 2, per_agent=True)
    return agent_zoo.MAPPO(policy, env, seed=0)


@pytest.mark.filterwarnings("ignore:this agent trained with seat")
@pytest.mark.parametrize("seat", ["alternate", "first", "second"])
@pytest.mark.parametrize(
    "opponent",
    [
        lambda: "tight",
        lambda: "random",
        lambda: sighted,
        lambda: {network("GruPolicy"): 1, network("MlpPolicy"): 1, "loose": 1},
    ],
)
def test_every_observation_is_a_decision(opponent, seat):
    options = {"opponent": opponent(), "seat": seat, "match_length": 4}
    venv, rng = opponent_envs.make_vec_env(LEDUC, 16, 0, **options), np.random.default_rng(0)
    rows, returns, seats = venv.reset(), np.zeros(16), set()
    for _ in range(40):
        masks = np.stack(venv.env_method("action_masks"))
        assert rows[:, TO_MOVE].all() and (masks.sum(1) > 1).all()
        seats |= {*rows[:, FIRST].tolist()}
        rows, rewards, dones, infos = venv.step(random_allowed(masks, rng))
        returns += rewards
        for game in dones.nonzero()[0]:
            assert infos[game]["episode"]["r"] == returns[game]
        returns[dones] = 0
    assert seats == {"alternate": {0, 1}, "first": {1}, "second": {0}}[seat]


@pytest.mark.parametrize("learner", [0, 1])
@pytest.mark.parametrize("seed", range(4))
def test_a_seated_opponent_plays_the_hands_of_two_open_sides(seed, learner):
    both, expected = opponent_envs.leduc_v0.env(match_length=12), []
    both.reset(seed=seed)
    for agent in both.agent_iter():
        row, reward, over, _, info = both.last()
        assert over or row[TO_MOVE]
        if agent == both.possible_agents[learner]:
            expected.append((row.tolist(), reward))
        both.step(None if over else by_sight(row[None], info["action_mask"][None])[0])

    seats = {"player": sighted, "opponent": None} if learner else {"opponent": sighted}
    games = opponent_envs.make_batch(LEDUC, 1, seed, match_length=12, **seats)
    step, played = games.reset(), []
    while not step.terminated[0]:
        rows = step.observations[learner]
        played.append((rows[0].tolist(), step.rewards[learner, 0]))
        step = games.step(*[None] * learner, by_sight(rows, step.masks[learner]))
    played.append((games.endings(learner).observations[0].tolist(), step.rewards[learner, 0]))
    assert played == expected


def test_seats_alternate_within_a_match():
    games = opponent_envs.make_batch(LEDUC, 8, opponent="passive(strength=1)", match_length=99)
    step = games.reset()
    for _ in range(5):
        before = step.observations[0][:, FIRST]
        games.step(np.ones(8, int))
        step = games.step(np.ones(8, int))
        assert step.game_starts.all() and (step.observations[0][:, FIRST] == 1 - before).all()


def test_an_opponents_memory_moves_only_at_its_own_decisions():
    games = opponent_envs.make_batch(LEDUC, 32, opponent=Counting(), match_length=3, labels=True)
    raised = [LAYOUT.index(name) for name in LAYOUT.names if name.startswith("last_round_0")]
    raised = [column for column in raised if "raise" in LAYOUT.names[column]]
    step, found = games.reset(), np.zeros((32, 3), bool)
    for _ in range(60):  # Two decisions a hand, so its third opens the second hand.
        step = games.step(np.ones(32, int))
        hands = games.batch.records["games_played"]
        found[np.arange(32), hands] |= step.observations[0][:, raised].any(1)
    assert found.tolist() == [[False, False, True]] * 32


def test_a_function_is_told_of_its_starts_and_gets_new_draws():
    turns = []

    def calling(turn):
        turns.append((turn.match_start[0], turn.game_start[0], turn.uniforms[0]))
        return np.ones(len(turn.masks), int)

    for seat in ("first", "second"):
        env = gym.make(LEDUC, opponent=calling, match_length=2, seat=seat)
        env.reset(seed=len(turns))
        while not env.step(1)[2]:
            pass
    match_starts, game_starts, draws = zip(*turns)
    assert match_starts == (True, False, False, False) * 2
    assert game_starts == (True, False) * 4
    assert len(set(draws)) == 8


def test_the_label_is_the_first_reply_within_the_hand():
    env = gym.make(
        LEDUC, opponent="aggressive(strength=1)", seat="second", match_length=9, labels=True
    )
    env.reset(seed=0)
    # It calls our raise and opens the next round; and after our fold, opens the next hand.
    assert [env.step(action)[4]["opponent_action"] for action in (2, 0)] == [1, -1]


def test_a_step_limit_waits_for_the_reply():
    def folding(turn):
        return np.zeros(len(turn.masks), int)

    env = gym.make(LEDUC, opponent=folding, seat="first", match_length=9, max_cycles=2)
    env.reset(seed=0)
    assert [env.step(2)[1:4] for _ in range(2)] == [(1, False, False), (1, False, True)]


def test_an_opponent_that_fails_in_mid_step_stops_the_env():
    env = gym.make(LEDUC, opponent=lambda turn: 1 / 0, seat="first")
    env.reset(seed=0)
    with pytest.raises(ZeroDivisionError, match=r"mid-step: call reset"):
        env.step(1)
    with pytest.raises(ResetNeeded):
        env.step(1)


def test_a_policy_can_replace_a_script_in_mid_run():
    games = opponent_envs.make_batch(LEDUC, 16, opponent="tight", match_length=2)
    games.reset()
    for opponent in (sighted, "loose", sighted):
        games.set_opponent(opponent)
        for _ in range(12):
            assert games.step(np.ones(16, int)).observations[0][:, TO_MOVE].all()
        types = games.batch.records["type"][:, 1]
        assert {games.opponent_types[kind] for kind in types} == {
            getattr(opponent, "__name__", opponent)
        }


def test_an_agent_on_the_right_is_warned_of_the_seat_that_it_has_there(recwarn):
    agent = agent_zoo.MAPPO(
        "MlpPolicy", opponent_envs.make_vec_env(LEDUC, per_agent=True, seat="first")
    )
    gym.make(LEDUC, opponent=agent, seat="second")
    assert not recwarn
    with pytest.warns(match=r"seat='first' \(here 'second'\)"):
        gym.make(LEDUC, opponent=agent, seat="first")


@rule
def paying_at_once(g, nodes):
    g["reward"][0] += 1
    return advance(g, nodes)


class Hasty(Leduc):
    rules = Leduc.rules._replace(advance=paying_at_once)


def test_the_suite_names_a_game_that_pays_before_both_have_moved():
    batch = _InterpretedBatch(Hasty(), 2)
    with pytest.raises(GameFault, match="before both sides have moved"):
        _play_watched(SimpleNamespace(longest_game=9), batch, 1)
