"""What `agent-zoo benchmark` takes: a zoo agent's name, a trained agent, or a user's code."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, NamedTuple

from agent_zoo.registry import AGENTS, Task, find_agent, load_plugins, plugin_sources
from agent_zoo.registry.plugins import HINT, import_file, import_module
from agent_zoo.runs.fingerprints import Fingerprint, agent_digest, fingerprint, stored_digest
from agent_zoo.runs.loading import load
from agent_zoo.runs.population import is_population
from agent_zoo.runs.sources import shipped_agents
from agent_zoo.runs.stored import key_of
from agent_zoo.runs.user_code import code_of, digest, files_of, module_of
from opponent_envs.toolkit import signature_of


@dataclass(frozen=True)
class Entrant:
    """Plain text, so that any process can open it again."""

    source: str
    name: str
    kind: Literal["zoo", "stored", "object", "method"]
    content: str = ""  # A digest of the files that it was read from.

    @classmethod
    def named(cls, text: str) -> Entrant:
        """Read SOURCE, or NAME=SOURCE."""
        load_plugins()
        if Path(text).exists() or not (match := re.fullmatch(r"(\w[\w.+-]*)=(.+)", text)):
            return cls._of(text)
        return replace(cls._of(match[2]), name=match[1])

    @classmethod
    def _of(cls, source: str) -> Entrant:
        if source.partition("+")[0] in AGENTS:
            find_agent(source)
            return cls(source=source, name=source, kind="zoo")
        if source in shipped_agents() or Path(source).exists():
            if source.endswith(".py"):
                raise ValueError(f"name the agent in the file too, as in {source}:agent")
            if is_population(Path(source)):
                raise ValueError(f"{source} is a population: enter one of its members' files")
            name = "-".join(Path(source.removesuffix(".zip")).parts[-2:])
            name = re.sub(r"[^\w.+-]+", "-", name).strip(".-") or "agent"
            return cls(source=source, name=name, kind="stored", content=stored_digest(source))
        if not (match := re.fullmatch(r".+:(\w+)", source)):
            raise ValueError(
                f"{source} is no agent's name (see agent-zoo list), run folder, FILE.py:NAME or "
                f"MODULE:NAME. {HINT}"
            )
        found, content, _ = _imported(source)
        if isinstance(found, type) or not (hasattr(found, "predict") or callable(found)):
            raise ValueError(f"{source} must be an object with predict, or a function (task, seed)")
        kind: Any = "object" if hasattr(found, "predict") else "method"
        return cls(source=source, name=match[1], kind=kind, content=content)

    @property
    def trains(self) -> bool:
        return self.kind in ("zoo", "method")

    @property
    def states_its_game(self) -> bool:
        return self.kind != "object" or hasattr(_imported(self.source).value, "observation_space")

    def code_digest(self, out: Path) -> str:
        """Digest its code and its weights."""
        if self.kind == "zoo":
            return agent_digest(self.source)
        if self.kind == "stored":
            return key_of(self.content, fingerprint(load(self.source)).content)
        # Two files that read alike may load different data from beside them.
        place, _, name = self.source.rpartition(":")
        if place.endswith(".py"):
            place = os.path.relpath(Path(place).resolve(), out.resolve())
        return key_of(place, name, self.content, _imported(self.source).fingerprint.digest())

    def check_takes(self, settings: Mapping[str, Any]) -> None:
        """Raise unless a method can be called with a task, a seed and these keywords."""
        try:
            signature_of(_imported(self.source).value).bind(None, 0, **settings)
        except TypeError as error:
            wanted = ", ".join(("task", "seed", *(f"{name}=" for name in settings)))
            raise ValueError(f"{self.source} must take ({wanted}): {error}") from None

    def agent(self, task: Task, seed: int, folder: Path, settings: Mapping[str, Any]) -> Any:
        """Return it ready to play. A zoo agent must already be trained, in `folder`."""
        if self.kind == "zoo":
            return load(folder)
        if self.kind == "stored":
            found, content = load(self.source), stored_digest(self.source)
        else:
            found, content, _ = _imported(self.source, self.content)
        if content != self.content:
            raise ValueError(f"{self.source} has changed since this command began: run it again")
        agent = found(task, seed, **settings) if self.kind == "method" else found
        if not hasattr(agent, "predict"):
            raise ValueError(f"{self.source} returned {agent!r}, which has no predict")
        return agent


class _Imported(NamedTuple):
    value: Any
    content: str
    fingerprint: Fingerprint  # From before it has played or trained.


_imports: dict[tuple[str, str], _Imported] = {}  # By module and name.


def _module(place: str) -> ModuleType:
    if not place.endswith(".py"):
        return import_module(place)
    file = Path(place).resolve()
    if str(file) in plugin_sources():
        return sys.modules[module_of(str(file))]
    # Named by its place and its text, so that no other file or edit is taken for it.
    name = f"{module_of(str(file))}_{digest(os.fsencode(file), file.read_bytes())}"
    return sys.modules.get(name) or import_file(file, name)


def _imported(source: str, content: str | None = None) -> _Imported:
    """Return what FILE.py:NAME or MODULE:NAME is: as it was with this `content`, or else now."""
    place, _, name = source.rpartition(":")
    if known := _imports.get((f"{Path(place).resolve()}:{content}", name)):
        return known
    module = _module(place)
    if (module.__name__, name) not in _imports:
        if name not in vars(module):
            raise ValueError(f"{place} has no {name}")
        value, text = vars(module)[name], digest(*code_of(files_of(module.__name__)))
        _imports[module.__name__, name] = _Imported(value, text, fingerprint(value))
    found = _imports[module.__name__, name]
    _imports[f"{Path(place).resolve()}:{found.content}", name] = found
    return found
