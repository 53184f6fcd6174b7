"""Where a named agent or population lies: in the package, or on the user's disk."""

import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agent_zoo.runs.population import is_population, mixture_in

PRETRAINED = Path(__file__).parents[1] / "pretrained"
_POPULATIONS = PRETRAINED / "populations"


def shipped_agents() -> list[str]:
    folders = sorted(path.parent for path in PRETRAINED.glob("*/*/config.json"))
    return [f"{folder.parent.name}/{folder.name}" for folder in folders]


def _shipped_population(name: str) -> Path | None:
    """Find TASK/SET, or one of its members."""
    parts = Path(name).parts
    is_ours = len(parts) > 1 and any(each.name == parts[0] for each in _POPULATIONS.iterdir())
    return _POPULATIONS / name if is_ours and (_POPULATIONS / name).exists() else None


def locate(source: str | os.PathLike[str]) -> Path:
    """Return where an agent lies. A string may be a shipped agent's name."""
    path = Path(source)
    if isinstance(source, str) and source in shipped_agents():
        if path.exists():
            raise ValueError(f"{source} is both a shipped agent and a folder here: give ./{source}")
        return PRETRAINED / source
    if isinstance(source, str) and (shipped := _shipped_population(source)):
        return shipped
    if not path.exists() and Path(f"{path}.zip").is_file():  # As `save` names it.
        return Path(f"{path}.zip")
    if not path.exists():
        raise ValueError(
            f"{source} is neither a run folder nor a shipped agent: see agent-zoo list"
        )
    return path


def with_members(opponent: Any) -> Any:
    """Put each population's members in its place, so that a run keeps a copy of each."""
    if isinstance(opponent, Mapping):
        mixture: dict[Any, Any] = defaultdict(int)
        for player, weight in opponent.items():
            if isinstance(members := with_members(player), Mapping):
                for member, share in members.items():
                    mixture[member] += weight * share / sum(members.values())
            else:
                mixture[player] = weight
        return dict(mixture)
    if not (isinstance(opponent, str) and opponent.startswith("zoo:")):
        return opponent
    path = _shipped_population(name := opponent.removeprefix("zoo:")) or Path(name)
    return mixture_in(path, name) if is_population(path) else opponent
