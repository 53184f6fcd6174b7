"""Asks a population's networks in one call: for small ones, a call costs more than its arithmetic.

An agent without a memory may have a `stack_key`. Those whose keys are equal are given to the
`stacked(agents, deterministic)` of one of them. That returns a function of (agent, row, ...)
observations, masks and uniforms, which gives (agent, row) actions.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from opponent_envs.core.models import ModelPolicy
from opponent_envs.core.policies import Policy
from opponent_envs.core.turn import Turn
from opponent_envs.core.waiting import plain_model_policy

_MIN_PLAYING = 8  # A stack's call costs about as much as so many of its agents' own.
_MAX_ROWS_EACH = 256  # Each agent is padded to the most rows that any has.


class Stack:
    def __init__(self, policies: Mapping[int, ModelPolicy], type_count: int) -> None:
        self.kinds, first = [*policies], next(iter(policies.values()))
        models = [policy.model for policy in policies.values()]
        self._decide = first.model.stacked(models, bool(first.deterministic))
        self._places = np.full(type_count + 1, -1)  # By type. The last is for rows that do not act.
        self._places[self.kinds] = range(len(policies))

    def asked(self, types: np.ndarray) -> tuple[int, Policy, np.ndarray] | None:
        """Return a type to name it by, its policy and its rows, if it is the quicker way."""
        rows = (places := self._places[types]) >= 0
        counts = np.bincount(agents := places[rows], minlength=len(self.kinds))
        if np.count_nonzero(counts) < _MIN_PLAYING or counts.max() > _MAX_ROWS_EACH:
            return None
        slots = np.empty_like(agents)
        firsts = (counts.cumsum() - counts).repeat(counts)
        slots[agents.argsort(kind="stable")] = np.arange(len(agents)) - firsts
        # Padding repeats a real row, so that some action is allowed in it.
        shown = np.full((len(counts), counts.max()), rows.argmax())
        shown[agents, slots] = rows.nonzero()[0]

        def policy(turn: Turn, rows: np.ndarray) -> np.ndarray:
            seen = turn.observations, turn.masks, turn.uniforms
            return self._decide(*(part[shown] for part in seen))[agents, slots]

        return self.kinds[0], policy, rows


def stacks_of(policies: Mapping[int, Policy], type_count: int) -> list[Stack]:
    """Stack those that can be. Their weights are copied, so nobody may be able to change them."""
    alike: dict[Any, dict[int, ModelPolicy]] = defaultdict(dict)
    for kind, policy in policies.items():
        seated = plain_model_policy(policy)
        if seated and (key := getattr(seated.model, "stack_key", None)):
            alike[key, bool(seated.deterministic)][kind] = seated
    return [Stack(each, type_count) for each in alike.values() if len(each) >= _MIN_PLAYING]
