"""A best response to an opponent on a game or a task: solved exactly, or found by training."""

from pathlib import Path
from typing import Any

from agent_zoo.evaluation.responses import exact_response
from agent_zoo.runs import task_sets
from agent_zoo.runs.config import game_and_options, plan
from agent_zoo.runs.folder import Result, RunFolder
from opponent_envs.toolkit import RIGHT, find


def solved_response(game: str, opponent: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Return what `exact_response` does for one game of a match, with the match's length."""
    env_id, given = game_and_options(game)
    given |= options
    length = find(env_id).setup(**given).episode.match_length
    # The solver's player is told the type, so a switch between games costs it nothing. But it
    # changes how often each type plays, unless they are all as likely.
    switches = float(given.pop("switch_per_game", 0))
    one_game = {k: v for k, v in given.items() if k not in ("opponent", "match_length")}
    found = exact_response(env_id, task_sets.resolved(opponent), one_game)
    if switches and len({round(each["weight"], 10) for each in found.get("types", ())}) > 1:
        raise ValueError("with switches, an exact value needs an even mixture: give --train DIR")
    value = found["value"] if "value" in found else found["upper_bound"]
    return found | {"match_length": length, "reward_per_game": value}


def _needs_memory(game: str, opponent: Any, options: dict[str, Any]) -> bool:
    """Tell whether the present can hide something that earlier games or steps have shown."""
    env_id, given = game_and_options(game)
    setup = find(env_id).setup(**given | options | {"opponent": task_sets.resolved(opponent)})
    seat = setup.batch(1).seats[RIGHT]
    remembers = any(getattr(player, "remembers", False) for player in seat.players.values())
    return remembers or setup.fog.active or setup.episode.match_length > 1


def trained_response(
    game: str,
    opponent: Any,
    options: dict[str, Any],
    out: Path,
    steps: int | None,
    agent: str | None,
) -> Result:
    import torch

    from agent_zoo.runs.training import train

    torch.set_num_threads(1)
    changes = {"opponent": opponent} | ({"steps": steps} if steps else {})
    if agent is None and RunFolder(out).started:
        agent = RunFolder(out).config().agent
    elif agent is None and _needs_memory(game, opponent, options):
        agent = "recurrent-ppo"
    return train(plan(game, agent, None, options, changes), out, resume=True)
