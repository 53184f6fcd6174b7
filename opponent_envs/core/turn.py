"""What a seated player is shown when it is asked to act."""

from dataclasses import dataclass, fields

import numpy as np


def draw(weights: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """Pick a column of each row in proportion to its weights, given a draw in [0, 1) for each."""
    cumulative = weights.cumsum(1)
    return (cumulative <= uniforms[:, None] * cumulative[:, -1:]).sum(1)


@dataclass(frozen=True)
class Turn:
    """What a policy may know. Every array has a row per player; a team's rows are adjacent."""

    observations: np.ndarray
    masks: np.ndarray
    game_ids: np.ndarray  # The game's place in the batch, to index memory with.
    game_start: np.ndarray
    match_start: np.ndarray  # The first step of this player in its match.
    uniforms: np.ndarray  # In [0, 1), from the game's own stream.

    def draw(self, weights: np.ndarray) -> np.ndarray:
        """Pick an action for each row, in proportion to its weights."""
        return draw(weights, self.uniforms)

    def select(self, rows: np.ndarray) -> Turn:
        """Keep the rows marked true."""
        if np.count_nonzero(rows) == len(rows):
            return self
        return Turn(*(getattr(self, field.name)[rows] for field in fields(self)))
