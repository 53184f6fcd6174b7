"""Statistics over a suite of tasks, after Agarwal et al. (2021).

Scores come as an array for each task, with a seed along its last axis.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import stdtrit

Scores = Sequence[np.ndarray]
_RESAMPLES = 2000
_ADAPTED = 0.9  # Of the way from a match's first game to its second half.


class Estimate(NamedTuple):
    """A value with its 95% interval, which is NaN if a task has only one seed."""

    value: float
    low: float
    high: float


def interquartile_mean(scores: Scores) -> np.ndarray:
    """Return the mean of the middle half of all runs. Each task weighs the same."""
    runs = np.concatenate(scores, -1)
    weights = np.concatenate([np.full(s.shape[-1], 1 / s.shape[-1] / len(scores)) for s in scores])
    order = runs.argsort(-1)
    shares = np.diff(weights[order].cumsum(-1).clip(0.25, 0.75), axis=-1, prepend=0.25)
    return 2 * (shares * np.take_along_axis(runs, order, -1)).sum(-1)


def probability_of_improvement(scores: Scores, others: Scores) -> np.ndarray:
    """Return the chance that a run beats one of the others' on a random task. A tie counts half."""
    signs = (
        np.sign(a[..., :, None] - b[..., None, :]) for a, b in zip(scores, others, strict=True)
    )
    return np.mean([(each.mean((-1, -2)) + 1) / 2 for each in signs], 0)


def bootstrapped(statistic: Callable[..., np.ndarray], *agents: Scores) -> Estimate:
    """Resample each task's seeds apart, and give Student's interval for the resamples' error.

    With so few seeds, percentiles of plain resamples are too narrow. For the same reason a
    resample has one seed fewer (McCarthy and Snowden, 1985).
    """
    value, counts = float(statistic(*agents)), [len(each) for scores in agents for each in scores]
    if min(counts) < 2:
        return Estimate(value, np.nan, np.nan)
    rng = np.random.default_rng(0)
    drawn = [
        [rng.choice(each, (_RESAMPLES, len(each) - 1)) for each in scores] for scores in agents
    ]
    # Only the tasks in the middle half count, and those unevenly.
    freedom = max(min(counts) - 1, (sum(counts) - len(counts)) // 4)
    half = float(stdtrit(freedom, 0.975) * np.sqrt(np.mean((statistic(*drawn) - value) ** 2)))
    return Estimate(value, value - half, value + half)


def games_to_adapt(by_game: Sequence[float], least_gain: float) -> float:
    """Return how many games pass until a rising fit has made 90% of its gain, or NaN with none."""
    fit = isotonic_regression(by_game).x
    gain = fit[len(fit) // 2 :].mean() - fit[0]
    return float(np.argmax(fit >= fit[0] + _ADAPTED * gain)) if gain > least_gain else np.nan
