"""Every situation of a pitch, and where each pair of actions leads under the game's own rules."""

from typing import TYPE_CHECKING

import numpy as np

from opponent_envs.core.jit import kernel, rule, source_digest
from opponent_envs.core.record import LEFT, RIGHT, Record
from opponent_envs.soccer import rules
from opponent_envs.soccer.rules import ACTION_COUNT

if TYPE_CHECKING:
    from opponent_envs.soccer.game import Soccer

MAX_SITUATIONS = 2_000_000
DIGEST = source_digest([rules.advance], __name__)


@rule
def set_up(g: Record, situations: np.ndarray, number: int) -> None:
    g["carrier"] = situations[number, 0]
    for side in range(2):
        g["x"][side], g["y"][side] = (
            situations[number, 1 + 2 * side],
            situations[number, 2 + 2 * side],
        )


def _follow(records: np.ndarray, situations: np.ndarray, following: np.ndarray) -> None:
    g = records[0]
    for number in range(len(situations)):
        for left in range(ACTION_COUNT):
            for right in range(ACTION_COUNT):
                set_up(g, situations, number)
                g["actions"][LEFT, 0], g["actions"][RIGHT, 0], g["outcome"] = left, right, 0
                rules.advance(g, situations)
                after = len(situations) + (g["outcome"] < 0)
                following[number, left, right] = after if g["outcome"] else rules.situation(g, LEFT)


_follow = kernel(_follow, DIGEST)


class Board:
    """Situations are numbered as `rules.situation` does for the left side.

    Two further numbers are the left side's goal and the right side's.
    """

    def __init__(self, game: Soccer) -> None:
        cells = (game.width - 2, game.height)
        if (count := game.situation_count) > MAX_SITUATIONS:
            raise ValueError(f"this pitch has {count:,} situations; at most {MAX_SITUATIONS:,} fit")
        self.count, self.steps = count, game.max_steps
        # Columns: the carrier, then x and y of each side.
        self.situations = np.indices((2, *cells, *cells), np.int32).reshape(5, -1).T.copy()
        self.situations[:, [1, 3]] += 1
        self.following = np.empty((count, ACTION_COUNT, ACTION_COUNT), np.int32)
        _follow(game.template().reshape(1), self.situations, self.following)
        carrier, left_x, _, right_x, _ = self.situations.T
        deepest = np.maximum(left_x, game.width - 1 - right_x)
        starts = (deepest <= game.width // 2 - 1) & np.isin(carrier, game.first_carriers)
        self.starts = starts / starts.sum()

    def final_values(self) -> np.ndarray:
        """Return the left side's value of each number once the clock has run out."""
        return np.concatenate([np.zeros(self.count), [1.0, -1.0]])
