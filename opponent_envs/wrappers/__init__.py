"""Partial observability, for this package's games and for outside PettingZoo envs."""

from opponent_envs.wrappers.entities import Entity
from opponent_envs.wrappers.partial import PartialObservability

__all__ = ["Entity", "PartialObservability"]
