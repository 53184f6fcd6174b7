"""Copies an env with everything that was set on it after it was made."""

import copy
import pickle
from typing import Any

from gymnasium.utils import EzPickle


def faithful_copy[Env](env: Env, memo: dict[int, Any] | None = None) -> Env:
    """Like `deepcopy`, which would rebuild an `EzPickle` env from its constructor's arguments."""
    memo = {} if memo is None else memo
    inner = getattr(env, "unwrapped", env)
    if isinstance(inner, EzPickle) and id(inner) not in memo:
        _take_over(copy.copy(inner), inner, memo)
    return copy.deepcopy(env, memo)


def _take_over(rebuilt: Any, original: Any, memo: dict[int, Any]) -> None:
    """Copy each attribute across. What cannot be copied, such as a font, stays as rebuilt."""
    memo[id(original)] = rebuilt
    memo.setdefault(id(memo), [])  # deepcopy's list of what must stay alive, which is never undone.
    for name, value in vars(original).items():
        known = len(memo)
        try:
            vars(rebuilt)[name] = copy.deepcopy(value, memo)
        except TypeError, pickle.PicklingError:
            for half_made in list(memo)[known:]:
                del memo[half_made]
            if name not in vars(rebuilt):
                raise ValueError(
                    f"the env's {name} cannot be copied: give a function that makes the env"
                ) from None
            if type(own := vars(rebuilt)[name]) is type(value) and hasattr(value, "__dict__"):
                _take_over(own, value, memo)
