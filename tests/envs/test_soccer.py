import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opponent_envs import soccer_v0
from opponent_envs.core.batch import Batch
from opponent_envs.soccer.game import Soccer

NORTH, SOUTH, WEST, EAST, STAND = range(5)


def placed(left, right, carrier, **options):
    """Return a 9 x 6 game with the players on these cells. Its goal rows are 2 and 3."""
    env = soccer_v0.parallel_env(width=9, height=6, **options)
    env.reset(seed=0)
    g = env.batch.record(0)
    g["x"], g["y"] = zip(left, right)
    g["carrier"] = g["carrier_was"] = carrier
    g["was_at"] = left, (8 - right[0], right[1])
    g["rival_seen_at"] = right, (8 - left[0], left[1])
    return env, g


def step(env, left, right):
    """Step with the right player's action given as the left side sees it."""
    return env.step({"left_0": left, "right_0": {WEST: EAST, EAST: WEST}.get(right, right)})


def lit(env, observation, block):
    layout = env.observation_space("left_0").layout
    values = {layout.names[column]: observation[column] for column in layout[block]}
    return {name: value for name, value in values.items() if value}


@pytest.mark.parametrize(
    ("before", "actions", "after", "reward"),
    [
        (((2, 2), (6, 4), 0), (NORTH, WEST), ((2, 3), (5, 4), 0), 0),
        (((2, 5), (6, 0), 0), (NORTH, SOUTH), ((2, 5), (6, 0), 0), 0),  # Off the grid.
        (((1, 2), (7, 3), 0), (WEST, EAST), ((1, 2), (7, 3), 0), 0),  # Own goals are closed.
        (((7, 2), (1, 1), 1), (EAST, WEST), ((7, 2), (1, 1), 1), 0),  # No ball; wrong row.
        (((7, 3), (3, 3), 0), (EAST, STAND), ((8, 3), (3, 3), 0), 1),
        (((5, 5), (1, 2), 1), (STAND, WEST), ((5, 5), (0, 2), 1), -1),
        (((3, 3), (5, 3), 0), (EAST, WEST), ((3, 3), (5, 3), 1), 0),  # A tackle.
        (((3, 3), (4, 3), 1), (STAND, WEST), ((3, 3), (4, 3), 0), 0),  # Into a standing rival.
        (((3, 3), (4, 3), 0), (STAND, WEST), ((3, 3), (4, 3), 1), 0),  # Whoever moved.
        (((3, 3), (4, 3), 0), (EAST, WEST), ((4, 3), (3, 3), 0), 0),  # Swapping is allowed.
        (((3, 5), (3, 4), 0), (NORTH, NORTH), ((3, 5), (3, 4), 1), 0),  # Stopped by the wall.
    ],
)
def test_one_step(before, actions, after, reward):
    env, g = placed(*before)
    _, rewards, terminations, _, _ = step(env, *actions)
    assert (*zip(g["x"], g["y"]), g["carrier"]) == after
    assert rewards == {"left_0": reward, "right_0": -reward}
    assert terminations["left_0"] == (reward != 0)


def test_the_clock_terminates_in_a_tie():
    env, _ = placed((2, 2), (6, 4), 0)
    for _ in range(100):
        observations, _, terminations, truncations, infos = step(env, STAND, STAND)
    assert terminations["left_0"] and not truncations["left_0"]
    assert infos["left_0"]["outcome"] == 0
    assert lit(env, observations["left_0"], "situation")["clock"] == 1


# Exact values, from backward induction over all states.
@pytest.mark.parametrize(
    ("width", "height", "script", "wins", "losses", "steps"),
    [
        (27, 18, "offensive", 0.9706, 0.0000, 33.71),
        (27, 18, "defensive", 0.0005, 0.0002, 99.97),
        (9, 6, "offensive", 0.9902, 0.0000, 13.75),
        (9, 6, "defensive", 0.2802, 0.0392, 88.02),
    ],
)
@pytest.mark.parametrize("side", [0, 1])
def test_scripts_against_random_play(width, height, script, wins, losses, steps, side):
    games = 40_000
    players = [script, "random"] if side == 0 else ["random", script]
    batch = Batch(Soccer(width=width, height=height), games, *players)
    batch.reset(seed=side)
    outcomes, lengths = np.zeros(games), np.zeros(games)
    while not lengths.all():
        batch.step(restart_finished=True)
        first = (batch.status != 0) & (lengths == 0)
        outcomes[first], lengths[first] = batch.outcomes(side)[first], batch.records["steps"][first]
    for outcome, share in ((1, wins), (-1, losses)):
        error = np.sqrt(share * (1 - share) / games)
        assert np.mean(outcomes == outcome) == pytest.approx(share, abs=4 * error + 1e-4)
    assert lengths.mean() == pytest.approx(steps, abs=4 * lengths.std() / np.sqrt(games) + 0.005)


def test_starts():
    batch = Batch(Soccer(width=9, height=6), 20_000)
    batch.reset(seed=0)
    x, y = batch.records["x"], batch.records["y"]
    assert set(zip(x[:, 0], y[:, 0])) == {(x, y) for x in (1, 2, 3) for y in range(6)}
    assert set(zip(x[:, 1], y[:, 1])) == {(x, y) for x in (5, 6, 7) for y in range(6)}
    assert batch.records["carrier"].mean() == pytest.approx(0.5, abs=0.015)


def test_close_starts():
    batch = Batch(Soccer(width=1000, height=1000, close_starts=0.3), 20_000)
    batch.reset(seed=0)
    apart = np.maximum(*(np.abs(np.diff(batch.records[axis])) for axis in "xy"))
    assert apart.min() == 1
    assert np.mean(apart <= 3) == pytest.approx(0.3, abs=0.015)


def test_possession_reward_is_paid_for_a_tackle_but_is_no_outcome():
    env, _ = placed((3, 3), (5, 3), 1, possession_reward=0.5, max_cycles=1)
    _, rewards, _, _, infos = step(env, EAST, WEST)
    assert rewards == {"left_0": 0.5, "right_0": -0.5}
    assert infos["left_0"]["outcome"] == 0


def test_state_features():
    env, _ = placed((2, 4), (5, 0), 1)
    observation = step(env, NORTH, WEST)[0]["left_0"]
    assert lit(env, observation, "situation") == pytest.approx(
        {
            **{"x": 2 / 8, "y": 1, "rival_x": 4 / 8, "clock": 0.01},
            **{"pitch_x_min": 1 / 8, "pitch_x_max": 7 / 8, "pitch_y_max": 1},
            **{"own_goal_y_low": 2 / 5, "own_goal_y_high": 3 / 5},
            **{"rival_goal_x": 1, "rival_goal_y_low": 2 / 5, "rival_goal_y_high": 3 / 5},
            **{"rival_visible": 1, "rival_dx": 2 / 8, "rival_dy": -1, "rival_in_far_south": 1},
            **{"in_far_north": 1, "at_north_edge": 1, "without_ball_rival_at_+2_-3": 1},
        }
    )
    paper = gym.make("opponent_envs/Soccer-v0", features="paper").observation_space.layout
    assert len(paper["situation"]) == 15 + 1


def test_opponent_features():
    env, _ = placed((3, 3), (6, 3), 1)
    step(env, STAND, WEST)  # It carries the ball toward me and my goal,
    step(env, EAST, WEST)  # is tackled where it stands,
    observation = step(env, STAND, EAST)[0]["left_0"]  # and runs home.
    assert lit(env, observation, "history") == pytest.approx(
        {
            "tally_with_ball_toward_me": 0.2 * 0.8,
            "tally_with_ball_toward_my_goal": 0.2 * 0.8,
            "tally_with_ball_stand": 0.2,
            "tally_without_ball_toward_own_goal": 0.2,
            "last_without_ball_toward_own_goal": 1,
            "previous_with_ball_stand": 1,
            "last_action_east": 1,
            "rival_lost_ball": 0.1,
        }
    )


def test_fog_shows_the_movement_and_not_the_action():
    for options, seen in (({}, "last_action_north"), ({"sight": 9}, "last_action_stand")):
        env, _ = placed((3, 3), (6, 5), 1, **options)
        assert seen in lit(env, step(env, STAND, NORTH)[0]["left_0"], "history")


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.integers(4, 12), st.integers(2, 9), st.sampled_from([0, 1]), st.integers(0, 2**64))
def test_players_stay_apart_and_on_the_pitch(width, height, close_starts, seed):
    game = Soccer(width=width, height=height, close_starts=close_starts)
    batch = Batch(game, 32, "random", {"random": 1, "mixed": 1})
    batch.reset(seed)
    for _ in range(110):
        batch.step(restart_finished=True)
        x, y, scored = batch.records["x"], batch.records["y"], batch.outcomes(0) != 0
        assert ((x[:, 0] != x[:, 1]) | (y[:, 0] != y[:, 1])).all()
        assert ((y >= 0) & (y < height)).all()
        assert (((x <= 0) | (x >= width - 1)).any(axis=1) == scored).all()
        assert (batch.rewards[:, 0] == batch.outcomes(0)).all()


@pytest.mark.parametrize(
    "options", [{"width": 3}, {"height": 10**9}, {"width": 9.5}, {"features": "all"}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}=.*should be"):
        soccer_v0.env(**options)


def test_text_and_picture_show_the_players_where_they_are():
    env, _ = placed((2, 5), (7, 2), 1, render_mode="ansi")
    lines = env.render().splitlines()
    assert lines[1] == "# . l . . . . . #"
    assert lines[4] == "| . . . . . . R |"
    picture = placed((2, 5), (7, 2), 1, render_mode="rgb_array")[0].render()
    cell = picture.shape[1] // 9
    red, _, blue = picture[-cell * 11 // 2, cell * 5 // 2].astype(int)
    assert blue > red + 100


@pytest.mark.parametrize(
    ("style", "covered"),
    [
        # Its rival goes north, north, south, south, north, south. A first guess is by `lean`.
        ("learns=1", "SNNSSN"),
        ("learns=-1", "SSSNNS"),
        ("learns=0.2", "SNNNSN"),  # The mean runs 0.2, 0.36, 0.088, -0.13, 0.096.
        ("learns=1,order=1", "SSNNSS"),
        ("learns=1,trust=0", "SSSSSS"),
    ],
)
def test_a_keeper_learns_within_a_match_and_forgets_after_it(style, covered):
    pitch = {"width": 9, "height": 6, "max_steps": 1, "match_length": 6, "kick_off": "left"}
    env = gym.make(
        "opponent_envs/Soccer-v0", opponent=f"keeper(lean=0,{style})", labels=True, **pitch
    )
    for seed in range(2):
        env.reset(seed=seed)
        record, guesses = env.unwrapped.batch.record(0), ""
        for row in "NNSSNS":
            # The carrier is a step from the mouth, and the keeper stands in its south row.
            record["x"], record["y"] = (6, 7), (3 if row == "N" else 2, 2)
            guesses += {0: "N", 4: "S"}[env.step(3)[4]["opponent_action"]]
        assert guesses == covered
