"""Spaces and hyperparameters as JSON. Decoding builds only what is listed here."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy

from agent_zoo.common.optimizers import CentredRMSprop
from agent_zoo.common.schedules import Decay, Interpolated
from agent_zoo.common.soap import Soap
from opponent_envs.toolkit import Layout, LayoutBox

_SCHEDULE_SAMPLES = 1001
_NUMBERS = ({int}, {float}, {int, float})


@cache
def _library_classes() -> dict[str, type]:
    candidates = {**vars(torch.optim), **vars(torch.nn.modules.activation)}
    bases = (torch.optim.Optimizer, torch.nn.Module)
    classes = {k: v for k, v in candidates.items() if isinstance(v, type) and issubclass(v, bases)}
    return {**classes, "CentredRMSprop": CentredRMSprop, "Soap": Soap}


def class_name(kind: type) -> str:
    """Return the name under which a class is stored: ours go by their own, others by module."""
    ours = kind.__module__.startswith("agent_zoo.")
    return kind.__name__ if ours else f"{kind.__module__}:{kind.__qualname__}"


def _subclasses(base: type) -> Iterator[type]:
    children: list[type] = base.__subclasses__()
    for child in children:
        yield child
        yield from _subclasses(child)


def find_class(name: str, base: type) -> type | None:
    """Return the latest subclass of `base` that this process has defined under a stored name.

    Nothing is imported. A script's class is the same whether the script is run or imported.
    """
    module, _, qualname = name.rpartition(":")
    found = None
    for kind in _subclasses(base):
        as_script = module and "__main__" in (module, kind.__module__)
        if class_name(kind) == name or (as_script and kind.__qualname__ == qualname):
            found = kind
    return found


def _is_stored_by_name(kind: type) -> bool:
    return issubclass(kind, BasePolicy) or getattr(kind, "stored_by_name", False)


def _decoded_class(stored: str, name: str) -> type:
    kind = _library_classes().get(stored) or find_class(stored, torch.nn.Module)
    if kind is None or not (stored in _library_classes() or _is_stored_by_name(kind)):
        raise ValueError(
            f"{name} holds {stored}, which is not ours: define or import that class first, "
            f"give its file to --plugin, or pass {name}= to load"
        )
    return kind


def encode_schedule(schedule: Any) -> Any:
    """Store a function of progress as its values, since its code cannot be stored safely."""
    if isinstance(schedule, Decay):
        return encode(schedule)
    if not callable(schedule):
        return float(schedule)
    if isinstance(schedule, Interpolated):
        return {"$schedule": list(schedule.values)}
    return {"$schedule": [float(schedule(left)) for left in np.linspace(1, 0, _SCHEDULE_SAMPLES)]}


def encode(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Mapping):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [encode(item) for item in value]
    if isinstance(value, slice):
        return {"$slice": encode([value.start, value.stop, value.step])}
    if isinstance(value, Decay):
        return {"$decay": [value.initial, value.updates]}
    if isinstance(value, type) and _library_classes().get(value.__name__) is value:
        return {"$class": value.__name__}
    if isinstance(value, type) and _is_stored_by_name(value):
        return {"$class": class_name(value)}
    # The weights are still saved; whoever loads them supplies the object again.
    return {"$foreign": getattr(value, "__qualname__", type(value).__qualname__)}


def decode(value: Any, name: str) -> Any:
    """Rebuild the argument `name`."""
    match value:
        case {"$schedule": values}:
            if not (isinstance(values, list) and {*map(type, values)} in _NUMBERS):
                raise ValueError(f"the $schedule of {name} must be a list of numbers: {values!r}")
            return Interpolated(values)
        case {"$slice": [*bounds]}:
            return slice(*bounds)
        case {"$decay": [int() | float() as initial, int() | float() as updates]}:
            return Decay(initial, updates)
        case {"$class": str(stored)}:
            return _decoded_class(stored, name)
        case {"$foreign": foreign} | {"$class": foreign}:
            raise ValueError(f"{name} holds {foreign}, which is not ours: pass {name}= to load")
        case dict():
            return {key: decode(item, name) for key, item in value.items()}
        case list():
            return [decode(item, name) for item in value]
    return value


def encode_space(space: spaces.Space) -> dict[str, Any]:
    if isinstance(space, spaces.Dict):
        return {"dict": {key: encode_space(part) for key, part in space.items()}}
    if isinstance(space, spaces.Discrete):
        return {"discrete": int(space.n)}
    if isinstance(space, spaces.MultiBinary):
        return {"multi_binary": encode(space.n)}
    if not isinstance(space, spaces.Box):
        raise ValueError(f"cannot store the space {space}")
    box = {"low": space.low.tolist(), "high": space.high.tolist(), "dtype": space.dtype.name}
    return box | {"layout": space.layout.to_json()} if isinstance(space, LayoutBox) else box


def decode_space(data: Mapping[str, Any]) -> spaces.Space:
    if "dict" in data:
        return spaces.Dict([(key, decode_space(part)) for key, part in data["dict"].items()])
    if "discrete" in data:
        return spaces.Discrete(data["discrete"])
    if "multi_binary" in data:
        return spaces.MultiBinary(data["multi_binary"])
    low, high = (np.array(data[bound], data["dtype"]) for bound in ("low", "high"))
    if "layout" in data:
        return LayoutBox(low, high, Layout.from_json(data["layout"]))
    return spaces.Box(low, high, dtype=low.dtype.type)
