"""Searches for an agent's settings on a task's validation opponents, with Optuna."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

import opponent_envs
from agent_zoo.benchmark import scoring
from agent_zoo.benchmark.task_records import task_version
from agent_zoo.common.seeds import Purpose, env_seed
from agent_zoo.evaluation.scores import validation_options
from agent_zoo.registry import find_agent, find_task
from agent_zoo.runs.config import RunConfig, plan
from agent_zoo.runs.fingerprints import agent_digest
from agent_zoo.runs.loading import training_game
from agent_zoo.runs.stored import Stored, key_of
from agent_zoo.runs.sweep import attempt_all
from agent_zoo.runs.training import build_model, check_budget, train_in_memory
from opponent_envs.toolkit import Options

_SEED = 2**31 + 100  # Of every trial, so that they differ only in their settings.
_AT_ONCE = 2  # Trials of one search. It is fixed, so that `--jobs` changes no result.
_RANDOM_TRIALS = 4  # Before the sampler has enough to go by.


class Range(NamedTuple):
    low: int | float
    high: int | float
    log: bool = True


# By family, so that agents of one family search the same space. A range of integers gives those.
SPACES: dict[str, dict[str, Range]] = {
    "PPO": {
        "learning_rate": Range(2e-3, 3e-2),
        "ent_coef": Range(2e-3, 0.1),
        "gae_lambda": Range(0.3, 0.97, log=False),
    },
    "OpponentDQN": {
        "learning_rate": Range(5e-4, 1e-2),
        "n_steps": Range(1, 10),
        "exploration_final_eps": Range(2e-3, 0.1),
    },
    "Q": {
        "learning_rate": Range(5e-4, 2e-2),
        "td_lambda": Range(0.3, 0.95, log=False),
        "exploration_final_eps": Range(5e-3, 0.1),
    },
}
_ANY_FAMILY = {"learning_rate": Range(3e-4, 3e-2)}


class Trial(Options):
    values: dict[str, int | float]  # Empty in the first, which has the agent's own settings.
    result: float | None  # In the task's measure, or None if the training diverged.


class Search(Stored):
    """One agent's trials on one task."""

    agent: str
    task: str
    version: str  # A digest of all else that a trial's result depends on.
    space: dict[str, Range]
    changes: dict[str, Any] = Field(default_factory=dict)  # To every trial: --set and --steps.
    trials: list[Trial] = Field(default_factory=list)

    def best(self, count: int) -> Trial:
        """Return the best of the first so many trials."""
        finished = [trial for trial in self.trials[:count] if trial.result is not None]
        return max(finished, key=lambda trial: trial.result or 0, default=self.trials[0])


def file_of(out: Path, task: str, agent: str) -> Path:
    return out / task / agent / "tuning.json"


def as_settings(values: Mapping[str, float], config: RunConfig) -> dict[str, Any]:
    """Return a trial's values as `--set` takes them. A rate that falls to zero still does."""
    settings: dict[str, Any] = dict(values)
    own = config.arguments.get("learning_rate")
    if "learning_rate" in values and isinstance(own, dict) and "$schedule" in own:
        scale = values["learning_rate"] / own["$schedule"][0]
        settings["learning_rate"] = {"$schedule": [round(scale * r, 12) for r in own["$schedule"]]}
    return settings


def _result(task_name: str, config: RunConfig) -> float | None:
    task = find_task(task_name)
    try:
        agent = train_in_memory(build_model(config), config)
    except FloatingPointError:
        return None
    agent.training_game = training_game(config)  # Without the variations that it trained against.
    options = validation_options(None, task.game, {"opponent": task.opponent("validation")})
    seed = env_seed(Purpose.VALIDATION, 1)
    return round(
        float(scoring.play_matches(agent, task, task.matches, seed, **options).results.mean()), 5
    )


def _rounded(value: int | float, within: Range) -> int | float:
    if isinstance(value, int):
        return value
    return short if within.low < (short := float(f"{value:.3g}")) < within.high else value


def _suggested(search: Search, count: int) -> list[dict[str, int | float]]:
    """The study is made anew from the stored trials, so a resumed search is the same search."""
    import optuna
    from optuna.distributions import FloatDistribution, IntDistribution

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space: dict[str, Any] = {}
    for name, (low, high, log) in search.space.items():
        whole = isinstance(low, int) and isinstance(high, int)
        space[name] = (IntDistribution if whole else FloatDistribution)(low, high, log=log)  # type: ignore[arg-type]
    first = len(search.trials) // _AT_ONCE * _AT_ONCE
    sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS - 1, seed=first)
    study = optuna.create_study(sampler=sampler, direction="maximize")
    for values, result in ((t.values, t.result) for t in search.trials[:first] if t.values):
        value = float("-inf") if result is None else result
        study.add_trial(optuna.trial.create_trial(params=values, distributions=space, value=value))
    asked = [study.ask(space).params if first + k else {} for k in range(_AT_ONCE)]
    rounded = [{k: _rounded(v, search.space[k]) for k, v in each.items()} for each in asked]
    return rounded[len(search.trials) - first : count - first]


class Tuning(NamedTuple):
    """What one search is made from."""

    agent: str
    task: str
    changes: dict[str, Any]  # To every trial, as `--set` gives them.
    space: dict[str, Range]

    @classmethod
    def of(cls, agent: str, task: str, changes: dict[str, Any], ranges: dict[str, Range]) -> Tuning:
        """Search the family's space, or else these ranges, but for what `changes` has fixed."""
        own = SPACES.get(find_agent(agent).family, _ANY_FAMILY)
        space = ranges or {name: each for name, each in own.items() if name not in changes}
        if not space or space.keys() & changes.keys():
            raise ValueError("a setting is fixed with --set or searched, and one must be searched")
        return cls(agent=agent, task=task, changes=changes, space=space)

    def config(self, values: Mapping[str, float]) -> RunConfig:
        changes = self.changes | {"seed": _SEED}
        settings = as_settings(values, plan(self.task, self.agent, changes=changes))
        return plan(self.task, self.agent, changes=changes | settings)

    def opened(self, out: Path) -> Search:
        """Return the search so far, or raise if it could not run or would mix with another."""
        find_task(self.task).opponent("validation")
        for end in range(2):
            config = self.config({name: each[end] for name, each in self.space.items()})
            check_budget(config, build_model(config))
        if not (file := file_of(out, self.task, self.agent)).exists():
            return Search(**self._asdict(), version=self.version())
        if (search := Search.read(file)).version != self.version():
            raise ValueError(f"{file} is of other code, settings or ranges: give another --out")
        return search

    def version(self) -> str:
        task = task_version(find_task(self.task))
        made_by = self.config({}).model_dump(), agent_digest(self.agent), task
        return key_of(*made_by, self.space, opponent_envs.__version__)


def tune(
    tunings: Sequence[Tuning], trials: int, out: Path, jobs: int
) -> Iterator[tuple[Path, Trial | str]]:
    """Yield each new trial, or why it failed, until every search has had so many."""
    searches = {file_of(out, each.task, each.agent): (each, each.opened(out)) for each in tunings}
    while searches := {f: both for f, both in searches.items() if len(both[1].trials) < trials}:
        asked = {
            file / str(len(search.trials) + k): values
            for file, (_, search) in searches.items()
            for k, values in enumerate(_suggested(search, trials))
        }
        work = {
            path: partial(_result, (each := searches[path.parent][0]).task, each.config(values))
            for path, values in asked.items()
        }
        done, failed = {}, set()
        for path, outcome in attempt_all(work, jobs):
            if isinstance(outcome, str):
                failed.add(path.parent)
                yield path.parent, outcome
                continue
            done[path], search = Trial(values=asked[path], result=outcome), searches[path.parent][1]
            while trial := done.get(path.parent / str(len(search.trials))):  # In the order asked.
                search.trials.append(trial)
                search.write(path.parent)
                yield path.parent, trial
        searches = {file: both for file, both in searches.items() if file not in failed}


def tuned_values(
    out: Path, pairs: Sequence[tuple[str, str]]
) -> tuple[int, dict[tuple[str, str], Trial]]:
    """Return a number of trials that each (task, agent) has had, and its best among so many."""
    searches, budgets = {}, dict[str, int | None]()
    for task, agent in pairs:
        if not (file := file_of(out, task, agent)).is_file():
            raise ValueError(f"{out} has no trials of {agent} on {task}: run agent-zoo tune on it")
        searches[task, agent] = search = Search.read(file)
        tuning = Tuning(agent=agent, task=task, changes=search.changes, space=search.space)
        if search.version != tuning.version():
            raise ValueError(f"{file} is of other code or presets: tune again, in another --out")
        if search.changes.get("steps") != budgets.setdefault(task, search.changes.get("steps")):
            raise ValueError(f"the trials on {task} in {out} had different budgets: tune alike")
    count = min((len(search.trials) for search in searches.values()), default=0)
    if searches and not count:
        raise ValueError(f"{out} holds a search with no trials: run agent-zoo tune again")
    return count, {pair: search.best(count) for pair, search in searches.items()}
