import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from agent_zoo.quizbowl.humans import fit_humans, fit_population
from opponent_envs.quizbowl.populations import Population, buzz_word


def test_buzz_words_follow_the_stated_distribution():
    population = Population(1.0, np.log(3), np.log(2), 0, 0, 0, 0)  # At pace 1, Beta(1, 6).
    for draw in (0.0, 0.1, 0.5, 0.99):
        expected = max(np.ceil(1000 * stats.beta(1, 6).ppf(draw)), 1)
        assert buzz_word(population, 1.0, 1000, draw, np) == expected


def test_the_fit_recovers_a_known_population():
    rng = np.random.default_rng(0)
    player = np.repeat(np.arange(250), 16)
    pace, skill = rng.standard_normal((2, 250))[:, player]
    position = np.ceil(80 * rng.beta(1, np.exp(0.3 + 0.6 * pace)) ** (1 / 2.5))
    correct = rng.random(len(player)) < special.expit(
        position / 80 + 0.5 * pace + 0.8 * skill - 0.4
    )
    buzzes = pd.DataFrame(
        {"player": player, "position": position, "length": 80, "correct": correct}
    )
    fitted = fit_population(buzzes)
    assert fitted[:3] == pytest.approx((2.5, 0.3, 0.6), abs=0.12)
    assert fitted[3:] == pytest.approx((-0.4, 1.0, 0.5, 0.8), abs=0.3)


def test_too_few_players():
    with pytest.raises(ValueError, match="needs 20 players"):
        fit_humans(pd.DataFrame({"player": [1], "position": [3], "length": [9], "correct": [1]}))
