"""Exact values, beside published ones and OpenSpiel's, and the players that are built on them."""

import json

import numpy as np
import pyspiel
import pytest
import torch
from open_spiel.python import policy
from open_spiel.python.algorithms import best_response
from typer.testing import CliRunner

import agent_zoo
import opponent_envs
from agent_zoo.benchmark.references import solved
from agent_zoo.benchmark.scoring import play_matches
from agent_zoo.cli.main import app
from agent_zoo.registry import find_task
from opponent_envs.poker import BayesianPlayer, Kuhn, Leduc, RestrictedNash
from opponent_envs.toolkit import find

KUHN, LEDUC = "opponent_envs/Kuhn-v0", "opponent_envs/Leduc-v0"


def solve(*words):
    result = CliRunner().invoke(app, ["solve", *words, "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def chips(env_id, player, games, **options):
    """Return each match's real chips a hand, with all their luck."""
    batch = find(env_id).setup(**options).batch(games, player)
    batch.reset(0)
    batch.play_out()
    return batch.returns / batch.episode.match_length


def assert_mean(sample, expected):
    assert sample.mean() == pytest.approx(expected, abs=4 * sample.std() / len(sample) ** 0.5)


@pytest.mark.parametrize(("game", "value"), [("kuhn", -1 / 18), ("leduc", -0.085606424078)])
def test_the_value_of_the_game(game, value):
    found = solve(game)
    assert found["value"] == 0
    assert found["by_seat"] == pytest.approx({"first": value, "second": -value}, abs=1e-9)
    for seat, sign in (("first", 1), ("second", -1)):
        response = solve(game, "--opponent", "equilibrium", "--seat", seat)
        assert response["value"] == pytest.approx(sign * value, abs=1e-9)
        assert response["exploitability"] == pytest.approx(0, abs=1e-9)


def test_kuhns_equilibrium_is_of_the_known_family():
    bets = {state: probs.get("bet", 0) for state, probs in solve("kuhn")["strategy"].items()}
    gamma = bets["K:"]
    found = [bets[state] for state in ("J:", "Q: pass bet", "Q: bet", "J: pass")]
    assert found == pytest.approx([gamma / 3, (1 + gamma) / 3, 1 / 3, 1 / 3])


@pytest.mark.parametrize(("game", "nash_conv"), [("kuhn", 0.9167), ("leduc", 4.7472)])
def test_uniform_play_is_as_exploitable_as_openspiel_finds(game, nash_conv):
    found = solve(game, "--opponent", "random")
    assert 2 * found["exploitability"] == pytest.approx(nash_conv, abs=1e-4)


@pytest.mark.parametrize(
    ("mixture", "floor", "ceiling"),
    [
        ("gscu-v0/seen", 0.0189, 0.0822),
        ("gscu-v0/unseen", -0.0072, 0.0128),
        ("gscu-v0", -0.0256, 0.0475),
        ("pace-v0/train", -0.0112, 0.0804),
        ("pace-v0/held-out", 0.0214, 0.0769),
    ],
)
def test_kuhns_populations(mixture, floor, ceiling):
    found = solve("kuhn", "--opponent", mixture, "--seat", "first")
    assert (found["best_fixed"], found["upper_bound"]) == pytest.approx((floor, ceiling), abs=5e-5)


@pytest.mark.parametrize("name", ["kuhn-pace-v0", "leduc-archetypes-v0", "leduc-networks-v0"])
def test_a_tasks_reference_scores_are_the_exact_ones(name):
    task = find_task(name)
    exact = solved(task.model_copy(update={"references": {}}))
    assert exact.keys() == task.references.keys()
    for which, reference in task.references.items():
        marks = exact[which].floor, exact[which].ceiling
        assert (reference.floor, reference.ceiling) == pytest.approx(marks, abs=5e-5)


def test_a_best_response_to_an_archetype_is_openspiels():
    game, tree = pyspiel.load_game("leduc_poker"), Leduc.tree
    base, change = Leduc.script_terms()[Leduc.scripts.index("bluffing")]
    ours = dict(zip(map(tree.name, tree.info_states), base + 0.7 * change))
    table = policy.TabularPolicy(game)
    for state, row in zip(table.states, table.action_probability_array):
        own = "JQK"[state.history()[state.current_player()] // 2]
        name = f"{own}:"
        for move in state.full_history()[2:]:
            dealt = move.player == pyspiel.PlayerId.CHANCE
            name += (
                f" / {'JQK'[move.action // 2]}:" if dealt else f" {tree.action_names[move.action]}"
            )
        row[:] = ours[name]
    for player, seat in enumerate(("first", "second")):
        value = best_response.BestResponsePolicy(game, player, table).value(
            game.new_initial_state()
        )
        (found,) = Leduc(seat=seat).best_responses("bluffing(strength=0.7)")
        assert found.value == pytest.approx(value)


@pytest.mark.parametrize(
    ("game", "env_id", "opponent"),
    [
        (Kuhn(), KUHN, "undominated(alpha=0.9,beta=0.1,gamma=0.3,eta=0.8,xi=0.05)"),
        *((Leduc(), LEDUC, script) for script in (*Leduc.scripts, "random")),
    ],
)
def test_a_best_response_earns_its_value_at_the_table(game, env_id, opponent):
    player, (response,) = RestrictedNash(game, opponent, 1), game.best_responses(opponent)
    assert_mean(chips(env_id, player, 20_000, opponent=opponent, match_length=10), response.value)
    score = agent_zoo.evaluate(player, env_id, 100, opponent=opponent)
    assert score.interval == pytest.approx((response.value,) * 2, abs=1e-7)


@pytest.mark.parametrize("options", [{}, {"switch_per_game": 0.3}, {"adaptive": True}])
@pytest.mark.parametrize("player", ["loose", "random", lambda turn: 2 * (turn.uniforms < 0.7)])
def test_scores_with_less_luck_have_the_same_mean(player, options):
    options = {"opponent": {"tight": 1, "aggressive": 3}, "match_length": 5, **options}
    real = chips(LEDUC, player, 100_000, **options)
    score = agent_zoo.evaluate(player, LEDUC, 20_000, **options)
    error = np.hypot(real.std() / len(real) ** 0.5, np.diff(score.interval)[0] / 4 / 5)
    assert score.reward_per_game == pytest.approx(real.mean(), abs=4 * error)


def test_equilibrium_play_scores_a_known_value_on_the_task():
    task = find_task("kuhn-pace-v0")
    played = play_matches("equilibrium", task, 500, opponent=task.opponent("held-out")).results
    assert played.mean() == pytest.approx(-1 / 18, abs=0.005)


def test_an_agent_without_a_memory_can_be_solved():
    env = opponent_envs.make_vec_env(LEDUC, 2, per_agent=True)
    agent = agent_zoo.MAPPO("MlpPolicy", env, history=False, seed=0)
    (response,) = Leduc().best_responses(agent)  # Untrained, it is nearly uniform.
    assert response.value == pytest.approx(4.7472 / 2, abs=0.05)
    with pytest.raises(ValueError, match="reads its history"):
        Leduc().best_responses(agent_zoo.MAPPO("MlpPolicy", env, seed=0))


@pytest.mark.parametrize("game", [Kuhn(seat="first"), Leduc()])
def test_a_restricted_nash_response_trades_safety_for_gain(game):
    prior = game.default_opponent
    players = [RestrictedNash(game, prior, confidence) for confidence in (0, 0.5, 0.9, 1)]
    risks = [each.exploitability for each in players]
    assert risks[0] == pytest.approx(0, abs=1e-8) and risks[-1] > 0.05
    assert (np.diff(risks) > -1e-8).all()
    other_seat = type(game)(seat={"first": "second"}.get(game.seat, game.seat))
    taken = other_seat.best_responses(players[2])[0].value - other_seat.equilibrium_value()
    assert taken == pytest.approx(risks[2], abs=1e-7)
    with pytest.raises(ValueError, match="probability"):
        RestrictedNash(game, prior, 2)


def test_the_bayesian_players_posterior():
    prior = {"undominated(eta=0.2,xi=0.1)": 1, "undominated(eta=0.6,xi=0.9)": 3}
    player, state = BayesianPlayer(Kuhn(), prior), None
    env = opponent_envs.kuhn_v0.parallel_env(seat="first", match_length=9)
    row = env.reset(seed=0)[0]["left_0"]
    # A queen folds to a bet: a king's, or a bluff. Then a king's bet is called by a queen.
    for cards, moves in (((1, 0), (0, 1, 0)), ((2, 1), (1, 1)), ((0, 1), (0,))):
        env.batch.records["cards"] = cards
        for move in moves:
            state = player.predict(row, state)[1]
            row = env.step(dict.fromkeys(env.agents, move))[0]["left_0"]
    odds = np.array([1 * (1 + 0.1) * 0.2, 3 * (1 + 0.9) * 0.6])
    assert player.predict(row, state)[1][0][0] == pytest.approx(odds / odds.sum())


@pytest.mark.parametrize(("game", "env_id"), [(Kuhn(), KUHN), (Leduc(), LEDUC)])
def test_the_bayesian_player_goes_from_the_floor_towards_the_ceiling(game, env_id):
    task = find_task("kuhn-pace-v0").model_copy(
        update={"game": env_id, "options": {"match_length": 200}}
    )
    prior = game.default_opponent
    results = play_matches(BayesianPlayer(game, prior), task, 300, opponent=prior).results
    floor, ceiling = (
        game.best_fixed_value(prior),
        np.mean([r.value for r in game.best_responses(prior)]),
    )
    assert_mean(results[:, 0], floor)
    assert floor + 0.7 * (ceiling - floor) < results[:, -20:].mean() <= ceiling


@pytest.mark.parametrize(("delta", "value"), [(None, -1.25), (1, -5 / 3)])
def test_a_q_learner_values_an_action_at_its_mean(delta, value):
    """A jack's bet wins 1 a quarter of the time, and else loses 2. A clipped error ends lower."""
    options = {"opponent": "undominated(eta=0.5,xi=0)", "seat": "first"}
    env = opponent_envs.make_vec_env(KUHN, 256, 0, **options)
    exploring = {"exploration_initial_eps": 1, "exploration_final_eps": 1, "exploration_hold": 1}
    model = agent_zoo.OpponentDQN("PlainPolicy", env, huber_delta=delta, seed=0, **exploring)
    rows = env.reset()
    jack = rows[rows[:, env.observation_space.layout.index("card_J")] == 1][:1]
    model.learn(200_000)
    assert model.q_net(torch.as_tensor(jack))[0, 1].item() == pytest.approx(value, abs=0.1)


def test_scores_stay_fair_when_the_opponent_follows_the_seat():
    def by_seat(turn):
        return (turn.observations[:, 3] > 0).astype(int)

    types = ("undominated(alpha=1,beta=0,gamma=0)", "undominated(eta=0,xi=1)")
    options = {"opponent": dict.fromkeys(types, 1), "match_length": 2, "adaptive": True}
    real = chips(KUHN, by_seat, 500_000, **options)
    score = agent_zoo.evaluate(by_seat, KUHN, 200_000, **options)
    assert score.reward_per_game == pytest.approx(real.mean(), abs=0.004)
