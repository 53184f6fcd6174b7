"""The `train` and `sweep` commands."""

import math
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent_zoo.cli.parsing import assignments, game_options, grid_from, opponent_from
from agent_zoo.registry import agent_names

if TYPE_CHECKING:
    from rich.progress import Progress

MAX_RUNS = 100_000

Opponent = Annotated[
    str | None,
    typer.Option(help="A script, zoo:GAME/AGENT, a run folder, or a mixture a=1,b=3."),
]
TrainingOpponent = Annotated[
    str | None, typer.Option(help="A script, zoo:GAME/AGENT, a run folder, self, or a=1,b=3.")
]
Preset = Annotated[str | None, typer.Option(help="Named settings; see `list`.")]
Steps = Annotated[int | None, typer.Option(help="The training budget, in place of the preset's.")]
Interval = Annotated[int | None, typer.Option(help="OpponentDQN's agent steps for each update.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Change a setting, such as gamma=0.9."),
]
TestSettings = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="A game option for the tests alone."),
]
Device = Annotated[str, typer.Option(help="The torch device.")]
Seeds = Annotated[int, typer.Option(min=1, max=10_000, help="How many seeds.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Runs at once; one a core.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Train on this Ray cluster.")]


def _changes(
    settings: list[str] | None, evaluate_with: list[str] | None, opponent: str | None, **named: Any
) -> dict[str, Any]:
    named["opponent"] = opponent and opponent_from(opponent)
    given = {name: value for name, value in named.items() if value is not None}
    return assignments(settings) | assignments(evaluate_with, "evaluation_options.") | given


def _progress() -> Progress:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        refresh_per_second=2,
    )


def summary(result: Any) -> str:
    """Say a `Score` or a `Result` in one line: the reward a game, then a match's."""
    length = result.match_length
    mean, low, high = (value / length for value in (result.mean_reward, *result.interval))
    episodes = "matches" if length > 1 else "games"
    total = f"{result.mean_reward:.3f} a match of {length:,} games, " if length > 1 else ""
    return (
        f"mean reward {mean:.3f} a game (95% interval {low:.3f} to {high:.3f}), {total}"
        f"{result.win_rate:.1%} of {episodes} won, over {result.games:,} unseen {episodes}"
    )


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Leave as an interrupt does, which stops the workers and removes files that are not whole."""
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous or signal.SIG_DFL)


def show_outcomes(
    outcomes: Iterable[tuple[Path, Any]], total: int | None, describe: Callable[[Any], str]
) -> None:
    """Print each outcome as it comes. Text is a failure, which raises once the rest are done."""
    failures = count = 0
    with unwinding_on_sigterm(), _progress() as progress:
        for path, outcome in progress.track(outcomes, total):
            failures, count = failures + isinstance(outcome, str), count + 1
            line = f"failed: {outcome}" if isinstance(outcome, str) else describe(outcome)
            print(f"{path}: {line}", flush=True)
    if failures:
        raise ValueError(f"{failures} of {count} runs failed")


def train(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The run folder to write.")],
    game: Annotated[str | None, typer.Argument(help="A game or a task; see `list`.")] = None,
    agent: Annotated[str | None, typer.Option(help="See `list`.")] = None,
    seed: int | None = None,
    opponent: TrainingOpponent = None,
    steps: Steps = None,
    preset: Preset = None,
    update_interval: Interval = None,
    settings: Settings = None,
    evaluate_with: TestSettings = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")] = False,
    threads: Annotated[int, typer.Option(min=1, max=1024, help="Torch's threads.")] = 1,
    device: Device = "cpu",
) -> None:
    """Train one agent. Other options go to the game, as in --width 9."""
    from agent_zoo.runs.config import plan
    from agent_zoo.runs.folder import RunFolder, tested_match_length
    from agent_zoo.runs.metrics import Epoch

    if game and game.startswith("--"):  # With no game named, Typer takes an option for one.
        context.args.insert(0, game)
        game = None
    folder = RunFolder(out)
    changes = _changes(
        settings, evaluate_with, opponent, seed=seed, steps=steps, update_interval=update_interval
    )
    saved = folder.config() if resume and folder.started else None
    config = plan(game, agent, preset, game_options(context.args), changes, saved)
    folder.check_free_for(config, resume)
    if "opponent" in changes:
        folder.check_same_opponents(config)

    import torch

    from agent_zoo.runs import training
    from agent_zoo.runs.grouping import Group
    from agent_zoo.runs.report import curves

    torch.set_num_threads(threads)
    progress = _progress()
    task = progress.add_task(config.agent, total=config.epochs)

    def show(epoch: Epoch) -> None:
        length = tested_match_length(config)
        caption = f"{config.agent}, {epoch.steps:,} steps, {epoch.mean_reward / length:6.3f} a game"
        caption += f", {epoch.mean_reward:.2f} a match" if length > 1 else ""
        progress.start()  # Not before the first epoch, so that a bad setting prints one line.
        progress.update(task, completed=epoch.epoch, description=caption)

    try:
        result = training.train(config, out, resume, device, show)
    finally:
        if progress.live.is_started:
            progress.stop()
    curves([Group(config.agent, config, [folder])]).savefig(out / "curve.png")
    print(f"{summary(result)}\nrun: {out}\nlearning curve: {out / 'curve.png'}")


def _check_grid(grid: dict[str, list[Any]], fixed: Iterable[str]) -> None:
    if "seed" in grid:
        raise ValueError("seeds are no part of a grid: give --seeds and --first-seed")
    for name in {name.removeprefix("arguments.") for name in grid}.intersection(fixed):
        raise ValueError(f"{name} is both in the grid and given one value")


def sweep(
    context: typer.Context,
    game: Annotated[str, typer.Argument(help="A game or a task; see `list`.")],
    out: Annotated[Path, typer.Option(help="The folder for AGENT/seed-N, or AGENT/POINT/seed-N.")],
    agents: Annotated[
        str, typer.Option(help="Names joined by commas; also dron, teams, all.")
    ] = "all",
    seeds: Seeds = 3,
    first_seed: int = 0,
    opponent: TrainingOpponent = None,
    steps: Steps = None,
    preset: Preset = None,
    update_interval: Interval = None,
    settings: Settings = None,
    grid: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=A,B", help="Train with each value of a setting, in every combination."
        ),
    ] = None,
    evaluate_with: TestSettings = None,
    jobs: Jobs = None,
    ray: Ray = None,
    device: Device = "cpu",
) -> None:
    """Train agents x settings x seeds over the cores. Run it again to finish what is left."""
    from agent_zoo.runs.cluster import sweep_on_ray
    from agent_zoo.runs.config import game_and_options, plan
    from agent_zoo.runs.grid import folder_name, points
    from agent_zoo.runs.sweep import still_to_train
    from agent_zoo.runs.sweep import sweep as run_all
    from opponent_envs.toolkit import LEFT, find

    (env_id, of_the_task), options = game_and_options(game), game_options(context.args)
    team_size = find(env_id).setup(**of_the_task | options).game.team_size(LEFT)
    names = agent_names(map(str.strip, agents.split(",")), team_size)
    changes = _changes(
        settings, evaluate_with, opponent, steps=steps, update_interval=update_interval
    )
    values = grid_from(grid)
    _check_grid(values, [*changes, *(f"env_options.{name}" for name in options)])
    if (count := seeds * len(names) * math.prod(map(len, values.values()))) > MAX_RUNS:
        raise ValueError(f"a sweep has at most {MAX_RUNS:,} runs, not {count:,}")
    configs = {
        out / name / folder_name(point) / f"seed-{seed}": plan(
            game, name, preset, options, changes | point | {"seed": seed}
        )
        for seed in range(first_seed, first_seed + seeds)
        for point in points(values)
        for name in names
    }
    if len({config.model_dump_json() for config in configs.values()}) < count:
        raise ValueError("two points of the grid are the same run")
    runs = still_to_train(configs)
    print(f"{len(runs)} runs to train, {count - len(runs)} already finished", flush=True)
    outcomes = sweep_on_ray(runs, ray, device) if ray else run_all(runs, jobs or -1, device)
    show_outcomes(outcomes, len(runs), summary)
