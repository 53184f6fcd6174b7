"""The JSON files that benchmarks and leagues store, each with the version of its format."""

import json
from pathlib import Path
from typing import Any, ClassVar, Self

from agent_zoo.common.files import read_text, write_atomically
from agent_zoo.runs.user_code import digest
from opponent_envs.toolkit import Options


class Stored(Options):
    """Values that are checked as they are read, and written whole or not at all."""

    FORMAT: ClassVar[int] = 1

    @classmethod
    def read(cls, file: Path) -> Self:
        with read_text(file) as text:
            match json.loads(text):
                case {"format": int(number)} if number > cls.FORMAT:
                    raise ValueError(f"its format {number} needs a newer opponent-envs")
                case dict(values):
                    values.pop("format", None)
                    return cls.checked(values)
            raise ValueError("it is not one of agent_zoo's files")

    def write(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        values = {"format": self.FORMAT, **self.model_dump(mode="json")}
        write_atomically(file, json.dumps(values) + "\n")


def key_of(*values: Any) -> str:
    """Return a short name for these plain values."""
    return digest(json.dumps(values, sort_keys=True).encode())[:10]
