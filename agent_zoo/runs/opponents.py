"""The trained agents that a run plays against: it keeps a copy of each, named by its digest."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from agent_zoo.common.files import write_atomically
from agent_zoo.runs.config import RunConfig
from agent_zoo.runs.sources import PRETRAINED, locate, shipped_agents
from agent_zoo.runs.user_code import digest

ZOO = "zoo:"
FOLDER = "opponents"
_WEIGHTS = "weights.safetensors"
_AGENT_FILES = ("config.json", "provenance.json", "result.json", _WEIGHTS)
_COPYING_SECONDS = 2  # How far apart the times of files that were copied together may lie.


class Kept(str):
    """The "zoo:" path of a copy. It prints as the name given, which labels and captions use."""

    name: str

    @classmethod
    def at(cls, path: Path, name: str) -> Self:
        """Return the opponent that is called `name` and lies at `path`."""
        kept = cls(f"{ZOO}{path.absolute()}")
        kept.name = name
        return kept

    def __str__(self) -> str:
        return self.name


def renamed(config: RunConfig, rename: Callable[[str], str]) -> RunConfig:
    """Return the config with another name for each trained opponent, in training and in tests."""

    def changed(opponent: Any) -> Any:
        if not isinstance(opponent, Mapping):
            return rename(opponent) if _is_trained(opponent) else opponent
        mixture: dict[Any, float] = defaultdict(int)
        for player, weight in opponent.items():
            mixture[changed(player)] += weight
        return dict(mixture)

    tests = {k: changed(v) if k == "opponent" else v for k, v in config.evaluation_options.items()}
    update = {"opponent": changed(config.opponent), "evaluation_options": tests}
    return config.model_copy(update=update)


def _is_trained(player: Any) -> bool:
    return isinstance(player, str) and player.startswith(ZOO)


def trained_in(opponent: Any) -> list[str]:
    """Return the names of the trained agents in an opponent or a mixture."""
    players = opponent if isinstance(opponent, Mapping) else [opponent]
    return [str(player) for player in players if _is_trained(player)]


def trained_opponents(config: RunConfig) -> list[str]:
    """Return the names of the trained agents that a run meets, in training or in tests."""
    names = trained_in(config.opponent) + trained_in(config.evaluation_options.get("opponent"))
    return list(dict.fromkeys(names))


def original(name: str) -> Path:
    """Return what a name stands for now, from the current directory."""
    return locate(name.removeprefix(ZOO))


def _weights(agent: Path) -> Path:
    return agent / _WEIGHTS if agent.is_dir() else agent


def _copy_name(agent: Path, weights: bytes) -> str:
    return digest(weights) + ("" if agent.is_dir() else ".zip")


def copy_name(name: str) -> str | None:
    """Return what a copy of this opponent would be called now, or None if it is gone."""
    try:
        agent = original(name)
        return _copy_name(agent, _weights(agent).read_bytes())
    except ValueError, OSError:
        return None


def keep(agent: Path, run: Path) -> str:
    """Copy a run folder's agent, or a saved model, into `run`, and return the copy's name."""
    weights = _weights(agent).read_bytes()  # Once, since its own training may still replace them.
    copy = run / FOLDER / _copy_name(agent, weights)
    (copy if agent.is_dir() else copy.parent).mkdir(parents=True, exist_ok=True)
    for file in (agent / name for name in _AGENT_FILES if name != _WEIGHTS):
        if file.is_file():
            write_atomically(copy / file.name, file.read_bytes())
    write_atomically(_weights(copy), weights)
    return copy.name


def supplied(name: str, run: Path) -> Path:
    """Return where the user may put an opponent of which a run kept no copy."""
    return run / FOLDER / Path(name.removeprefix(ZOO)).name


def trace(name: str, run: Path) -> Path:
    """Find an opponent of which a run kept no copy. Raises if another agent may have its place."""
    if supplied(name, run).exists():
        return supplied(name, run)
    if (source := name.removeprefix(ZOO)) in shipped_agents():
        return PRETRAINED / source
    # A relative path was meant from where the run was started, which is taken to be above it.
    above = {(parent / source).resolve() for parent in run.resolve().parents}
    found = {path for path in {*above, Path(source).resolve()} if _weights(path).is_file()}
    found.discard(run.resolve())
    if len(found) > 1:
        doubt = f"it could be {' or '.join(sorted(map(str, found)))}"
    elif not found & above:
        doubt = "it is not where the run left it"
    elif _written(agent := found.pop()) > _written(run) + _COPYING_SECONDS:
        doubt = f"{agent} was written after the run"
    else:
        return agent
    raise ValueError(
        f"{run} kept no copy of its opponent {name}, and {doubt}: "
        f"copy the agent that it trained against to {supplied(name, run)}"
    )


def _written(agent: Path) -> float:
    return (_weights(agent) if _weights(agent).exists() else agent).stat().st_mtime


def announce(name: str, run: Path, agent: Path) -> None:
    """Say which agent `trace` found, unless that is beyond doubt."""
    if not (agent == supplied(name, run) or agent.is_relative_to(PRETRAINED)):
        logging.getLogger(__name__).warning(f"{run} kept no copy of {name}, so it plays {agent}")
