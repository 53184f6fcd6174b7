"""Keeps a seated model's memory still in the games where it is not its turn."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from opponent_envs.core.models import ModelPolicy
from opponent_envs.core.turn import Turn

if TYPE_CHECKING:
    from opponent_envs.core.policies import Policy


def waiting(policy: Policy) -> Policy:
    """Return the policy as one whose memory stands still where it is not its turn."""
    return _Waiting(policy) if isinstance(policy, ModelPolicy) else policy


def plain_model_policy(policy: Policy) -> ModelPolicy | None:
    """Return the seated model's policy, if that model is shown each player's row as it is."""
    seated = policy.policy if isinstance(policy, _Waiting) else policy
    return seated if isinstance(seated, ModelPolicy) and seated.reads_rows_as_they_are else None


@dataclass(frozen=True)
class _Waiting:
    """A model with a memory is shown every game, but here only some of them may be at its turn."""

    policy: ModelPolicy

    @property
    def state(self) -> Any:
        return self.policy.state

    def __call__(self, turn: Turn, rows: np.ndarray) -> Any:
        policy = self.policy
        state, frames = policy.state, dict(policy._frames)
        actions = policy(turn, rows)
        if np.count_nonzero(rows) < len(rows):
            playing = rows[:: policy._players_per_row]
            policy.state = _merged(state, policy.state, playing, policy._from_sb3)
            policy._frames = _merged(frames, policy._frames, playing, False)
        return actions


def _merged(before: Any, after: Any, playing: np.ndarray, layers_first: bool) -> Any:
    """Take the playing rows from `after`, and the others from `before`."""
    if before is None or before is after:
        return after
    if isinstance(after, dict):
        return {k: _merged(before.get(k), part, playing, layers_first) for k, part in after.items()}
    if isinstance(after, np.ndarray) and len(playing) in after.shape[:2]:
        # SB3's recurrent states are (layer, row, unit).
        axis = int(after.ndim > 1 and (layers_first or len(after) != len(playing)))
        return np.where(playing.reshape(-1, *[1] * (after.ndim - 1 - axis)), after, before)
    if isinstance(after, list) and len(before) == len(after) == len(playing):
        return [new if plays else old for old, new, plays in zip(before, after, playing)]
    if type(after) in (tuple, list) and len(before) == len(after):
        return type(after)(_merged(*pair, playing, layers_first) for pair in zip(before, after))
    return after  # It has no part for each game.
