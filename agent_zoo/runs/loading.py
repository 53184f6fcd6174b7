"""Opens a shipped agent, a run folder or a saved model."""

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import agent_zoo
from agent_zoo.registry import game_id, load_plugins
from agent_zoo.runs.config import RunConfig
from agent_zoo.runs.folder import RunFolder
from agent_zoo.runs.population import is_population, mixture_in
from agent_zoo.runs.sources import locate
from opponent_envs.toolkit import find

if TYPE_CHECKING:
    from agent_zoo.common.storage import Snapshot
    from agent_zoo.common.training_game import TrainingGame
    from agent_zoo.learners.base import Learner


def learner_class(snapshot: Snapshot, source: Path) -> type[Learner]:
    """Return the class that made a snapshot, which must be ours or else already defined."""
    from agent_zoo.common.encoding import find_class
    from agent_zoo.common.storage import migrated, reading
    from agent_zoo.learners.base import Learner

    with reading(source):
        description = migrated(snapshot).description
        name, base = description["class"], description["algorithm"]
        if ":" not in name:
            found = getattr(agent_zoo, name) if name in agent_zoo.__all__ else None
            if not (isinstance(found, type) and issubclass(found, Learner)):
                raise ValueError(f"the algorithm {name!r} needs a newer opponent-envs")
            return found
    if (found := find_class(name, Learner)) is None:
        raise ValueError(
            f"{source} holds a {name}, a subclass of {base}: define or import that class first, "
            "or give its file to --plugin"
        )
    return found


def training_game(config: RunConfig) -> TrainingGame:
    """Return the game of a run's tests, which is what its agent is scored on by default."""
    from agent_zoo.common.training_game import TrainingGame

    game = find(game_id(config.game)).game_class.__name__
    return TrainingGame(env_id=config.game, game=game, options=config.test_options)


def load(source: str | os.PathLike[str], device: str = "cpu", **changes: Any) -> Any:
    """Return an agent ready to play from a game's own observations. It no longer explores.

    :param source: a shipped agent such as "soccer/dqn", a run folder, or a file from `save`.
        A league's folder gives its mixture, as `opponent=` takes it.
    :param changes: as for a learner's own `load`: an `env`, or arguments to replace.
    """
    from agent_zoo.common.storage import read_archive

    load_plugins()
    path, config = locate(source), None
    if is_population(path):
        return mixture_in(path, os.fspath(source))
    if path.is_dir():
        folder = RunFolder(path)
        config = folder.config()  # Refuses a folder from a later release.
        snapshot, path = folder.checkpoint(), folder.weights_file
    else:
        snapshot = read_archive(path)
    learner = learner_class(snapshot, path)
    agent = learner.from_snapshot(snapshot, source=path, device=device, **changes)
    if config:
        _take_from_run(agent, folder, config, snapshot.description["format"])
    agent.play_as_trained()
    return agent


def _take_from_run(agent: Any, folder: RunFolder, config: RunConfig, model_format: int) -> None:
    if model_format == 1:
        agent.needs_masks |= bool(config.env_options.get("masked"))
    # The agent still plays without its run's game, or its opponent, which may be a plugin's.
    with contextlib.suppress(ValueError):
        agent.training_game = training_game(
            config.model_copy(update={"opponent": "zoo:"})
        ).portable()
        agent.training_game = training_game(folder.playable(config))
