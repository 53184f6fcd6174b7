"""`agent-zoo quizbowl`: prepare a corpus, and fit a population of players to real buzzes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from agent_zoo.quizbowl.prepare import Report

app = typer.Typer(help="Prepare quiz bowl questions and buzzes.", no_args_is_help=True)


@app.command()
def prepare(
    questions: Annotated[
        list[str],
        typer.Option(metavar="FILE", help="Questions, or 'qanta' to download them. Repeatable."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    buzzes: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Recorded buzzes, for the replay opponent. Repeatable."),
    ] = None,
    min_questions: Annotated[
        int, typer.Option(min=2, help="Drop answers with fewer questions.")
    ] = 8,
    buzzer_share: Annotated[
        float, typer.Option(min=0.01, max=0.9, help="Share of questions held out for the game.")
    ] = 0.3,
    top_k: Annotated[int, typer.Option(min=1, max=50, help="Probabilities stored per word.")] = 5,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train the guessers and trace them, word by word, on questions they never saw."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    from agent_zoo.quizbowl import prepare as preparation
    from agent_zoo.quizbowl.download import fetch_qanta

    settings = preparation.PrepareSettings(
        min_questions=min_questions, buzzer_share=buzzer_share, top_k=top_k, seed=seed
    )
    preparation.check_free(out)
    files = [p for name in questions for p in (fetch_qanta() if name == "qanta" else [Path(name)])]
    console = Console(stderr=True)
    stages: dict[str, TaskID] = {}
    with Progress(console=console, disable=not console.is_terminal) as bars:

        def show(stage: str, done: float) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage, total=1)
                if bars.disable:
                    console.print(f"{stage}...")
            bars.update(stages[stage], completed=done)

        report = preparation.prepare(files, out, buzzes or (), settings, show)
    typer.echo("\n".join([*_summary(report), f"Wrote {out}"]))


@app.command()
def fit_humans(
    buzzes: Annotated[
        list[Path], typer.Option(metavar="FILE", help="Buzzes with n_words. Repeatable.")
    ],
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Fit a population of players to real buzzes, and check it on held-out players."""
    from collections import Counter

    from agent_zoo.quizbowl import humans
    from agent_zoo.quizbowl.buzzes import buzz_table, keep

    skipped: Counter[str] = Counter()
    table = buzz_table(buzzes, skipped)
    fit = humans.fit_humans(keep(table, table["length"] > 0, "no n_words", skipped), seed)
    for reason, count in skipped.most_common():
        typer.echo(f"Skipped {count:,} buzz rows: {reason}")
    typer.echo(f"{fit.population}, from {fit.players['fitted']:,} players")
    typer.echo(f"Check on {fit.players['held out']:,} other players:")
    typer.echo(fit.check.round(3).to_string())


def _summary(report: Report) -> list[str]:
    def counts(by_name: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in by_name.items())

    lines = [f"Skipped {n:,} question rows: {why}" for why, n in report.skipped_questions.items()]
    lines += [f"Skipped {n:,} buzz rows: {why}" for why, n in report.skipped_buzzes.items()]
    lines.append(f"Guesser: {report.guesser_questions:,} questions, {report.answers:,} answers")
    lines.append(f"Game: {counts(report.buzzer_questions)} questions")
    if report.replay_buzzes:
        replayed = counts(report.replay_questions)
        lines.append(f"Replay: {report.replay_buzzes:,} buzzes on {replayed} questions")
    for name, quality in report.guessers.items():
        accuracy = " / ".join(f"{100 * share:.1f}" for share in quality.accuracy)
        lines.append(
            f"The {name} guesser is right on {accuracy}% after each quarter; "
            f"calibration error {quality.calibration_error:.3f}"
        )
    return lines
