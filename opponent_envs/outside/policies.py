"""The policy of an opponent that was registered with an outside game."""

import copy
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from opponent_envs.core.policies import Policy
from opponent_envs.core.turn import Turn


@dataclass
class Named:
    """A registered opponent. Like a script it can be pickled, even if it is a lambda."""

    policy: Policy

    def __call__(self, turn: Turn, rows: np.ndarray) -> Any:
        return self.policy(turn, rows)

    def __deepcopy__(self, memo: dict[int, Any]) -> Named:
        return Named(copy.deepcopy(self.policy, memo))

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(self.policy)

    def __setstate__(self, state: bytes) -> None:
        self.policy = cloudpickle.loads(state)
