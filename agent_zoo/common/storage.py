"""The saved model's format: JSON and safetensors. Nothing here unpickles."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch

from agent_zoo.common.encoding import decode_space
from agent_zoo.common.files import write_atomically
from opponent_envs.toolkit import layout_of

FORMAT = 2
MAX_BYTES = 2**32
_DESCRIPTION, _WEIGHTS = "model.json", "weights.safetensors"
# Format 1 did not say whether an agent needs masks. These features mark the games that have them.
_MASKED_IN_FORMAT_1 = ({"can_move_north"}, {"mate_x", "enemy_1_x"})

File = str | os.PathLike[str] | io.BufferedIOBase


class Snapshot(NamedTuple):
    """A learner at one moment, in any format."""

    description: dict[str, Any]
    tensors: dict[str, torch.Tensor]

    def for_playing(self) -> Snapshot:
        """Leave out what only more training needs: the optimiser's state, and the raw weights."""
        return self._replace(
            tensors={k: v for k, v in self.tensors.items() if k.startswith("policy")}
        )


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Turn whatever a damaged or foreign file raises into one line that names it."""
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        safetensors.SafetensorError,
        json.JSONDecodeError,
        AttributeError,
        LookupError,
        TypeError,
    ) as error:
        reason = " ".join(str(error).split())[:200]
        raise ValueError(f"{source} is damaged or was not saved by agent_zoo ({reason})") from error


def write_archive(snapshot: Snapshot, path: File) -> None:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(_DESCRIPTION, json.dumps(snapshot.description))
        archive.writestr(_WEIGHTS, safetensors.torch.save(snapshot.tensors))
    write_file(content.getvalue(), path, ".zip")


def write_file(content: bytes, path: File, suffix: str) -> None:
    """Write as SB3 does: to an open file, or to a path, which gets `suffix` if it has none."""
    if isinstance(path, io.IOBase):
        path.write(content)
        return
    target = Path(path) if Path(path).suffix else Path(path).with_suffix(suffix)
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, content)


def with_suffix(path: Any, suffix: str) -> Any:
    """Find a file that is named without its suffix, as SB3 does."""
    bare = isinstance(path, str | os.PathLike) and Path(path).suffix != suffix
    return f"{os.fspath(path)}{suffix}" if bare and not Path(path).is_file() else path


def read_archive(path: File) -> Snapshot:
    with reading(path), zipfile.ZipFile(with_suffix(path, ".zip")) as archive:
        if "_stable_baselines3_version" in archive.namelist():
            raise ValueError(
                f"{path} was not saved by agent_zoo but by a stock SB3 algorithm, as pickles: "
                "if you trust it, open it with that algorithm's load, as in PPO.load"
            )
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"{path} unpacks to more than {MAX_BYTES >> 30} GiB")
        description = json.loads(archive.read(_DESCRIPTION))
        return Snapshot(description, safetensors.torch.load(archive.read(_WEIGHTS)))


def migrated(snapshot: Snapshot) -> Snapshot:
    """Return a snapshot of any released format in today's."""
    version = snapshot.description["format"]
    if version > FORMAT:
        raise ValueError(f"model format {version} needs a newer opponent-envs")
    return _from_format_1(*snapshot) if version == 1 else snapshot


def _from_format_1(description: dict[str, Any], tensors: dict[str, torch.Tensor]) -> Snapshot:
    tensors, progress = dict(tensors), description["progress"]
    if (moments := tensors.pop("policy.return_moments", None)) is not None:
        mean, square, count = moments.tolist()
        tensors["policy.return_statistics"] = torch.tensor([mean, square - mean**2, count])
    layout = layout_of(decode_space(description["observation_space"]))
    names = set(layout.names if layout else ())
    counters = {"lifetime_timesteps": progress["num_timesteps"], "_rounds": progress["_n_updates"]}
    arguments = description["arguments"]
    if description["algorithm"] != "OpponentDQN":
        arguments = arguments | {"optimizer": "adam"}
    if description["algorithm"] in ("QMIX", "QPLEX"):
        arguments["replay"] = True
    changes = {
        "format": 2,
        "arguments": arguments,
        "class": description["algorithm"],
        "progress": progress | counters,
        "releases": {},
        "play": {
            "deterministic": True,  # As it was scored.
            "way_is_set": False,
            "needs_masks": any(marks <= names for marks in _MASKED_IN_FORMAT_1),
            "game_space": None,
            "preprocessing": None,
            "reward_scaling": None,
            "training_game": None,
            "sees_the_game_as_it_is": True,
        },
    }
    return Snapshot(description | changes, tensors)
