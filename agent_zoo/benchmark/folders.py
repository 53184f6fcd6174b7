"""Gives each version of an agent its own folder, so that nothing is replaced or taken for new."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from agent_zoo.benchmark.entries import entry_key
from agent_zoo.runs.stored import Stored

FILE_NAME = "origin.json"


class Origin(Stored):
    """What the seeds in one folder come from."""

    agent: str
    source: str
    version: str
    task_version: str
    code: str  # A digest of its code and its weights.

    @property
    def key(self) -> str:
        return entry_key(self.agent, self.version)


def _holds_work(folder: Path) -> bool:
    files = (path for path in folder.rglob("*") if path.is_file())
    return any(not (file.name == FILE_NAME or file.name.startswith(".")) for file in files)


def claim(task_folder: Path, origin: Origin) -> Path:
    """Return the folder AGENT, or AGENT@VERSION if that holds anything else."""
    task_folder.mkdir(parents=True, exist_ok=True)
    plain, versioned = task_folder / origin.agent, task_folder / origin.key
    with FileLock(task_folder / ".lock"):
        if (file := plain / FILE_NAME).exists():
            is_free = Origin.read(file).key == origin.key
        else:
            is_free = not _holds_work(plain)
        folder = plain if is_free and not versioned.exists() else versioned
        if not (folder / FILE_NAME).exists():
            origin.write(folder / FILE_NAME)
    return folder


def release_if_empty(folder: Path) -> None:
    """A version that failed must not keep the plain name from the corrected one."""
    if not _holds_work(folder):
        (folder / FILE_NAME).unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()


def origins(task_folder: Path) -> Iterator[tuple[Path, Origin]]:
    """Yield each agent's folder with its origin."""
    for file in sorted(task_folder.glob(f"*/{FILE_NAME}")):
        yield file.parent, Origin.read(file)
