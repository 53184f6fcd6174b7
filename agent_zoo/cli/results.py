"""The `evaluate`, `watch`, `record` and `report` commands."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from agent_zoo.cli.opening import open_agent
from agent_zoo.cli.training import Opponent, summary, unwinding_on_sigterm

Run = Annotated[
    str, typer.Argument(help="A run folder, a saved model, or a shipped agent such as soccer/dqn.")
]
OtherGame = Annotated[str | None, typer.Option(help="Another game than the run's own, or a task.")]
Games = Annotated[int, typer.Option(help="How many; with a match length, how many matches.")]
Greedy = Annotated[
    bool | None,
    typer.Option("--greedy/--sample", help="How the agent plays, in place of its own way."),
]


def _named(opponent: Any) -> Any:
    """A task's opponents may be functions or models, which JSON cannot hold."""
    if isinstance(opponent, Mapping):
        return {_named(player): weight for player, weight in opponent.items()}
    if isinstance(opponent, str | Path):
        return str(opponent)
    return opponent and getattr(opponent, "__name__", type(opponent).__name__)


def evaluate(
    context: typer.Context,
    run: Run,
    opponent: Opponent = None,
    games: Games = 5000,
    seed: int = 0,
    game: OtherGame = None,
    greedy: Greedy = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score an agent on unseen games, with no shaping or curriculum.

    Other options go to the game.
    """
    from agent_zoo.evaluation import scores

    agent, env_id, options = open_agent(run, game, opponent, greedy, context.args)
    score = scores.evaluate(agent, env_id, games, seed, **options)
    details = {
        "reward_per_game": score.reward_per_game,
        "game": env_id,
        "opponent": _named(options.get("opponent")),
        "seed": seed,
    }
    print(json.dumps(asdict(score) | details) if as_json else summary(score))


def watch(
    context: typer.Context,
    run: Run,
    out: Annotated[Path | None, typer.Option(help="A GIF to write, in place of a window.")] = None,
    opponent: Opponent = None,
    games: Games = 1,
    seed: int = 0,
    game: OtherGame = None,
    greedy: Greedy = None,
) -> None:
    """Show an agent playing. Other options go to the game."""
    from agent_zoo.evaluation.watch import watch as show

    agent, env_id, options = open_agent(run, game, opponent, greedy, context.args)
    with unwinding_on_sigterm():
        show(agent, env_id, out, games, seed, **options)
    if out:
        print(f"match: {out}")


def record(
    context: typer.Context,
    run: Run,
    out: Annotated[Path, typer.Option(help="A new folder for the dataset.")],
    opponent: Opponent = None,
    games: Games = 100,
    seed: int = 0,
    game: OtherGame = None,
    greedy: Greedy = None,
) -> None:
    """Write an agent's games, with the opponent's labels, as a Minari dataset.

    Other options go to the game.
    """
    from agent_zoo.common.releases import releases
    from agent_zoo.evaluation import recording

    agent, env_id, options = open_agent(run, game, opponent, greedy, context.args)
    about = {"algorithm_name": type(agent).__name__, "agent": run, "releases": releases()}
    with unwinding_on_sigterm():
        dataset = recording.record(agent, env_id, out, games, seed, about, **options)
    length = dataset["match_length"]
    episodes = f"matches of {length:,} games" if length > 1 else "games"
    print(f"{games:,} {episodes}, {dataset['total_steps']:,} steps\ndataset: {out / 'data'}")


def report(
    runs: Annotated[Path, typer.Argument(help="A sweep's folder, or any that holds runs.")],
    out: Annotated[Path | None, typer.Option(help="Where to write; by default, RUNS.")] = None,
) -> None:
    """Write a benchmark's page, tables and figures, or report.md and curves.png for other runs."""
    from agent_zoo.benchmark.entries import find_entries
    from agent_zoo.benchmark.exports import FOLDER, write_report
    from agent_zoo.common.files import write_atomically
    from agent_zoo.runs.grouping import find_runs, group_runs
    from agent_zoo.runs.report import curves, markdown

    out = out or runs
    if entries := find_entries(runs):
        write_report(entries, out)
        print(f"page: {out / 'report.html'}\nCSV, LaTeX and PDF: {out / FOLDER}")
        return
    groups = group_runs(runs)
    text = markdown(groups)
    if unfinished := sum(not run.finished for run in find_runs(runs)):
        text += f"\nUnfinished runs left out: {unfinished}.\n"
    out.mkdir(parents=True, exist_ok=True)
    curves(groups).savefig(out / "curves.png")
    write_atomically(out / "report.md", f"{text}\n![Learning curves](curves.png)\n")
    print(f"{text}\ntable: {out / 'report.md'}\ncurves: {out / 'curves.png'}")
