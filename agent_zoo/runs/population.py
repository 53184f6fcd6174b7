"""A folder of saved agents with their weights in a mixture, which `opponent=` takes."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from agent_zoo.runs.stored import Stored

FILE_NAME = "population.json"
_Member = Annotated[str, Field(pattern=r"^(\w[\w-]*/)?\w[\w-]*\.zip$")]  # Within the folder.


class Population(Stored):
    weights: dict[_Member, Annotated[float, Field(ge=0)]] = Field(min_length=1)


def is_population(path: Path) -> bool:
    return (path / FILE_NAME).is_file()


def mixture_in(path: Path, name: str) -> dict[str, float]:
    """Return the members that play, under the folder's `name`."""
    weights = Population.read(path / FILE_NAME).weights
    return {f"zoo:{name}/{file}": weight for file, weight in weights.items() if weight}
