"""Where a run trains."""

from importlib.util import find_spec

import torch

from agent_zoo.learners.base import checked_device
from agent_zoo.registry import find_agent
from agent_zoo.runs.config import RunConfig
from opponent_envs.toolkit import find, runs_on_devices


def plays_on_device(config: RunConfig) -> bool:
    """Tell whether its games go to a GPU with it. Only our own rules are known to compile there."""
    game = find(config.game).game_class
    ours = all(rule.__module__.startswith("opponent_envs.") for rule in game.rules if rule)
    plain = ours and runs_on_devices(game) and not config.env_options.get("dict_observations")
    return plain and find_agent(config.agent).algorithm_class.plays_on_device


def chosen_device(config: RunConfig, device: str) -> str:
    """Check a device. "auto" is a GPU only where the games go there too: else the CPU is faster."""
    if device != "auto":
        return str(checked_device(device))
    usable = torch.cuda.is_available() and find_spec("numba_cuda")
    return "cuda" if usable and plays_on_device(config) else "cpu"
