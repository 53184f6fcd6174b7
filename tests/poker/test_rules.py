"""The rules beside OpenSpiel's, over the whole tree, and what a player may know."""

import copy
from collections import Counter

import numpy as np
import pyspiel
import pytest

import opponent_envs
from opponent_envs.testing.play import random_allowed

KUHN, LEDUC = "opponent_envs/Kuhn-v0", "opponent_envs/Leduc-v0"
THEIRS = {KUHN: ("kuhn_poker", 1), LEDUC: ("leduc_poker", 2)}  # With the number of suits.


def hands(state, cards=(), decisions=(), chance=1.0):
    """Yield every way that a hand can go: its cards, its decisions, its returns and its odds."""
    if state.is_terminal():
        yield cards, decisions, state.returns(), chance
    elif state.is_chance_node():
        for card, probability in state.chance_outcomes():
            yield from hands(state.child(card), (*cards, card), decisions, chance * probability)
    else:
        for action in state.legal_actions():
            made = (state.current_player(), state.legal_actions_mask(), action, len(cards))
            yield from hands(state.child(action), cards, (*decisions, made), chance)


@pytest.mark.parametrize("seat", ["first", "second"])
@pytest.mark.parametrize(("env_id", "count", "states"), [(KUHN, 30, 12), (LEDUC, 5520, 288)])
def test_every_hand_goes_as_in_openspiel(env_id, count, states, seat):
    name, suits = THEIRS[env_id]
    every = list(hands(pyspiel.load_game(name).new_initial_state()))
    assert len(every) == count
    games = opponent_envs.make_batch(env_id, count, opponent=None, seat=seat)
    games.reset()
    sides = [0, 1] if seat == "first" else [1, 0]
    ranks = np.array([(*cards, 0)[:3] for cards, *_ in every]) // suits
    games.batch.records["cards"], games.batch.records["undealt"] = ranks[:, sides], ranks[:, 2]
    to_move, seen = games.observation_spaces[0].layout.index("to_move"), {}
    for move in range(max(len(decisions) for _, decisions, *_ in every)):
        views, actions = [games.observe(side) for side in sides], np.zeros((2, count), int)
        playing = [(n, *hand) for n, hand in enumerate(every) if move < len(hand[1])]
        for n, _, decisions, *_ in playing:
            player, legal, action, dealt = decisions[move]
            (rows, masks), (other_rows, other_masks) = views[player], views[1 - player]
            assert masks[n].tolist() == legal
            assert (rows[n, to_move], other_rows[n, to_move], other_masks[n].sum()) == (1, 0, 1)
            known = (ranks[n, player], *ranks[n, 2:dealt], None, *(d[2] for d in decisions[:move]))
            assert seen.setdefault(known, rows[n].tobytes()) == rows[n].tobytes()
            actions[sides[player], n], actions[sides[1 - player], n] = action, 1 - action % 2
        step = games.step(*actions)
        for n, _, decisions, returns, _ in playing:
            over = move == len(decisions) - 1
            assert step.terminated[n] == over
            assert step.rewards[sides, n].tolist() == (returns if over else [0, 0])
    assert len(seen) == len(set(seen.values())) == states


@pytest.mark.parametrize(
    ("env_id", "odds"),
    [(KUHN, {3: 1 / 6}), (LEDUC, {3: 8 / 120, 2: 4 / 120})],  # By the number of distinct ranks.
)
def test_cards_are_dealt_without_replacement(env_id, odds):
    games = opponent_envs.make_batch(env_id, 100_000, opponent=None)
    games.reset()
    records = games.batch.records
    deals = Counter(map(tuple, np.c_[records["cards"], records["undealt"]].tolist()))
    assert sum(odds[len(set(deal))] for deal in deals) == pytest.approx(1)
    for deal, count in deals.items():
        assert count / games.size == pytest.approx(odds[len(set(deal))], rel=0.06)
    assert records["first"].mean() == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("env_id", [KUHN, LEDUC])
def test_a_card_that_was_not_shown_changes_no_observation(env_id):
    games = opponent_envs.make_batch(env_id, 2000, opponent=None, match_length=50)
    step, rng = games.reset(), np.random.default_rng(0)
    twin = copy.deepcopy(games)
    records = twin.batch.records  # In the first hand, the right side has the card to come.
    records["cards"][:, 1], records["undealt"] = records["undealt"], records["cards"][:, 1].copy()
    differ = records["cards"][:, 1] != records["undealt"]
    layout, hidden = games.observation_spaces[0].layout, np.ones(games.size, bool)
    shown = [n for n, name in enumerate(layout.names) if name.startswith(("last_shown", "board"))]
    for _ in range(30):
        first_hand = games.batch.records["games_played"] == 0
        actions = [random_allowed(masks, rng) for masks in step.masks]
        step, other = games.step(*actions), twin.step(*actions)
        hidden &= ~(first_hand & step.observations[0][:, shown].any(1))
        assert (step.observations[0] == other.observations[0])[hidden].all()
    assert (hidden & differ).sum() > 200
    assert (step.observations[0] != other.observations[0])[~hidden & differ].any(1).mean() > 0.5


def test_history_features_count_what_was_seen():
    env = opponent_envs.kuhn_v0.parallel_env(seat="first", match_length=9)
    env.reset(seed=0)
    # A queen checks and calls a bluff; checks and folds; and checks down to a jack.
    for cards, moves in (((1, 0), (0, 1, 1)), ((1, 2), (0, 1, 0)), ((1, 0), (0, 0))):
        env.batch.records["cards"] = cards
        for move in moves:
            row = env.step(dict.fromkeys(env.agents, move))[0]["left_0"]
    layout = env.observation_space("left_0").layout
    assert {layout.names[n]: row[n] for n in layout["history"] if row[n]} == pytest.approx(
        {
            "hands_seen": 3 / 23,
            **dict.fromkeys(("last_card_Q", "last_shown_J", "last_first_seat"), 1),
            "last_chips_won": 1 / 2,
            **dict.fromkeys(("last_round_0_move_0_pass", "last_round_0_move_1_pass"), 1),
            "opponent_second_facing_0_against_Q_bet": 2 / 5,
            "opponent_second_facing_0_against_Q_pass": 1 / 5,
            "opponent_second_facing_0_showing_J_bet": 1 / 4,
            "opponent_second_facing_0_showing_J_pass": 1 / 4,
        }
    )


def test_a_masked_action_checks_or_calls():
    barred, plain = (opponent_envs.leduc_v0.env(seat="first") for _ in range(2))
    barred.reset(seed=0)
    plain.reset(seed=0)
    for masked, allowed in zip((0, 2, 2, 2), (1, 2, 2, 1)):
        barred.step(masked)
        plain.step(allowed)
        assert (barred.state() == plain.state()).all()


def test_a_person_sees_the_other_card_only_at_a_showdown():
    env = opponent_envs.kuhn_v0.env(seat="first", match_length=3)
    env.reset(seed=0)
    texts = []
    for moves in ((1, 0), (1, 1)):
        env.batch.records["cards"] = (0, 2)
        for move in moves:
            env.step(move)
        texts.append(env.game.describe_to_player(env.batch.record(0)))
    assert "opponent: ?" in texts[0] and "J against ?, bet pass\nyou won 1" in texts[0]
    assert "opponent: ?" in texts[1] and "J against K, bet bet\nyou lost 2" in texts[1]
