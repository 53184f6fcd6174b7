"""How the user declares what an outside env's observation shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Entity:
    """One thing in one agent's flat observation. All numbers but `targeted_by` are columns."""

    position: Sequence[int]
    # Whatever else describes it, such as its velocity or health.
    columns: Sequence[int] = ()
    # The observer's own position, unless `position` is already relative to it.
    origin: Sequence[int] | None = None
    # Allies and landmarks are hidden by range alone: never missed, never blurred.
    opponent: bool = True
    # Its last action, which is hidden even while it is in sight.
    last_action: Sequence[int] = ()
    # The observer's actions that the mask bars while it is unseen.
    targeted_by: Sequence[int] = ()


type Entities = Mapping[Any, Sequence[Entity]]
