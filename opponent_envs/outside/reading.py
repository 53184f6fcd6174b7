"""Reads a PettingZoo env's spaces, and its observations as flat rows."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

type Agent = Hashable
MASK = "action_mask"
MAX_FEATURES = 2**20


def without_mask(space: spaces.Space) -> spaces.Space:
    """Return the space of an observation's features."""
    if not (isinstance(space, spaces.Dict) and MASK in space.spaces):
        return space
    parts = {name: part for name, part in space.spaces.items() if name != MASK}
    return parts["observation"] if list(parts) == ["observation"] else spaces.Dict([*parts.items()])


def flat_box(space: spaces.Space, whose: str) -> spaces.Box:
    """Return the space of the rows that `flattener` makes."""
    if not space.is_np_flattenable:
        raise ValueError(f"{whose} is a {space}, which has no fixed size: pad it to a Box")
    if (width := spaces.flatdim(space)) > MAX_FEATURES:
        raise ValueError(f"{whose} has {width:,} features; the limit is {MAX_FEATURES:,}")
    box = spaces.flatten_space(space)
    assert isinstance(box, spaces.Box)
    return box


def flattener(space: spaces.Space) -> Callable[[Any], Any] | None:
    """Return what turns a value of this space into a row, or None if it is one already."""
    if isinstance(space, spaces.Box):
        return None if len(space.shape) == 1 else _ravel
    if isinstance(space, spaces.Discrete) and space.n <= 64:
        return partial(_one_hot, dict(enumerate(np.eye(space.n, dtype="f4"), int(space.start))))
    return partial(spaces.flatten, space)


def _ravel(value: Any) -> np.ndarray:
    return np.asarray(value).ravel()


def _one_hot(rows: dict[int, np.ndarray], value: Any) -> np.ndarray:
    return rows[int(value)]


def discrete_actions(env: Any, agent: Agent) -> spaces.Discrete:
    space = env.action_space(agent)
    if not isinstance(space, spaces.Discrete):
        raise ValueError(
            f"actions must be Discrete, but those of {agent} are {space}: "
            "ask the env for discrete actions, or wrap it so that it numbers them"
        )
    return space


def own_state(env: Any) -> np.ndarray | None:
    """Return the `state()` of an env that has been reset, as a row, or None if it has none."""
    if not callable(env.unwrapped.state):  # Some envs keep their data under this name.
        return None
    try:
        state = env.state()
    except NotImplementedError:
        return None
    except AttributeError as error:
        if error.name != "metadata":  # Which PettingZoo reads to say that there is no state.
            raise
        return None
    if isinstance(state, dict | tuple) and hasattr(env, "state_space"):
        state = spaces.flatten(env.state_space, state)
    return np.array(state, np.float32).ravel()
