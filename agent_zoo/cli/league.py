"""The `league` command."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from agent_zoo.cli.parsing import assignments, game_options
from agent_zoo.cli.training import Jobs, Preset, Ray, Settings, unwinding_on_sigterm

if TYPE_CHECKING:
    from agent_zoo.leagues.folder import Round

_PRESET = "league"
_EXPLOITER_SHARE = 0.5


def _line(latest: Round) -> str:
    parts = [f"{latest.members} members, {latest.seconds:.0f} s"]
    if latest.gain is not None:
        parts.append(f"the best new one gains {latest.gain:.3f} a game on the last mixture")
    if latest.exploitability is not None:
        parts.append(f"exploitability {'at most ' * latest.is_bound}{latest.exploitability:.4f}")
    return "; ".join(parts)


def league(
    context: typer.Context,
    game: Annotated[str, typer.Argument(help="A game whose two seats are alike; see `list`.")],
    out: Annotated[Path, typer.Option(help="The league's folder, which --opponent then takes.")],
    rounds: Annotated[int, typer.Option(min=1, help="In all; give more to go on.")] = 8,
    members: Annotated[int, typer.Option(min=1, help="New ones in each round.")] = 2,
    meta: Annotated[
        Literal["nash", "uniform", "prioritized"],
        typer.Option(help="The mixture that they train against."),
    ] = "nash",
    self_play: Annotated[
        float, typer.Option(min=0, max=1, help="The share of a member's games against itself.")
    ] = 0.5,
    exploiter: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help="The share against an exact response to it: 0.5, if there is one."
        ),
    ] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Start each member from random weights.")
    ] = False,
    diversity: Annotated[
        float, typer.Option(min=0, help="The reward a step for playing unlike the others.")
    ] = 0.0,
    agent: Annotated[str, typer.Option(help="See `list`.")] = "memoryless-ppo",
    steps: Annotated[int | None, typer.Option(help="Each member's training budget.")] = None,
    games: Annotated[
        int | None, typer.Option(min=2, help="For each payoff, from each seat.")
    ] = None,
    seed: int = 0,
    preset: Preset = None,
    settings: Settings = None,
    jobs: Jobs = None,
    ray: Ray = None,
) -> None:
    """Grow a population by training against its solved mixture. Run it again to go on.

    Other options go to the game.
    """
    from agent_zoo.leagues import growing
    from agent_zoo.leagues.exact import why_no_exploiter
    from agent_zoo.leagues.folder import PICTURE_NAME, LeagueConfig
    from agent_zoo.registry import find_agent, presets_of
    from agent_zoo.runs.cluster import attempt_on_ray, connected
    from agent_zoo.runs.config import game_id, plan
    from agent_zoo.runs.sweep import attempt_all

    changes = assignments(settings) | {"seed": seed} | ({} if steps is None else {"steps": steps})
    if "opponent" in changes:
        raise ValueError("a league's members train against each other: it takes no opponent")
    if _PRESET in presets_of(game_id(game)).get(find_agent(agent).family, {}):
        preset = preset or _PRESET
    run = plan(game, agent, preset, game_options(context.args), changes)
    if exploiter is None:
        exploiter = 0 if why_no_exploiter(run) else _EXPLOITER_SHARE
    config = LeagueConfig.checked(
        {
            **{"run": run, "meta": meta, "members": members, "self_play": self_play},
            **{
                "exploiter": exploiter,
                "fresh": fresh,
                "diversity": diversity,
                "games": games or run.final_games,
            },
        }
    )
    growing.check(config, rounds)
    with unwinding_on_sigterm(), ExitStack() as stack:
        if ray:
            stack.enter_context(connected(ray))
        workers = attempt_on_ray if ray else partial(attempt_all, jobs=jobs or -1)
        for grown in growing.grow(config, rounds, out, workers):
            print(f"round {len(grown.rounds)}: {_line(grown.rounds[-1])}", flush=True)
    print(f"payoffs: {out / PICTURE_NAME}\nto play against its mixture: --opponent {out}")
