"""The `benchmark` and `solve` commands."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

import typer

from agent_zoo.cli.parsing import assignments, game_options, opponent_from
from agent_zoo.cli.training import Device, Jobs, Seeds, Settings, Steps, show_outcomes, summary

_AGENTS = (
    "Zoo agents' names, which are trained; run folders or shipped agents; or FILE.py:NAME, an "
    "object with predict or a function (task, seed) that trains one."
)


def benchmark(
    agents: Annotated[list[str], typer.Argument(help=_AGENTS)],
    out: Annotated[Path, typer.Option(help="The folder for TASK/AGENT/seed-N.")] = Path(
        "runs/benchmark"
    ),
    tasks: Annotated[str, typer.Option(help="Names joined by commas; also core and all.")] = "all",
    seeds: Seeds = 3,
    first_seed: Annotated[int, typer.Option(min=0, max=2**30)] = 0,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Another budget than the task's.")
    ] = None,
    matches: Annotated[
        int | None, typer.Option(min=2, max=10**7, help="Score on so many, not the task's number.")
    ] = None,
    settings: Settings = None,
    tuned: Annotated[
        Path | None, typer.Option(help="Train zoo agents with the best that `tune` found here.")
    ] = None,
    exploit: Annotated[
        bool, typer.Option("--exploit", help="Also train a response to each agent's first seed.")
    ] = False,
    jobs: Jobs = None,
    device: Device = "cpu",
) -> None:
    """Score agents on the benchmark's tasks. Run it again to finish what is left."""
    from agent_zoo.benchmark import running, tuning
    from agent_zoo.benchmark.entrants import Entrant
    from agent_zoo.benchmark.entries import find_entries
    from agent_zoo.benchmark.tables import score_table
    from agent_zoo.registry import find_task, task_names
    from agent_zoo.runs.report import markdown_table
    from opponent_envs.toolkit import MissingExtraError

    entrants = [Entrant.named(source) for source in dict.fromkeys(agents)]
    if len({entrant.name.casefold() for entrant in entrants}) < len(entrants):
        raise ValueError("two agents would share a name: give one as NAME=AGENT")
    for entrant in entrants:
        if tasks == "all" and not entrant.states_its_game:
            raise ValueError(f"{entrant.source} has no observation_space: name its --tasks")
    if "steps" in (changes := assignments(settings)):
        raise ValueError("give another budget as --steps")
    if changes and not any(entrant.trains for entrant in entrants):
        raise ValueError("--set changes a training, and these agents come trained")
    entered, chosen = [], range(first_seed, first_seed + seeds)
    for task in map(find_task, task_names(tasks)):
        try:
            running.check_task(task)
        except MissingExtraError as error:
            if tasks != "all":
                raise
            print(f"left out {error}")
            continue
        for entrant in entrants:
            unasked = tasks == "all" and running.cannot_learn(entrant, task)
            if problem := unasked or running.misfit(entrant, task):
                print(f"{entrant.name} does not play {task.name}: {problem}")
            else:
                entered.append((task, entrant))
    if not entered:
        raise ValueError("no task suits these agents")
    pairs = [(task.name, entrant.source) for task, entrant in entered if entrant.kind == "zoo"]
    trials, best = tuning.tuned_values(tuned, pairs) if tuned else (0, {})
    plans = []
    for task, entrant in entered:
        found = (
            (trials, trial.values) if (trial := best.get((task.name, entrant.source))) else (0, {})
        )
        planned = running.plan_entry(entrant, task, chosen, steps, changes, out, matches, found)
        plans.append(planned._replace(exploit=exploit))
    show_outcomes(running.run(plans, out, jobs or -1, device), None, _describe)
    for name in dict.fromkeys(each.task for each in plans):
        for heading, groups in find_entries(out / name).items():
            print(f"\n{heading}\n{markdown_table(*score_table(groups))}")
    print(f"\nfor the page: agent-zoo report {out}")


def _describe(outcome: Any) -> str:
    from agent_zoo.benchmark.entries import Entry
    from agent_zoo.benchmark.references import Candidate

    if isinstance(outcome, Candidate):
        return f"measured {outcome.value:.3f} a game"
    if not isinstance(outcome, Entry):
        return "trained"
    parts = []
    for which in outcome.by_game:
        score = "no score" if math.isnan(share := outcome.score(which)) else f"{share:.0%}"
        parts.append(f"{which} {score} ({outcome.reward(which):.3f} a game)")
    failures = outcome.cross_play_failures.items()
    return "; ".join(parts) + "".join(f"\nno cross-play with {k}: {why}" for k, why in failures)


def _show_equilibrium(env_id: str, options: dict[str, Any], as_json: bool) -> None:
    from agent_zoo.evaluation.responses import equilibrium

    found = equilibrium(env_id, options)
    lines = [f"equilibrium value: {found['value']:.4f} a game"]
    lines += [f"  to the {seat} seat: {value:.4f}" for seat, value in found["by_seat"].items()]
    for state, probs in found["strategy"].items():
        lines.append(f"{state:<40} " + ", ".join(f"{a} {p:.3f}" for a, p in probs.items()))
    print(json.dumps({"game": env_id} | found) if as_json else "\n".join(lines))


def solve(
    context: typer.Context,
    game: Annotated[str, typer.Argument(help="A game or a task; see `list`.")],
    opponent: Annotated[
        str | None, typer.Option(help="A script, a mixture or a trained agent; a task has its own.")
    ] = None,
    train: Annotated[
        Path | None, typer.Option(help="Train a best response in this folder: a lower bound.")
    ] = None,
    agent: Annotated[
        str | None, typer.Option(help="Who responds, with --train; it has a memory if that helps.")
    ] = None,
    steps: Steps = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Find a best response to an opponent, or else an equilibrium. Other options are the game's."""
    from agent_zoo.registry import all_tasks
    from agent_zoo.runs import task_sets
    from agent_zoo.runs.config import game_id
    from agent_zoo.runs.responses import solved_response, trained_response

    env_id, options = game_id(game), game_options(context.args)
    if opponent:
        player = opponent_from(opponent)
    elif task := all_tasks().get(game):
        player = task_sets.stored(task, "train")
    elif train or steps or agent:
        raise ValueError("name the --opponent to respond to")
    else:
        _show_equilibrium(env_id, options, as_json)
        return
    if train:
        result = trained_response(game, player, options, train, steps, agent)
        found: dict[str, Any] = {"lower_bound": result.mean_reward, "interval": result.interval}
        length = result.match_length
        found |= {"match_length": length, "reward_per_game": result.mean_reward / length}
        lines = [f"lower bound, from a trained response: {summary(result)}"]
    elif steps or agent:
        raise ValueError("--steps is the budget of --train, and --agent its learner: give --train")
    else:
        found = solved_response(game, player, options)
        length, names = (
            found["match_length"],
            ("value", "best_fixed", "exploitability", "upper_bound", "exploitability_at_most"),
        )
        values = [(name, found[name]) for name in names if name in found]
        values += [(f"  {each['name']}", each["value"]) for each in found.get("types", ())]
        lines = [
            f"{name}: {value:.4f} a game"
            + (f", {value * length:.4f} a match of {length:,} games" if length > 1 else "")
            for name, value in values
        ]
    print(json.dumps({"game": env_id, "opponent": player} | found) if as_json else "\n".join(lines))
