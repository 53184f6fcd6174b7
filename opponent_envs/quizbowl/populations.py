"""Populations of simulated players: when they buzz, and how often they are right."""

from typing import Any, NamedTuple

import numpy as np

from opponent_envs.core.jit import rule

type Numbers = Any  # One number in a kernel, or an array of them outside.
type Maths = Any  # `math` in a kernel, since CUDA has no ufuncs, or `np` for arrays.

POOL_SIZE = 8192
MAX_PAST = 100  # A player has answered 0 to this many questions, log-uniformly.
PACE, SKILL, PAST_ANSWERS, PAST_WORDS, PAST_MISSES = range(5)  # The columns of a pool.


class Population(NamedTuple):
    """Each player has a `pace` and a `skill`, drawn from the standard normal distribution.

    The share of a question that it hears before buzzing is Kumaraswamy(shape, rate), where
    log(rate) = log_rate + pace_effect * pace. It is right with log-odds
    odds + odds_per_share * share + odds_per_pace * pace + odds_per_skill * skill.
    """

    shape: float
    log_rate: float
    pace_effect: float
    odds: float
    odds_per_share: float
    odds_per_pace: float
    odds_per_skill: float


IMPULSIVE = Population(3.0, 2.75, 0.5, -1.0, 2.0, 0.0, 0.7)
CONSERVATIVE = Population(8.0, 0.45, 0.5, 0.5, 2.0, 0.0, 0.7)
# From `agent-zoo quizbowl fit-humans`; docs/games/quizbowl.md gives the data and the check.
HUMANS = Population(1.914, -0.568, 0.649, 0.652, 0.603, 0.477, 0.537)
POPULATIONS = (IMPULSIVE, CONSERVATIVE, HUMANS)


@rule
def buzz_word(
    population: Population, pace: Numbers, length: Numbers, draw: Numbers, maths: Maths
) -> Numbers:
    """Turn a uniform draw into the number of words that a player hears before it buzzes."""
    rate = maths.exp(population.log_rate + population.pace_effect * pace)
    share = (1.0 - (1.0 - draw) ** (1.0 / rate)) ** (1.0 / population.shape)
    words = maths.ceil(share * length)
    return words + (words == 0)


@rule
def log_odds(population: Population, pace: Numbers, skill: Numbers, share: Numbers) -> Numbers:
    """Return a player's log-odds of being right after this share of a question."""
    at_start = population.odds + population.odds_per_pace * pace + population.odds_per_skill * skill
    return at_start + population.odds_per_share * share


@rule
def accuracy(
    population: Population, pace: Numbers, skill: Numbers, share: Numbers, maths: Maths
) -> Numbers:
    return 1.0 / (1.0 + maths.exp(-log_odds(population, pace, skill, share)))


def simulate(
    population: Population, traits: np.ndarray, lengths: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return a buzz's word and whether it is right, for each (pace, skill) column of `traits`."""
    pace, skill = traits
    words = buzz_word(population, pace, lengths, rng.random(len(lengths)), np)
    return words, rng.random(len(lengths)) < accuracy(population, pace, skill, words / lengths, np)


def pool(population: Population, lengths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw players with their pasts ahead of time: at each reset it would cost twenty steps."""
    traits = rng.standard_normal((2, POOL_SIZE))
    answers = ((MAX_PAST + 2) ** rng.random(POOL_SIZE)).astype(np.int64) - 1
    player = np.repeat(np.arange(POOL_SIZE), answers)
    words, right = simulate(population, traits[:, player], rng.choice(lengths, len(player)), rng)
    totals = (np.bincount(player, each, POOL_SIZE) for each in (words, ~right))
    return np.stack([*traits, answers, *totals], axis=1, dtype=np.float32)
