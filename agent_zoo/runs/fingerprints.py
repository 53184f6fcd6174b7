"""Digests one object with all that it refers to: the user's code, data, weights and stored agents.

It is finer than a digest of files, so that editing a model does not outdate the task beside it.
"""

import dataclasses
import dis
import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from enum import Enum
from functools import cached_property, partial
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from agent_zoo.registry import AGENTS, Task, all_tasks, find_agent
from agent_zoo.runs.population import is_population, mixture_in
from agent_zoo.runs.sources import locate
from agent_zoo.runs.stored import key_of
from agent_zoo.runs.user_code import OUR_PACKAGES, code_of, digest, files_of
from opponent_envs.toolkit import find

_PLAIN = (type(None), str, bytes, Number, Enum, range, slice)
_ZOO = "zoo:"


def _is_a(value: Any, module: str, name: str) -> bool:
    """Do as `isinstance` does, without importing anything."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _is_users(module: str | None) -> bool:
    return module == "__main__" or module not in sys.modules or bool(files_of(module))


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    for instruction in dis.get_instructions(code):
        if isinstance(instruction.argval, CodeType):
            yield from _instructions(instruction.argval)
        elif instruction.opname != "NOP":
            yield instruction


def _imports_users_module(name: str) -> bool:
    package = name.partition(".")[0]
    if package in OUR_PACKAGES or package in sys.stdlib_module_names:
        return False
    spec = importlib.util.find_spec(package) if package else None
    return "-packages" not in ((spec and spec.origin) or "")


def _function_parts(function: FunctionType) -> list[Any]:
    """Read the bytecode, which is what runs even if the file has been edited since."""
    code, names = list(_instructions(function.__code__)), function.__globals__
    used = {each.argval for each in code if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    parts: list[Any] = [
        [(each.opname, each.argval) for each in code],
        {name: names[name] for name in sorted(used & names.keys()) if not name.startswith("__")},
        function.__defaults__,
        function.__kwdefaults__,
        vars(function),
    ]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # An empty cell.
            parts.append(cell.cell_contents)
    if any(_imports_users_module(each.argval) for each in code if each.opname == "IMPORT_NAME"):
        parts.append(code_of(files_of(function.__module__)))
    return parts


def _attributes(owner: Any) -> dict[str, Any]:
    """Leave out what Python and its libraries keep on a class or a module for themselves."""
    return {
        name: value
        for name, value in sorted(vars(owner).items())
        if (isinstance(value, FunctionType) and not name.startswith("__annotate"))
        or not name.startswith(("__", "_abc_"))
    }


def _class_parts(kind: type) -> list[Any]:
    if _is_users(kind.__module__):
        fields = getattr(kind, "model_fields", {})
        return [kind.__bases__, _attributes(kind), {k: v.default for k, v in fields.items()}]
    # A class that we make around a user's env holds what they registered.
    held = [each for each in vars(kind).values() if dataclasses.is_dataclass(type(each))]
    return [kind.__qualname__, held]


def _parts(value: Any) -> Any:
    """Return what an object is made of, leaving out what differs from process to process."""
    match value:
        case Mapping():
            return [*value.keys(), *value.values()]
        case list() | tuple():
            return value
        case type():
            return _class_parts(value)
        case ModuleType():
            return [_attributes(value) if _is_users(value.__name__) else value.__name__]
        case FunctionType() if _is_users(value.__globals__.get("__name__")):
            return _function_parts(value)
        case FunctionType():
            wrapped = getattr(value, "__wrapped__", None)
            return [value.__module__, value.__qualname__, wrapped]
        case MethodType():
            return [value.__func__, value.__self__]
        case partial():
            return [value.func, value.args, value.keywords]
        case property():
            return [value.fget]
        case cached_property():
            return [value.func]
    own = getattr(value, "__dict__", {})
    if isinstance(value, staticmethod | classmethod) or "__wrapped__" in own:
        return [value.__wrapped__]
    if _is_a(value, "torch", "Tensor"):
        return [value.detach().cpu().double().numpy()]
    if _is_a(value, "torch.nn", "Module"):
        settings = {k: v for k, v in own.items() if isinstance(v, _PLAIN) and k != "training"}
        return [type(value), settings, dict(value.named_children()), *value.state_dict().values()]
    if _is_a(value, "stable_baselines3.common.base_class", "BaseAlgorithm"):
        return [type(value), value.policy, getattr(value, "deterministic", None)]
    package = type(value).__module__.partition(".")[0]
    is_machinery = package in sys.stdlib_module_names and package != "__main__"
    if hasattr(type(value), "step") and not _is_users(type(value).__module__):
        is_machinery = True  # An env or an optimiser.
    if is_machinery and not isinstance(value, SimpleNamespace):
        return [type(value), getattr(value, "__name__", None)]
    slots = getattr(type(value), "__slots__", ()) if _is_users(type(value).__module__) else ()
    return [type(value), own, [getattr(value, name, None) for name in slots]]


def stored_digest(source: str | os.PathLike[str]) -> str:
    """Digest a file, or the weights of a run folder or a shipped agent, as they are now."""
    from agent_zoo.runs.folder import RunFolder

    try:
        path = locate(source)
        if is_population(path):
            members = mixture_in(path, os.fspath(source)).items()
            return key_of([(stored_digest(name.removeprefix("zoo:")), w) for name, w in members])
        with (RunFolder(path).weights_file if path.is_dir() else path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except ValueError, OSError:
        return Path(source).name


class Fingerprint(NamedTuple):
    """What an object held when it was read, and the files that it names."""

    content: str
    files: tuple[str | os.PathLike[str], ...]

    def digest(self) -> str:
        """Return a short name for it, with its files as they are now."""
        return digest(*map(str.encode, (self.content, *map(stored_digest, self.files))))


def fingerprint(value: Any) -> Fingerprint:
    """Read an object. Comments, layout, and the names and places of its files do not count."""
    content, waiting = hashlib.sha256(), [value]
    files: list[str | os.PathLike[str]] = []
    seen: dict[int, tuple[int, Any]] = {}  # It holds each object, so that no id is used again.
    while waiting:
        match value := waiting.pop():
            case str() if value.startswith(_ZOO):
                files.append(value.removeprefix(_ZOO))
            case os.PathLike():
                files.append(value)
            case _ if isinstance(value, _PLAIN):
                content.update(f"{value!r};".encode(errors="backslashreplace"))
            case np.ndarray() | np.generic() if value.dtype != object:
                content.update(f"{value.dtype}{value.shape}".encode() + value.tobytes())
            case np.ndarray():
                waiting.append(value.tolist())
            case Set():
                waiting.append(sorted(fingerprint(each).content for each in value))
            case _ if id(value) in seen:
                content.update(f"^{seen[id(value)][0]};".encode())
            case _:
                if not isinstance(value, tuple):  # Python shares equal tuples as it pleases.
                    seen[id(value)] = len(seen), value
                waiting += (parts := _parts(value))
                content.update(f"[{len(parts)};".encode())
    return Fingerprint(content.hexdigest(), tuple(files))


_registered: dict[int, tuple[Any, Fingerprint]] = {}


def _as_first_read(value: Any) -> Fingerprint:
    """Playing changes an opponent's memory, so all that is registered is read before any plays."""
    for task in all_tasks().values():
        for each in (*task.opponents.values(), value):
            if id(each) not in _registered:
                _registered[id(each)] = each, fingerprint(each)
    return _registered[id(value)][1]


def set_digest(task: Task, which: str) -> str:
    """Digest one of a task's sets of opponents."""
    return _as_first_read(task.opponent(which)).digest()


def agent_digest(name: str) -> str:
    """Digest the user's code behind a registered agent."""
    find_agent(name)
    row = AGENTS[name.partition("+")[0]]
    if id(row) not in _registered:
        _registered[id(row)] = row, fingerprint([row.learner, row.policy, row.arguments])
    return _registered[id(row)][1].digest()


def game_digest(env_id: str) -> str:
    """Digest the user's code behind a registered game."""
    entry = find(env_id)
    return digest(_as_first_read(entry.game_class).digest().encode(), repr(entry.defaults).encode())
