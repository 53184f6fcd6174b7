"""What a run is: every setting, resolved from a game, an agent and a preset."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_serializer, model_validator

from agent_zoo import registry
from agent_zoo.registry import (
    Task,
    all_tasks,
    default_agent,
    find_agent,
    load_plugins,
    own_version,
    presets_of,
    short_name,
)
from agent_zoo.runs import task_sets
from agent_zoo.runs.sources import with_members
from opponent_envs.toolkit import LEFT, NO_SWITCHES, REGISTRY, Game, Options, find

FORMAT = 1
SELF = "self"  # As an opponent: a pool of the run's own snapshots.
_NAMING = ("format", "game", "agent", "preset", "algorithm")
_ADDED = ("opponent_version", "variations", "drills")  # Written only where they are used.
_PLAIN_RUN = {"n_envs": 64, "steps": 1_000_000, "epochs": 10, "test_games": 200}  # Under a preset.


class RunConfig(Options):
    format: Literal[1] = 1
    game: str  # The env's id.
    agent: str
    preset: str
    seed: int = Field(0, ge=0, lt=2**32)
    opponent: str | dict[str, float]
    opponent_version: str | None = None  # Of a task's set: a digest, and for code Python's release.
    variations: int = Field(0, ge=0)  # On the opponent's scripts, which it also trains against.
    drills: int = Field(0, ge=0, le=10_000)  # Against one member each, before the whole mixture.
    env_options: dict[str, Any] = {}  # noqa: RUF012
    evaluation_options: dict[str, Any]  # What every test changes in `env_options`.
    algorithm: str
    policy: str | dict[str, str]  # A name, or an encoded class.
    arguments: dict[str, Any] = {}  # noqa: RUF012
    n_envs: int = Field(ge=1)
    update_interval: int | None = Field(None, ge=1)  # OpponentDQN's rows for each gradient step.
    steps: int | None = Field(None, ge=1, le=10**13)  # The budget is in steps or in games.
    games: int | None = Field(None, ge=1, le=10**10)
    epochs: int = Field(ge=1, le=100_000)  # A test and a checkpoint end each.
    test_games: int = Field(ge=2, le=10**7)
    final_games: int = Field(5000, ge=2, le=10**7)

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if (self.steps is None) == (self.games is None):
            raise ValueError("give a budget in steps or in games, not both")
        return self

    @model_serializer(mode="wrap")
    def _without_blank_additions(self, serialize: Callable[[Self], dict]) -> dict[str, Any]:
        return {k: v for k, v in serialize(self).items() if v or k not in _ADDED}

    @property
    def _mixture(self) -> dict[str, float]:
        return {self.opponent: 1.0} if isinstance(self.opponent, str) else self.opponent

    @property
    def plays_itself(self) -> bool:
        return SELF in self._mixture

    def opponent_with(self, selves: Mapping[Any, float]) -> Any:
        """Return the opponent, with the share of "self" split evenly among these players."""
        if not self.plays_itself:
            return task_sets.resolved(self.opponent, self.opponent_version)
        mixture: dict[Any, float] = dict(self._mixture)
        share = mixture.pop(SELF) / len(selves)
        return mixture | {player: mixture.get(player, 0) + share for player in selves}

    @property
    def test_options(self) -> dict[str, Any]:
        """A test plays the game's default opponent in place of "self", to show progress."""
        stand_in = {default_game(self.game).default_opponent: 1} if self.plays_itself else {}
        options = {"opponent": self.opponent_with(stand_in), **self.env_options}
        if self.plays_itself:
            options |= NO_SWITCHES
        return options | self.evaluation_options

    def settings(self) -> dict[str, Any]:
        """Return every setting under a dotted name."""
        return dict(_flattened(self.model_dump()))

    def differences(self, other: RunConfig) -> str:
        """An option that a game has gained since a run was stored counts at its default."""
        mine, theirs = (
            each.model_copy(
                update={"env_options": _resolved(each.game, each.env_options)}
            ).settings()
            for each in (self, other)
        )
        names = [name for name in mine | theirs if mine.get(name) != theirs.get(name)]
        return ", ".join(f"{name}={mine.get(name)} (not {theirs.get(name)})" for name in names)


def _flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def game_classes() -> dict[str, type[Game]]:
    load_plugins()
    return {env_id: entry.game_class for env_id, entry in REGISTRY.items()}


def default_game(env_id: str) -> Game:
    return find(game_id(env_id)).setup().game


def game_id(name: str) -> str:
    """Return the id of a game, or of a task's game."""
    return task.game if (task := all_tasks().get(name)) else registry.game_id(name)


def game_and_options(name: str) -> tuple[str, dict[str, Any]]:
    """Return a task's game with the options of its tests against `train`, or a game with none."""
    if task := all_tasks().get(name):
        return task.game, task.options | task.test_options | {"opponent": task.opponent("train")}
    return game_id(name), {}


def plan(
    game: str | None,
    agent: str | None = None,
    preset: str | None = None,
    env_options: Mapping[str, Any] | None = None,
    changes: Mapping[str, Any] | None = None,
    saved: RunConfig | None = None,
) -> RunConfig:
    """Resolve a run on a game or a task.

    What is not given comes from `saved` if there is one, else from the task and the preset.
    `changes` has dotted names: fields of the config, or else arguments of the algorithm.
    """
    if saved:
        game = own_version(game, saved.game)
        named = {"game": game and game_id(game), "agent": agent, "preset": preset}
        values: dict[str, Any] = saved.model_dump() | {
            k: v for k, v in named.items() if v is not None
        }
        find_agent(values["agent"])
        if task := all_tasks().get(game or ""):
            values["opponent"] = task_sets.stored(task, "train")
            values["env_options"] |= task.options
    elif game is None:
        raise ValueError("name a game, as in: agent-zoo train soccer --out runs/a")
    else:
        values = _from_preset(game, agent, preset or "default")
    _change(values, changes or {})
    for options in (values, values["evaluation_options"]):
        if isinstance(options, dict) and "opponent" in options:
            options["opponent"] = with_members(options["opponent"])
    values["opponent_version"] = task_sets.version(values["opponent"])
    config = RunConfig.checked(values)
    options = config.env_options | dict(env_options or {})
    _resolved(config.game, options | config.evaluation_options)  # Raises if the tests' are bad.
    return config.model_copy(update={"env_options": _resolved(config.game, options)})


def _from_preset(name: str, agent: str | None, preset: str) -> dict[str, Any]:
    env_id, task = game_id(name), all_tasks().get(name)
    rules = find(env_id).setup(**task.options if task else {}).game
    agent = agent or default_agent(rules.team_size(LEFT))
    row = find_agent(agent)
    known = {"default": (), **presets_of(env_id).get(row.family, {})}
    if preset not in known:
        names = ", ".join(known)
        raise ValueError(
            f"no preset {preset!r} for {agent} on {short_name(env_id)}; it has {names}"
        )
    values = {
        **{"game": env_id, "agent": agent, "preset": preset, "opponent": rules.default_opponent},
        **{"algorithm": row.algorithm, "policy": _encoded(row.policy, "policy")},
        "evaluation_options": dict(rules.evaluation_options),
        **_PLAIN_RUN,
    }
    for layer in known[preset]:
        _change(values, dict(_flattened_settings(layer)))
    if task:
        _set_task(values, task)
        _change(values, dict(_flattened_settings(task.settings.get(row.family, {}))))
    arguments = dict(row.arguments)
    values["variations"] = arguments.pop("variations", values.get("variations", 0))
    _change(values, dict(_flattened_settings({"arguments": arguments})))
    if not isinstance(row.policy, str):
        values["policy"] = _encoded(row.policy, "policy")
    return values


def _set_task(values: dict[str, Any], task: Task) -> None:
    """Every agent gets the task's game: no preset's options, and no aid in a test."""
    values["opponent"] = task_sets.stored(task, "train")
    values["env_options"] = task.options | task.training_aids
    unaided = _resolved(task.game, task.options, every=True)
    off = values["evaluation_options"]
    off |= {name: unaided[name] for name in task.training_aids if name not in off}
    off |= {name: task.options[name] for name in off if name in task.options} | task.test_options
    budget = {"steps": task.steps, "epochs": 10, "test_games": 100, "final_games": task.matches}
    _change(values, budget)


def _flattened_settings(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield dotted names, so that a group such as `policy_kwargs` is changed and not replaced."""
    for name, value in settings.items():
        whole = name == "opponent" or not isinstance(value, Mapping)
        if whole or any(not isinstance(key, str) or key.startswith("$") for key in value):
            yield prefix + name, value
        else:
            yield from _flattened_settings(value, f"{prefix}{name}.")


def _change(values: dict[str, Any], changes: Mapping[str, Any]) -> None:
    for name, value in changes.items():
        if name in ("steps", "games"):
            values["steps"] = values["games"] = None
        path = name.split(".")
        if path[0] in _NAMING:
            raise ValueError(f"{name} follows from the game, --agent and --preset: give those")
        path = path if path[0] in RunConfig.model_fields else ["arguments", *path]
        _assign(values, path, _encoded(value, name) if path[0] == "arguments" else deepcopy(value))


def _encoded(value: Any, name: str) -> Any:
    """Return a setting as JSON holds it."""
    with suppress(TypeError):  # Only a class or a schedule needs torch.
        return json.loads(json.dumps(value))
    from agent_zoo.common.encoding import decode, encode, encode_schedule

    is_schedule = name.endswith("learning_rate") and not isinstance(value, type)
    encoded = encode_schedule(value) if is_schedule else encode(value)
    try:
        decode(encoded, name)
    except ValueError:
        raise ValueError(
            f"a run cannot store {name}={value!r}: give plain data, or the class of a network or "
            "of an opponent model"
        ) from None
    return encoded


def _assign(values: dict[str, Any], path: list[str], value: Any) -> None:
    for name in path[:-1]:
        if not isinstance(values := values.setdefault(name, {}), dict):
            raise ValueError(f"cannot set {'.'.join(path)}: {name} has no parts")
    values[path[-1]] = value


def _resolved(env_id: str, options: Mapping[str, Any], every: bool = False) -> dict[str, Any]:
    """Check the options, and spell out the game's defaults so that the run outlives them."""
    setup = find(game_id(env_id)).setup(**options)
    values = setup.game.model_dump()
    for group in (setup.presentation, setup.episode, setup.fog, setup.opposition):
        values |= group.model_dump(exclude_unset=not every)
    return json.loads(json.dumps(values, default=lambda path: str(Path(path).resolve())))
