"""Agents, presets and tasks by name. Ours and plugins' go through the same calls.

Importing it loads no torch.
"""

from agent_zoo.registry.agents import (
    AGENTS,
    DRON_AGENTS,
    MATCH_AGENTS,
    TEAM_AGENTS,
    Agent,
    agent_names,
    default_agent,
    find_agent,
    register_agent,
)
from agent_zoo.registry.games import game_id, own_version, short_name
from agent_zoo.registry.plugins import PluginError, load_plugins, plugin_sources
from agent_zoo.registry.presets import presets_of, register_preset
from agent_zoo.registry.tasks import (
    CORE_SUITE,
    Measure,
    Reference,
    Task,
    all_tasks,
    find_task,
    register_task,
    task_names,
)

__all__ = [
    "AGENTS",
    "CORE_SUITE",
    "DRON_AGENTS",
    "MATCH_AGENTS",
    "TEAM_AGENTS",
    "Agent",
    "Measure",
    "PluginError",
    "Reference",
    "Task",
    "agent_names",
    "all_tasks",
    "default_agent",
    "find_agent",
    "find_task",
    "game_id",
    "load_plugins",
    "own_version",
    "plugin_sources",
    "presets_of",
    "register_agent",
    "register_preset",
    "register_task",
    "short_name",
    "task_names",
]
