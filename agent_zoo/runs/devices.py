"""Where a run trains."""

from importlib.util import find_spec

import torch

from agent_zoo.learners.base import checked_device
from agent_zoo.registry import find_agent
from agent_zoo.runs.config import RunConfig
from agent_zoo.runs.user_code import files_behind
from opponent_envs.toolkit import find, runs_on_devices


def plays_on_device(config: RunConfig, device: str) -> bool:
    """Tell whether its games go to a GPU with it. Only our own rules are known to compile there."""
    if device not in ("cuda", "cuda:0") or not find_spec("numba_cuda"):
        return False
    game = find(config.game).game_class
    if not (runs_on_devices(game) and find_agent(config.agent).algorithm_class.plays_on_device):
        return False
    ours = all(rule.__module__.startswith("opponent_envs.") for rule in game.rules if rule)
    return ours and not config.env_options.get("dict_observations")


def _replays_as_graphs(config: RunConfig) -> bool:
    agent = find_agent(config.agent)
    if config.plays_itself or config.arguments.get("replay") or not plays_on_device(config, "cuda"):
        return False
    options = {"opponent": config.opponent_with({}), **config.env_options}
    policies = find(config.game).setup(**options).batch(1).seating.policy_sides
    return not (policies or files_behind(agent.learner, agent.policy, agent.arguments))


def chosen_device(config: RunConfig, device: str) -> str:
    """Check a device. "auto" is a GPU only where whole rounds replay there: else it is slower."""
    if device != "auto":
        return str(checked_device(device))
    return "cuda" if torch.cuda.is_available() and _replays_as_graphs(config) else "cpu"
