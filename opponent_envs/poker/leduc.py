"""Leduc poker and its opponents."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import ClassVar

import numpy as np
from pydantic import Field

from opponent_envs.core.options import Options
from opponent_envs.core.styles import grid
from opponent_envs.poker.game import Poker
from opponent_envs.poker.rules import hand
from opponent_envs.poker.tree import CALL, FOLD, NO_CARD, PAIR, RAISE, RANKS, Tree

ARCHETYPES = ("tight", "loose", "passive", "aggressive", "bluffing")


class Archetype(Options):
    """At each decision it follows its habit with the chance `strength`, or else the equilibrium."""

    strength: float = Field(0.5, ge=0, le=1)


def _archetypes(*strengths: float) -> dict[str, float]:
    return {name: 1.0 for script in ARCHETYPES for name in grid(script, strength=strengths)}


def _moved(probs: np.ndarray, where: np.ndarray, sources: list[int], target: int) -> np.ndarray:
    """Give the probability of some actions to another, in the marked information states."""
    moved = probs.copy()
    moved[:, target] += where * probs[:, sources].sum(1)
    moved[:, sources] *= ~where[:, None]
    return moved


class Leduc(Poker):
    """Six cards, and two rounds of betting with a board card between them."""

    tree: ClassVar[Tree] = Tree(
        suits=2,
        bet_sizes=(2, 4),
        max_bets=2,
        action_names=("fold", "call", "raise"),
        moves=((FOLD, CALL, RAISE),) * 2,
    )
    scripts: ClassVar[tuple[str, ...]] = ("equilibrium", *ARCHETYPES)
    styles: ClassVar[Mapping[str, Options]] = dict.fromkeys(ARCHETYPES, Archetype())
    mixtures: ClassVar[Mapping[str, Mapping[str, float]]] = {
        "archetypes-v0/train": _archetypes(0.3, 0.6, 0.9),
        "archetypes-v0/validation": _archetypes(0.4, 0.7),
        "archetypes-v0/held-out": _archetypes(0.2, 0.5, 0.8),
    }
    default_opponent: ClassVar[str] = "archetypes-v0/train"
    controls: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "fold": ("f",),
        "call (or check)": ("c",),
        "raise": ("r",),
    }

    @classmethod
    @cache
    def script_terms(cls) -> np.ndarray:
        # Stored, since Leduc has many equilibria and another solver might find another.
        stored = json.loads((files(__package__) / "data" / "leduc_equilibrium.json").read_text())
        tree, states = cls.tree, cls.tree.info_states
        rows = (stored[tree.name(state)] for state in states)
        probs = np.array([[row.get(action, 0.0) for action in tree.action_names] for row in rows])
        hands = np.array([hand(state.rank, state.board) for state in states])
        best = np.array([len(RANKS) - 1 if each.board == NO_CARD else PAIR for each in states])
        worst = np.array([each.board == 0 for each in states])  # A queen, beside a jack.
        can_fold, can_raise = tree.allowed[:, FOLD], tree.allowed[:, RAISE]
        loose = _moved(probs, can_fold, [FOLD], CALL)
        habits = [
            probs,
            _moved(probs, can_fold & (hands != best), [CALL, RAISE], FOLD),
            loose,
            _moved(probs, can_raise, [RAISE], CALL),
            _moved(loose, can_raise, [CALL], RAISE),
            _moved(probs, can_raise & (hands == worst), [FOLD, CALL], RAISE),
        ]
        return np.array([[probs, habit - probs] for habit in habits])
