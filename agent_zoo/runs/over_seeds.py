"""Shows a figure over training seeds: as text with its interval, or as a curve with its band."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from agent_zoo.evaluation.scores import margin

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SEEDS_LISTED = 5


def with_margin(
    values: ArrayLike, digits: int = 3, bounds: tuple[float, float] | None = None
) -> str:
    """Return the mean of a value for each seed, ± Student's 95% interval.

    Where that would leave `bounds`, the range that a value can take, the seeds themselves follow
    the mean, as in "51.3 (3.0, 70.2, 80.7)"; or, for more than five, the interval cut to the range.
    """
    seeds = np.asarray(values, float)
    mean, half, (low, high) = seeds.mean(), margin(seeds), bounds or (-math.inf, math.inf)

    def text(value: float) -> str:
        return f"{value:z.{digits}f}"

    if math.isnan(half):
        return text(mean)
    if low <= mean - half and mean + half <= high:
        return f"{text(mean)} ± {text(half)}"
    if len(seeds) <= _SEEDS_LISTED:
        return f"{text(mean)} ({', '.join(map(text, np.sort(seeds)))})"
    return f"{text(mean)} ({text(max(mean - half, low))} to {text(min(mean + half, high))})"


def as_label(text: str) -> str:
    """Matplotlib reads "$" as mathematics, and hides a label that starts with "_"."""
    return ("\N{ZERO WIDTH SPACE}" if text.startswith("_") else "") + text.replace("$", r"\$")


def draw_band(axes: Axes, places: ArrayLike, seeds: ArrayLike, label: str, number: int) -> None:
    """Plot the mean of `seeds` (seeds x places), with a band from the worst seed to the best.

    :param label: shown in a legend exactly as it is.
    :param number: the curve's place among its neighbours, which sets its colour and its dashes.
    """
    values = np.asarray(seeds, float)
    colour, style = f"C{number % 10}", ("-", "--", ":")[number // 10 % 3]
    axes.plot(places, values.mean(0), style, color=colour, label=as_label(label))
    axes.fill_between(places, values.min(0), values.max(0), color=colour, alpha=0.12, lw=0)
