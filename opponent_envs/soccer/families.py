"""Named mixtures. A versioned one never changes: other members make a new version."""

import numpy as np

from opponent_envs.core.styles import POPULATION_SIZE, grid, population

_draws = np.random.RandomState(0)  # NumPy never changes this generator's streams.
_PAIRS = POPULATION_SIZE // 2


def _lapses() -> np.ndarray:
    """Return how often each member breaks a habit: mostly seldom, and a few one time in four."""
    # The second term keeps any two members from being the same.
    return _draws.beta(0.3, 6, POPULATION_SIZE) + _draws.permutation(POPULATION_SIZE) / 4000


# In pairs that differ in the sign of `learns`, so that no fixed choice of a row gains anything.
_KEEPERS = population(
    "keepers-v1",
    "keeper",
    learns=np.outer(_draws.uniform(0.2, 1, _PAIRS), [1, -1]).ravel(),
    trust=_draws.uniform(0.8, 1, _PAIRS).repeat(2),
)
_DUELLISTS = population(
    "duellists-v1",
    "feinter",
    guesses=[1] * POPULATION_SIZE,
    # Each habit is north or south in turn, with lapses.
    lean=abs(np.resize([0, 1], POPULATION_SIZE) - _lapses()),
    cut=abs(np.resize([0, 0, 1, 1], POPULATION_SIZE) - _lapses()),
    feint=np.resize([0] * 4 + [1] * 4, POPULATION_SIZE),
)

MIXTURES = {
    "mixed": {"offensive": 0.5, "defensive": 0.5},
    "keepers-v0/train": grid("keeper", lean=(0, 1)),
    "keepers-v0/held-out": grid("keeper", lean=(0.15, 0.85)),
    "duellists-v0/train": grid("feinter", guesses=[1], lean=(0, 1), cut=(0, 1), feint=(0, 1)),
    "duellists-v0/held-out": grid(
        "feinter", guesses=[1], lean=(0.1, 0.9), cut=(0.1, 0.9), feint=[-1]
    ),
    **_KEEPERS,
    "keepers-v1/new-kinds": grid(
        "keeper", learns=(-1, -0.6, -0.3, 0.3, 0.6, 1), trust=(0.82, 0.87, 0.93, 0.98), order=[1]
    ),
    **_DUELLISTS,
    "duellists-v1/new-kinds": {
        **grid("feinter", guesses=[1], lean=(0, 0.1, 0.9, 1), cut=(0, 0.1, 0.9, 1), feint=[-1]),
        **grid("keeper", lean=(0.05, 0.95)),
        **grid("feinter", cut=(0.05, 0.95), feint=(-1, 0, 1)),
    },
    "biased-v0/train": grid("biased", toward=range(5), bias=[0.3]),
    "biased-v0/held-out": grid("biased", toward=range(5), bias=(0.15, 0.5)),
}
