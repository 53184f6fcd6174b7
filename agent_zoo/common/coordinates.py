"""Which features are coordinates. Their differences are inputs, and novelty counts over them."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from opponent_envs.toolkit import features_space, layout_of

Axes = Sequence[Sequence[int]]  # The columns that lie along each axis.
_MAX_COLUMNS = 64


def coordinate_axes(space: spaces.Space, given: Axes | None) -> list[list[int]]:
    """Return the given axes, checked, or else those of the space's layout."""
    if given is None:
        return [list(axis) for axis in getattr(layout_of(space), "coordinates", ())]
    columns = range(spaces.flatdim(features_space(space)))
    try:
        axes = [[columns[columns.index(column)] for column in axis] for axis in given]
    except TypeError, ValueError:
        axes = [[]]
    if not all(axes) or sum(map(len, axes)) > _MAX_COLUMNS:
        raise ValueError(
            f"coordinates lists the columns of each axis, as in [[0, 2], [1, 3]]: at most "
            f"{_MAX_COLUMNS} in all, from 0 to {len(columns) - 1}; not {given!r}"
        )
    return axes


def axis_units(space: spaces.Space, axes: Axes) -> list[float]:
    """Return each axis's largest finite bound, or 1 if it has none."""
    box = features_space(space)
    assert isinstance(box, spaces.Box)
    bounds = np.abs(np.stack([box.low.ravel(), box.high.ravel()]).astype(float))
    bounds[bounds > 1e30] = 0  # Gymnasium's envs also write infinity as the largest float.
    return [float(bounds[:, list(axis)].max()) or 1.0 for axis in axes]
