"""The named tasks. A version's game, opponents, budget and reference scores never change."""

import json
from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

import opponent_envs
from agent_zoo.common.seeds import Purpose, env_seed
from agent_zoo.registry.games import game_id, short_name
from agent_zoo.registry.plugins import HINT, check_name, load_plugins
from agent_zoo.registry.presets import presets_of
from opponent_envs.toolkit import REGISTRY, Options, find

if TYPE_CHECKING:
    from opponent_envs.toolkit import GameVecEnv

# What every task changes in a family's preset, so that it learns from matches.
_MATCH_SETTINGS: dict[str, dict[str, Any]] = {
    "PPO": {
        "critic": "memory",
        "per_game_returns": True,
        "chunk_length": 32,
        "n_epochs": 2,
        "n_minibatches": 4,
    },
    "OpponentDQN": {"per_game_returns": True},
}
CORE_SUITE = (
    "soccer-keepers-v1",
    "soccer-duel-v1",
    "quizbowl-buzzers-v1",
    "battle-hunters-v1",
    "kuhn-pace-v0",
    "leduc-archetypes-v0",
    "leduc-networks-v0",
    "rps-roshambo-v1",
)
Measure = Literal["reward", "wins", "aggregate"]


class Reference(Options):
    """What one set of opponents pays a player who knows nothing of them, and one who is told."""

    floor: float
    ceiling: float
    margin: float = Field(0.0, ge=0)  # Half the 95% interval of the gap, where it was measured.
    # What the Bayesian player earns, who knows the set and must find the type out.
    attainable: float | None = None

    @property
    def has_gap(self) -> bool:
        return self.ceiling - self.floor > self.margin

    def score(self, reward: float) -> float:
        """Return the share of the gap that this reward closes, unclipped, or NaN with no gap."""
        return (reward - self.floor) / (self.ceiling - self.floor) if self.has_gap else float("nan")


class Task(Options):
    """What `register_task` was given."""

    name: str
    summary: str
    game: str
    opponents: dict[str, Any]  # By set: train, and perhaps validation, held-out and new-kinds.
    options: dict[str, Any]
    training_aids: dict[str, Any]
    test_options: dict[str, Any]
    measure: Measure
    steps: int = Field(ge=1, le=10**13)
    matches: int = Field(ge=2, le=10**7)
    references: dict[str, Reference]
    reference_agents: tuple[str, str]
    settings: dict[str, dict[str, Any]]
    on_report: Callable[[Any, int], None] | None = None  # Set by the benchmark.

    @property
    def released(self) -> bool:
        """Tell whether the task is one of ours, which never change."""
        return self.name in _OURS

    def report(self, agent: Any, steps: int) -> None:
        """Add a point to a method's learning curve: the benchmark tests `agent` as it now is."""
        if self.on_report:
            self.on_report(agent, int(steps))

    @property
    def match_length(self) -> int:
        return self.options["match_length"]

    def opponent(self, which: str) -> Any:
        """Return the set "train", "validation", "held-out" or "new-kinds", as an opponent."""
        if which not in self.opponents:
            raise ValueError(f"{self.name} has no set {which!r}, only {', '.join(self.opponents)}")
        return self.opponents[which]

    def make_vec_env(self, n_envs: int, seed: int, **options: Any) -> GameVecEnv:
        """Make the training games, with a row for each member of the team."""
        options = {**self.options, **self.training_aids, **options}
        seed, opponent = env_seed(Purpose.TRAINING, seed), self.opponent("train")
        return opponent_envs.make_vec_env(
            self.game, n_envs, seed, True, opponent=opponent, **options
        )


_TASKS: dict[str, Task] = {}
_OURS: set[str] = set()


def _usual_aids(env_id: str) -> dict[str, Any]:
    """Return the shaping and curriculum of the game's PPO preset: what its tests turn off."""
    off = find(env_id).game_class.evaluation_options
    layers = presets_of(env_id).get("PPO", {}).get("default", ())
    return {k: v for each in layers for k, v in each.get("env_options", {}).items() if k in off}


def register_task(
    name: str,
    *,
    game: str,
    train: Any,
    validation: Any = None,
    held_out: Any = None,
    new_kinds: Any = None,
    steps: int = 1_000_000,
    match_length: int = 1,
    summary: str = "",
    training_aids: Mapping[str, Any] | None = None,
    test_options: Mapping[str, Any] | None = None,
    measure: Measure = "reward",
    matches: int = 1000,
    settings: Mapping[str, Mapping[str, Any]] | None = None,
    references: Mapping[str, Mapping[str, float]] | None = None,
    reference_agents: tuple[str, str] = ("memoryless-ppo", "mappo"),
    **options: Any,
) -> Task:
    """Name a task, for `benchmark` and for every command that takes a game.

    :param game: a registered game's id or short name.
    :param train: the opponents to train against: anything that `opponent=` takes, or a list of
        such for an even mixture.
    :param validation: others, to choose settings on.
    :param held_out: others again, for the score to report.
    :param new_kinds: a second part of that score: opponents unlike any in the other sets.
    :param steps: every agent's training budget, in steps of a game.
    :param match_length: the games of a match against one opponent.
    :param summary: a line for `agent-zoo list` and the report.
    :param training_aids: game options for training alone. By default, the shaping and curriculum
        of the game's PPO preset.
    :param test_options: game options for the tests alone.
    :param measure: what is scored of each game: its reward, or whether that is above 0.
        "aggregate" is the mean reward against a set's members, less the most that one of them
        earns against the agent.
    :param matches: how many are played for each score; for "aggregate", against each member.
    :param settings: by family of learners, changes to its preset, as `--set` takes them.
    :param references: by set, a known `{"floor": ..., "ceiling": ...}`. The rest are measured.
    :param reference_agents: the agent without a memory that measures a floor, and the one that is
        told the opponent's type to measure a ceiling.
    :param options: the game's options, such as `switch_per_game=0.05`.
    """
    check_name("a task", name)
    if name in (*_OURS, "all", "core") or name.lower() in map(short_name, REGISTRY):
        raise ValueError(f"the task's name {name!r} is taken")
    if train is None or "opponent" in options:
        raise ValueError("give a task's opponents as train=, validation= and held_out=")
    env_id = game if game in REGISTRY else game_id(game)
    sets = {"train": train, "validation": validation, "held-out": held_out, "new-kinds": new_kinds}
    opponents = {
        which: dict.fromkeys(given, 1) if isinstance(given, list | tuple) else given
        for which, given in sets.items()
        if given is not None
    }
    options["match_length"] = match_length
    if training_aids is None:
        training_aids = {k: v for k, v in _usual_aids(env_id).items() if k not in options}
    settings = settings or {}
    task = Task.checked(
        {
            **{"name": name, "summary": summary, "game": env_id, "opponents": opponents},
            **{"options": options, "training_aids": training_aids},
            **{"test_options": test_options or {}, "measure": measure},
            **{"steps": steps, "matches": matches},
            "references": {k.replace("_", "-"): v for k, v in (references or {}).items()},
            "reference_agents": reference_agents,
            "settings": {
                family: {**_MATCH_SETTINGS.get(family, {}), **settings.get(family, {})}
                for family in (*_MATCH_SETTINGS, *settings)
            },
        }
    )
    for which, reference in task.references.items():
        task.opponent(which)
        if not reference.has_gap:
            raise ValueError(f"the ceiling of {name}'s {which} set must lie above its floor")
    if measure == "aggregate" and task.references.keys() != opponents.keys():
        raise ValueError("no reference run measures an aggregate: give references= for each set")
    _TASKS[name] = task
    return task


def all_tasks() -> dict[str, Task]:
    """Return every task by name, those of installed plugins included."""
    load_plugins()
    return dict(_TASKS)


def find_task(name: str) -> Task:
    if name not in all_tasks():
        raise ValueError(f"unknown task {name!r}; the tasks are {', '.join(_TASKS)}. {HINT}")
    return _TASKS[name]


def task_names(text: str) -> list[str]:
    """Read "all", "core", or names joined by commas."""
    groups = {"all": list(all_tasks()), "core": CORE_SUITE}
    words = map(str.strip, text.split(","))
    return list(dict.fromkeys(name for word in words for name in groups.get(word, [word])))


for _name, _values in json.loads((files(__package__) / "tasks.json").read_text()).items():
    register_task(_name, **_values)
_OURS.update(_TASKS)
