"""Puts the commands together."""

import sys
from typing import Annotated

import typer

from agent_zoo.cli import benchmark, league, play, quizbowl, results, training, tuning
from agent_zoo.cli.listing import list_everything
from agent_zoo.registry import load_plugins

app = typer.Typer(
    help="Train, score and watch opponent-modelling agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _load(
    plugin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE.py", help="A file or module that registers games, agents or tasks."
        ),
    ] = None,
) -> None:
    load_plugins(plugin or ())


app.command("list")(list_everything)
for command in (
    training.train,
    results.evaluate,
    results.watch,
    results.record,
    play.play,
    training.sweep,
    league.league,
    benchmark.solve,
):
    # What Typer does not know is an option of the game.
    app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(
        command
    )
app.command()(benchmark.benchmark)
app.command()(tuning.tune)
app.command()(results.report)
app.add_typer(quizbowl.app, name="quizbowl")


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="agent-zoo")
    except (ValueError, OSError, FloatingPointError, ImportError) as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
