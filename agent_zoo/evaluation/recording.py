"""Writes an agent's episodes, with the opponent's labels, as a Minari dataset."""

import json
import math
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from agent_zoo.common.seeds import Purpose, env_seed
from agent_zoo.evaluation.scores import seated
from opponent_envs.toolkit import (
    LEFT,
    RIGHT,
    RUNNING,
    TERMINATED,
    TRUNCATED,
    Batch,
    find,
    team_action_space,
)

FORMAT = 1
MAX_GAMES = 10**6
_GAMES_AT_ONCE = 64
_BUFFERED_BYTES = 2**25
_BUFFERED_STEPS = 2000
_OF_A_STEP = ("actions", "rewards", "terminations", "truncations")  # A reset has none of these.

Moment = dict[str, np.ndarray]  # Arrays with a row for each game.


def _minari() -> Any:
    try:
        import h5py  # noqa: F401
        import minari
    except ImportError:
        raise ImportError('record needs Minari: pip install "minari[hdf5]"') from None
    return minari


def _moment(batch: Batch, playing: np.ndarray, first: bool) -> Moment:
    observations, masks = batch.observe(LEFT)
    rewards, status, outcomes = batch.results()
    types, opponent_actions = batch.labels(LEFT)
    actions = batch.actions[LEFT, :, : batch.team_sizes[LEFT]].copy()
    return {
        "playing": playing,
        "stepped": playing & (not first),
        "observations": observations.reshape(batch.size, -1),
        "actions": actions[:, 0] if batch.team_sizes[LEFT] == 1 else actions,
        "rewards": rewards,
        "terminations": status == TERMINATED,
        "truncations": status == TRUNCATED,
        "action_mask": masks.reshape(batch.size, -1),
        "opponent_type": types,
        "opponent_action": opponent_actions,
        "game": batch.records["games_played"].astype(np.int64),
        "outcome": outcomes,
    }


def _stretches(batch: Batch) -> Iterator[Moment]:
    """Play out every game, and yield the moments a bounded stretch at a time, as time x game."""
    moments = [_moment(batch, np.ones(batch.size, bool), first=True)]
    size = sum(array.nbytes for array in moments[0].values())
    length = min(max(_BUFFERED_BYTES // size, 2), _BUFFERED_STEPS)
    while (playing := batch.status == RUNNING).any():
        batch.step_running()
        moments.append(_moment(batch, playing, first=False))
        if len(moments) >= length or batch.status.all():
            yield {name: np.stack([each[name] for each in moments]) for name in moments[0]}
            moments.clear()


def _buffer(stretch: Moment, game: int, episode: int, names: list[str]) -> Any:
    from minari.data_collector import EpisodeBuffer

    columns = {name: array[:, game] for name, array in stretch.items()}
    playing, stepped = columns.pop("playing"), columns.pop("stepped")
    steps = {name: columns.pop(name)[stepped] for name in _OF_A_STEP}
    infos: dict[str, Any] = {name: column[playing] for name, column in columns.items()}
    infos["opponent_name"] = [names[kind] for kind in infos["opponent_type"]]
    observations = infos.pop("observations")
    return EpisodeBuffer(id=episode, observations=observations, infos=infos, **steps)


def _write_episodes(storage: Any, batch: Batch, seeds: list[int]) -> None:
    """Append an episode for each seed. Games beyond them only fill the batch."""
    first, names = storage.total_episodes, [str(name) for name in batch.seats[RIGHT].names]
    batch.reset([*seeds, *[0] * (batch.size - len(seeds))])
    for stretch in _stretches(batch):
        games = np.flatnonzero(stretch["playing"][0, : len(seeds)]).tolist()
        storage.update_episodes(_buffer(stretch, game, first + game, names) for game in games)
    details = (
        {"seed": seed, "total_steps": int(steps), "rewards_sum": float(total)}
        for seed, steps, total in zip(seeds, batch.lengths, batch.returns)
    )
    storage.update_episode_metadata(details, range(first, first + len(seeds)))


def _env_spec(env_id: str, options: Mapping[str, Any]) -> Any:
    """Return what Minari's `recover_environment` makes, or None if JSON cannot say it."""
    options = {name: value for name, value in options.items() if name != "deterministic"}
    try:
        spec = gym.spec(env_id)
        spec = replace(spec, kwargs=spec.kwargs | json.loads(json.dumps(options)))
        spec.to_json()
    except TypeError, ValueError, gym.error.Error:
        return None
    return spec


def record(
    agent: Any,
    env_id: str,
    out: Path,
    games: int,
    seed: int,
    about: Mapping[str, Any],
    **options: Any,
) -> dict[str, Any]:
    """Write `games` episodes to `out`/data, and return the dataset's metadata.

    :param about: what to add to the dataset's metadata.
    :param options: as for `evaluate`.
    """
    minari = _minari()
    from minari.dataset.minari_storage import MinariStorage

    if not 1 <= games <= MAX_GAMES:
        raise ValueError(f"record 1 to {MAX_GAMES:,} games, not {games}")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise ValueError(f"{out} is not an empty folder: choose another --out")
    game = find(env_id).game_class
    options = {**game.evaluation_options, **options, "labels": True, "dict_observations": False}
    rounds = math.ceil(games / min(_GAMES_AT_ONCE, game.max_games))
    batch = seated(agent, env_id, math.ceil(games / rounds), **options)
    if not batch.seats[LEFT].policies:
        raise ValueError("record takes an agent that plays from observations, not a script")
    # Each episode has a seed of its own, with which one env replays it.
    draws = np.random.default_rng(env_seed(Purpose.EVALUATION, seed))
    seeds, team_size = draws.integers(2**63, size=games).tolist(), batch.team_sizes[LEFT]
    name = re.sub(r"[^-\w]", "_", out.resolve().name)
    metadata = {
        "dataset_id": name if re.search(r".-v\d+$", name) else f"{name}-v0",
        "minari_version": minari.__version__,
        "record_format": FORMAT,
        "match_length": batch.episode.match_length,
        "opponent_types": [str(each) for each in batch.seats[RIGHT].names],
        "feature_names": list(batch.spaces[LEFT].layout.names),
    }
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=out.resolve().parent) as scratch:
        storage = MinariStorage.new(
            data := Path(scratch, "data"),
            batch.spaces[LEFT].for_team(team_size),
            team_action_space(team_size, batch.action_counts[LEFT]),
            _env_spec(env_id, options),
        )
        storage.update_metadata({**about, **metadata})
        for first in range(0, games, batch.size):
            _write_episodes(storage, batch, seeds[first : first + batch.size])
        written = storage.metadata
        out.mkdir(exist_ok=True)
        data.rename(out / data.name)
    return written
