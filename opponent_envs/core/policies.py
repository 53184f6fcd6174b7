"""Opponents that play from observations: functions of a turn, and anything with `predict`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from opponent_envs.core.game import Game
from opponent_envs.core.layout import LayoutBox
from opponent_envs.core.models import ModelPolicy, Playing
from opponent_envs.core.responses import NotSolvableError
from opponent_envs.core.turn import Turn
from opponent_envs.core.waiting import waiting

# Takes the whole batch's turn and the rows to play; returns those rows' actions.
type Policy = Callable[[Turn, np.ndarray], Any]


class MissingExtraError(ValueError):
    """An opponent needs a package that is not installed."""


class Guest(ABC):
    """A game's named opponent that plays from Python. Each seat gets a policy of its own."""

    name: str

    @abstractmethod
    def policy(self) -> Policy:
        """Return what plays one seat."""


@dataclass(frozen=True)
class FunctionPolicy:
    function: Callable[[Turn], Any]

    def __call__(self, turn: Turn, rows: np.ndarray) -> Any:
        return self.function(turn.select(rows))


@dataclass(frozen=True)
class StatedPolicy:
    """Seats an object that states its action probabilities, by drawing from them."""

    model: Any

    def __call__(self, turn: Turn, rows: np.ndarray) -> Any:
        turn = turn.select(rows)
        return turn.draw(stated_chances(self.model, turn.observations, turn.masks))


def stated_chances(model: Any, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    chances = np.asarray(model.action_probabilities(observations, masks), float)
    usable = chances.shape == masks.shape and (chances >= 0).all()
    if not (usable and np.allclose(chances.sum(1), 1, atol=1e-4)):
        raise ValueError(f"action_probabilities must return {masks.shape} rows that each sum to 1")
    return chances


def memoryless_probs(
    model: Any,
    name: str,
    space: LayoutBox,
    observations: np.ndarray,
    masks: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the probabilities for a solver, or raise if they depend on more than the situation."""
    if not hasattr(model, "action_probabilities") or getattr(model, "remembers", False):
        raise NotSolvableError(f"{name} has a memory, or no action_probabilities")
    probs, history = stated_chances(model, observations, masks), space.layout["history"]
    changed = observations.copy()
    changed[:, history] = rng.random((len(changed), len(history)))
    if not np.allclose(stated_chances(model, changed, masks), probs, atol=1e-6):
        raise NotSolvableError(f"{name} reads its history features")
    return probs / probs.sum(1, keepdims=True)


def make_policy(game: Game, side: int, space: LayoutBox, player: Any) -> Policy | None:
    """Return what plays a seat for this object, or None if it is no player."""
    if isinstance(player, Guest):
        return player.policy()
    if isinstance(player, Playing) or hasattr(player, "predict"):
        policy = ModelPolicy(player, game, side, space)
        return waiting(policy) if game.rules.mover else policy
    if hasattr(player, "action_probabilities"):
        return StatedPolicy(player)
    return FunctionPolicy(player) if callable(player) else None
