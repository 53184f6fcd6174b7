"""The `list` command."""

import textwrap

from agent_zoo.registry import (
    AGENTS,
    DRON_AGENTS,
    MATCH_AGENTS,
    TEAM_AGENTS,
    all_tasks,
    game_id,
    presets_of,
    short_name,
)


def _show(label: str, items: object) -> None:
    print(
        textwrap.fill(
            f"  {label:<20} {items}", 100, subsequent_indent=" " * 23, break_on_hyphens=False
        )
    )


def _name_of(env_id: str) -> str:
    """Return the shortest name that finds this game."""
    try:
        return short_name(env_id) if game_id(short_name(env_id)) == env_id else env_id
    except ValueError:
        return env_id


def list_everything() -> None:
    """Show the games with their opponents, options and presets, the agents and the tasks."""
    from agent_zoo.runs.config import game_classes
    from agent_zoo.runs.sources import shipped_agents

    for env_id, game in game_classes().items():
        print(f"{_name_of(env_id)} ({env_id})")
        if game.scenarios:
            _show("scenarios", ", ".join(game.scenarios))
        names = ", ".join(game.listed_opponents())
        _show("opponents", f"{names} (default {game.default_opponent})")
        for script, style in game.styles.items():
            _show("", f"{script}({', '.join(f'{name}={value:g}' for name, value in style)})")
        _show("options", " ".join(f"--{name.replace('_', '-')}" for name in game.model_fields))
        families = (f"{', '.join(each)} ({family})" for family, each in presets_of(env_id).items())
        _show("presets", "; ".join(families))
    ours = DRON_AGENTS | TEAM_AGENTS | MATCH_AGENTS
    sections = {
        "dron agents (add +type or +action for the multitask head)": DRON_AGENTS,
        "teams agents": TEAM_AGENTS,
        "agents for matches": MATCH_AGENTS,
        "plugins' agents": {name: agent for name, agent in AGENTS.items() if name not in ours},
    }
    for heading, agents in sections.items():
        if agents:
            print(f"\n{heading}")
        for name, agent in agents.items():
            _show(name, agent.summary or agent.algorithm)
    print("\nbenchmark tasks")
    for name, task in all_tasks().items():
        _show(name, task.summary or task.game)
    print("\ntrained agents")
    print(
        textwrap.indent(
            textwrap.fill(", ".join(shipped_agents()), 98, break_on_hyphens=False), "  "
        )
    )
