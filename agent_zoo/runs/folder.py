"""A run on disk: its settings, what made it, its weights and metrics and, once done, its result."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout
from pydantic import ConfigDict, Field

from agent_zoo.common.files import read_text, write_atomically
from agent_zoo.common.releases import releases
from agent_zoo.runs import opponents
from agent_zoo.runs.config import FORMAT, RunConfig
from agent_zoo.runs.metrics import Epoch, Metrics, metrics_text, read_metrics
from agent_zoo.runs.provenance import UNRECORDED, Provenance, sources
from opponent_envs.toolkit import Options

if TYPE_CHECKING:
    from agent_zoo.common.storage import Snapshot


class Result(Options):
    """The final agent's score, on games that no epoch's test played."""

    model_config = ConfigDict(extra="ignore")

    mean_reward: float
    interval: tuple[float, float]
    win_rate: float
    games: int  # Episodes, as in `mean_reward`: matches, if `match_length` is over 1.
    match_length: int = Field(1, ge=1)
    deterministic: bool = True  # Whether the agent played greedily, or else sampled.
    parameters: int
    diagnostics: dict[str, float] = {}  # noqa: RUF012


def tested_match_length(config: RunConfig) -> int:
    """Return how many games make an episode of a run's tests."""
    return int((config.env_options | config.evaluation_options).get("match_length", 1))


class RunFolder:
    """Reads and writes the files of one run."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.config_file = self.path / "config.json"
        self.weights_file = self.path / "weights.safetensors"
        self.metrics_file = self.path / "metrics.csv"
        self.result_file = self.path / "result.json"
        self.provenance_file = self.path / "provenance.json"
        self.kept_opponents = self.path / opponents.FOLDER
        self._added_columns: Mapping[int, Mapping[str, str]] = {}
        self.pool = self.path / "pool"  # A self-play run's snapshots.

    @property
    def started(self) -> bool:
        return self.config_file.exists()

    @property
    def finished(self) -> bool:
        return self.result_file.exists()

    @property
    def trained(self) -> bool:
        """Whether there is a checkpoint or a result, which other code or opponents would spoil."""
        return self.finished or self.weights_file.exists()

    def _text(self, file: Path) -> AbstractContextManager[str]:
        if not file.is_file():
            raise ValueError(f"{self.path} is not a whole run folder: it has no {file.name}")
        return read_text(file)

    def config(self) -> RunConfig:
        with self._text(self.config_file) as text:
            match values := json.loads(text):
                case {"format": int(version)} if version > FORMAT:
                    raise ValueError(f"run format {version} needs a newer opponent-envs")
                case {"format": _}:
                    return RunConfig.checked(values)
            raise ValueError("it is not a run's config")

    def provenance(self) -> Provenance:
        """Return the releases, the plugins' source and the opponents that made the run."""
        if not self.provenance_file.exists():
            return Provenance(releases=[UNRECORDED] if self.trained else [])
        with self._text(self.provenance_file) as text:
            return Provenance.read(json.loads(text))

    def metrics(self) -> list[Epoch]:
        with self._text(self.metrics_file) as text:
            epochs, self._added_columns = read_metrics(text)
            return list(epochs)

    def result(self) -> Result:
        length = {"match_length": tested_match_length(self.config())}
        with self._text(self.result_file) as text:
            if not isinstance(values := json.loads(text), dict):
                raise ValueError("it is not a run's result")
            return Result.checked(length | values)

    def checkpoint(self) -> Snapshot:
        from safetensors import safe_open

        from agent_zoo.common.storage import Snapshot, reading

        if not self.weights_file.is_file():
            remedy = "train it again in a new folder" if self.finished else "resume its training"
            raise ValueError(f"{self.path} has no {self.weights_file.name}: {remedy}")
        with reading(self.weights_file), safe_open(self.weights_file, "pt") as file:
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            return Snapshot(json.loads(file.metadata()["model"]), tensors)

    def _named_as_stored(self, config: RunConfig) -> RunConfig:
        """An opponent that has moved, or is spelt another way, is known by its weights."""
        kept = self.provenance().opponents
        names: dict[str | None, str] = {copy: name for name, copy in kept.items()}

        def as_stored(opponent: str) -> str:
            if (name := str(opponent)) in kept or not kept:
                return name
            return names.get(opponents.copy_name(name), name)

        return opponents.renamed(config, as_stored)

    def playable(self, config: RunConfig) -> RunConfig:
        """Return `config` with its trained opponents pointing at the copies that the run keeps.

        A run has them once it is claimed. An opponent that is lost fails only when it is seated.
        """
        kept = self.provenance().opponents

        def located(name: str) -> str:
            if name in kept:
                return opponents.Kept.at(self.kept_opponents / kept[name], name)
            if not self.trained:
                return name
            with suppress(ValueError):
                return opponents.Kept.at(opponents.trace(name, self.path), name)
            return opponents.Kept.at(opponents.supplied(name, self.path), name)

        return opponents.renamed(self._named_as_stored(config), located)

    def check_has_opponent(self, opponent: Any) -> None:
        """Raise unless the run can still play each trained agent in one of its own opponents."""
        kept = self.provenance().opponents
        for name in opponents.trained_in(opponent):
            if name not in kept:
                opponents.announce(name, self.path, opponents.trace(name, self.path))
            elif not (copy := self.kept_opponents / kept[name]).exists():
                raise ValueError(f"{self.path} has lost {copy}, its copy of the opponent {name}")

    def check_same_opponents(self, config: RunConfig) -> None:
        """Raise if a name in `config` now stands for another agent than the run has met."""
        kept = self.provenance().opponents if self.trained else {}
        for name in opponents.trained_opponents(config):
            if name in kept and opponents.copy_name(name) not in (kept[name], None):
                raise ValueError(
                    f"{self.path} holds a run against other weights than {name} has now: "
                    "change --out, or go on against its own copy with train --resume alone"
                )

    def check_free_for(self, config: RunConfig, resume: bool) -> None:
        """Raise unless training `config` here would lose nothing, and keep nothing stale."""
        if not self.started:
            if self.path.exists() and any(not e.name.startswith(".") for e in self.path.iterdir()):
                raise ValueError(f"{self.path} is not empty and holds no run: choose another --out")
        elif not resume:
            raise ValueError(f"{self.path} already holds a run: add --resume or change --out")
        elif differences := self.config().differences(self._named_as_stored(config)):
            raise ValueError(f"{self.path} holds another run, with {differences}")
        elif self.trained and (changed := self.provenance().changed_sources(config)):
            raise ValueError(
                f"the source of {changed} has changed since it trained {self.path}: "
                "change --out, or delete that run to train it again"
            )

    def _record(self, provenance: Provenance) -> None:
        if provenance != self.provenance() or not self.provenance_file.exists():
            write_atomically(self.provenance_file, provenance.model_dump_json(indent=2) + "\n")

    def _prepare(self) -> None:
        """Copy the opponents that the run does not have yet, and record the plugins' source."""
        config, provenance = self.config(), self.provenance()
        kept = dict(provenance.opponents)
        for name in opponents.trained_opponents(config):
            if name in kept or self.trained:
                self.check_has_opponent(name)
            if name not in kept:
                agent = (
                    opponents.trace(name, self.path) if self.trained else opponents.original(name)
                )
                kept[name] = opponents.keep(agent, self.path)
        self._record(provenance.model_copy(update={"opponents": kept, "sources": sources(config)}))

    def _record_release(self) -> None:
        provenance = self.provenance()
        if (now := releases()) not in provenance.releases:
            self._record(provenance.model_copy(update={"releases": [*provenance.releases, now]}))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only process that writes here. The lock dies with the process."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise ValueError(f"another process is training in {self.path}") from None
        with lock:
            yield

    @contextmanager
    def claimed(self, config: RunConfig, resume: bool) -> Iterator[None]:
        """Lock the folder for training `config`, and put in it all that the run depends on."""
        with self.locked():
            self.check_free_for(config, resume)
            for leftover in self.path.rglob(".*.partial"):
                leftover.unlink()
            if new := not self.started:
                as_given = opponents.renamed(config, str)
                write_atomically(self.config_file, as_given.model_dump_json(indent=2) + "\n")
            try:
                if not self.finished:
                    self._prepare()
                yield
            except Exception:
                # A run that fails before its first checkpoint must not block the corrected one.
                if new and not self.metrics_file.exists():
                    self.provenance_file.unlink(missing_ok=True)
                    for folder in (self.pool, self.kept_opponents):
                        shutil.rmtree(folder, ignore_errors=True)
                    self.config_file.unlink()
                raise

    def save_checkpoint(self, snapshot: Snapshot, metrics: list[Epoch]) -> None:
        """The metrics go first: after a kill between the two, resuming drops the extra row."""
        self._record_release()
        table = Metrics(epochs=metrics, added=self._added_columns)
        write_atomically(self.metrics_file, metrics_text(table))
        self.save_weights(snapshot)

    def save_weights(self, snapshot: Snapshot) -> None:
        from safetensors.torch import save

        metadata = {"model": json.dumps(snapshot.description)}
        write_atomically(self.weights_file, save(snapshot.tensors, metadata))

    def save_result(self, **values: Any) -> None:
        self._record_release()
        result = Result(**{"match_length": tested_match_length(self.config())} | values)
        stored = result.model_dump() | {"reward_per_game": result.mean_reward / result.match_length}
        write_atomically(self.result_file, json.dumps(stored, indent=2) + "\n")
