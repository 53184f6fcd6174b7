"""The `tune` command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent_zoo.cli.parsing import assignments
from agent_zoo.cli.training import Jobs, Settings, show_outcomes

if TYPE_CHECKING:
    from agent_zoo.benchmark.tuning import Range, Trial


def _range(name: str, text: object) -> Range:
    from agent_zoo.benchmark.tuning import Range

    try:
        low, high = map(json.loads, str(text).split(":"))
        if type(low) in (int, float) and low < high < float("inf"):
            return Range(low, high, log=0 < 10 * low <= high)
    except ValueError, TypeError:
        pass
    raise ValueError(f"a range looks like {name}=0.1:0.9, low to high, not {text!r}")


def _said(trial: Trial) -> str:
    values = " ".join(f"{name}={value}" for name, value in trial.values.items())
    result = "diverged" if trial.result is None else f"{trial.result:.4f} a game"
    return f"{result} with {values or 'its own settings'}"


def tune(
    agents: Annotated[list[str], typer.Argument(help="Zoo agents' names; see `list`.")],
    tasks: Annotated[str, typer.Option(help="Names joined by commas; also core.")] = "core",
    trials: Annotated[
        int, typer.Option(min=1, max=10_000, help="For each agent on each task, in all.")
    ] = 12,
    out: Annotated[Path, typer.Option(help="The folder for TASK/AGENT/tuning.json.")] = Path(
        "runs/tuning"
    ),
    search: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=LOW:HIGH", help="Search these settings, not the family's."),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Another budget than the task's.")
    ] = None,
    settings: Settings = None,
    jobs: Jobs = None,
) -> None:
    """Search settings on the validation opponents. Run it again to go on."""
    from agent_zoo.benchmark import tuning
    from agent_zoo.benchmark.running import check_settings
    from agent_zoo.registry import task_names

    ranges = {name: _range(name, text) for name, text in assignments(search).items()}
    check_settings([*(changes := assignments(settings)), *ranges])
    changes |= {"steps": steps} if steps else {}
    pairs = [(task, agent) for task in task_names(tasks) for agent in dict.fromkeys(agents)]
    tunings = [tuning.Tuning.of(agent, task, changes, ranges) for task, agent in pairs]
    show_outcomes(tuning.tune(tunings, trials, out, jobs or -1), None, _said)
    for (task, agent), best in tuning.tuned_values(out, pairs)[1].items():
        print(f"best of {agent} on {task}: {_said(best)}")
    print(f"to score them: agent-zoo benchmark {' '.join(agents)} --tasks {tasks} --tuned {out}")
