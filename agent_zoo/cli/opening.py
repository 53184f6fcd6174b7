"""Opens the agent that a command names, with the game and the options to play it under."""

import logging
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from agent_zoo.cli.parsing import game_options, opponent_from

if TYPE_CHECKING:
    from agent_zoo.runs.folder import RunFolder

_log = logging.getLogger(__name__)


def _spelt_out(env_id: str, options: dict[str, Any]) -> dict[str, Any]:
    """Give every option of a task, so that none is filled in from the agent's training."""
    from opponent_envs.toolkit import find

    entry = find(env_id)
    setup = entry.setup(**{**entry.game_class.evaluation_options, **options})
    groups = (setup.game, setup.episode, setup.fog, setup.opposition)
    return {name: value for group in groups for name, value in group} | {"opponent": setup.opponent}


def _as_tested(agent: Any, folder: RunFolder, env_id: str, given: dict[str, Any]) -> dict[str, Any]:
    """Return the options of a run's own tests, as far as they apply to this game."""
    from agent_zoo.evaluation.scores import with_training_options

    config = folder.playable(folder.config())
    if env_id == config.game:
        changed_in_tests = {k: v for k, v in config.evaluation_options.items() if k != "opponent"}
        own_opponent = {} if "opponent" in given else {"opponent": config.test_options["opponent"]}
        options = with_training_options(agent, env_id, own_opponent | given)
        options = changed_in_tests | options
    else:
        options = with_training_options(agent, env_id, given)
    if "opponent" in options and "opponent" not in given:
        folder.check_has_opponent(options["opponent"])
    with suppress(ValueError):  # An agent may play without the plugin that named it.
        if changed := folder.provenance().changed_sources(config):
            _log.warning(f"the source of {changed} has changed since it trained {folder.path}")
    return options


def open_agent(
    source: str, game: str | None, opponent: str | None, greedy: bool | None, words: list[str]
) -> tuple[Any, str, dict[str, Any]]:
    """Return the agent, an env's id, and the options that `evaluate` takes."""
    import torch

    from agent_zoo.evaluation.scores import representative, with_training_options
    from agent_zoo.registry import all_tasks, own_version
    from agent_zoo.runs.config import game_and_options
    from agent_zoo.runs.folder import RunFolder
    from agent_zoo.runs.loading import load
    from agent_zoo.runs.sources import locate
    from opponent_envs.toolkit import find

    given = game_options(words) | ({"opponent": opponent_from(opponent)} if opponent else {})
    torch.set_num_threads(1)
    agent, path = load(source), locate(source)
    member = representative(agent)
    is_run = path.is_dir() and member is agent
    trained_on = member.training_game and member.training_game.env_id
    game = own_version(game, trained_on)
    if not (name := game or (RunFolder(path).config().game if is_run else trained_on)):
        raise ValueError(f"{source} does not say which game it plays: give --game")
    env_id, options = game_and_options(name)
    if name in all_tasks():
        options = _spelt_out(env_id, options | given)
    elif is_run:
        options = _as_tested(agent, RunFolder(path), env_id, given)
    else:
        options = with_training_options(member, env_id, given)
    find(env_id).setup(**options)
    return agent, env_id, options | ({} if greedy is None else {"deterministic": greedy})
