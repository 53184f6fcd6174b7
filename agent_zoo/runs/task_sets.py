"""How a run refers to a task's set of opponents, whose functions and networks JSON cannot hold."""

import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from agent_zoo.registry import Task, find_task
from agent_zoo.runs.fingerprints import set_digest

_PREFIX = "task:"
_PYTHON = f"py{sys.version_info.major}.{sys.version_info.minor}"  # Digests read its bytecode.


class _Unavailable(Mapping[Any, float]):
    """A mixture that raises when it is seated, so that the run can still meet another opponent."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def __eq__(self, other: object) -> bool:
        return other is self

    def __iter__(self) -> Iterator[Any]:
        raise ValueError(self._reason)

    def __len__(self) -> int:
        raise ValueError(self._reason)

    def __getitem__(self, player: Any) -> float:
        raise ValueError(self._reason)


def _members(task: Task, which: str) -> list[Any]:
    opponent = task.opponent(which)
    return [*opponent] if isinstance(opponent, Mapping) else [opponent]


def stored(task: Task, which: str) -> str | dict[str, float]:
    """Return a set as a config holds it: its scripts if it has no more, or else task:NAME/SET."""
    if all(isinstance(each, str) and not each.startswith("zoo:") for each in _members(task, which)):
        return task.opponent(which)
    return f"{_PREFIX}{task.name}/{which}"


def _named(opponent: Any) -> tuple[Task, str] | None:
    if not (isinstance(opponent, str) and opponent.startswith(_PREFIX)):
        return None
    name, _, which = opponent.removeprefix(_PREFIX).partition("/")
    return find_task(name), which


def version(opponent: Any) -> str | None:
    """Return the version of task:NAME/SET as it now is, or None for any other opponent."""
    if not (named := _named(opponent)):
        return None
    has_code = not all(isinstance(each, str | os.PathLike) for each in _members(*named))
    return f"{_PYTHON}-" * has_code + set_digest(*named)


def resolved(opponent: Any, wanted: str | None = None) -> Any:
    """Return task:NAME/SET as `opponent=` takes it, and any other opponent as it is.

    :param wanted: the version that it must still be.
    """
    try:
        named, now = _named(opponent), version(opponent)
    except ValueError as error:
        return _Unavailable(str(error))
    if named and wanted and wanted.rpartition("-")[0] in ("", _PYTHON) and wanted != now:
        return _Unavailable(
            f"the opponents {opponent} are not those that this run met: their code or their "
            "weights have changed, or they are made anew, unseeded, each time their plugin loads"
        )
    return named[0].opponent(named[1]) if named else opponent
