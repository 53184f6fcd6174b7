"""Kuhn poker and its opponents."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from opponent_envs.core.options import Options
from opponent_envs.poker.game import Poker
from opponent_envs.poker.tree import CALL, FOLD, RAISE, Tree


class Undominated(Options):
    """The five choices that remain without dominated actions. The defaults are an equilibrium."""

    alpha: float = Field(1 / 3, ge=0, le=1)
    beta: float = Field(2 / 3, ge=0, le=1)
    gamma: float = Field(1.0, ge=0, le=1)
    eta: float = Field(1 / 3, ge=0, le=1)
    xi: float = Field(1 / 3, ge=0, le=1)


# Where each parameter is the probability of a bet. Elsewhere only a king bets.
_CHOICES = ("J:", "Q: pass bet", "K:", "Q: bet", "J: pass")


def _second_players(pairs: Iterable[Iterable[float]]) -> dict[str, float]:
    return {f"undominated(eta={eta},xi={xi})": 1.0 for eta, xi in pairs}


_GSCU = ((0.25, 0.67), (0.75, 0.8), (0.17, 0.2), (0.67, 0.4), (0.5, 0.29), (0.28, 0.1))
_PACE = np.random.RandomState(1).rand(50, 2)[:, ::-1].round(6).tolist()  # Drawn as (xi, eta).


class Kuhn(Poker):
    """Three cards, one round of betting and one bet."""

    tree: ClassVar[Tree] = Tree(
        suits=1,
        bet_sizes=(1,),
        max_bets=1,
        action_names=("pass", "bet"),
        moves=((CALL, RAISE), (FOLD, CALL)),
    )
    scripts: ClassVar[tuple[str, ...]] = ("equilibrium", "undominated")
    styles: ClassVar[Mapping[str, Options]] = {"undominated": Undominated()}
    mixtures: ClassVar[Mapping[str, Mapping[str, float]]] = {
        "gscu-v0": _second_players(_GSCU),
        "gscu-v0/seen": _second_players(_GSCU[:3]),
        "gscu-v0/unseen": _second_players(_GSCU[3:]),
        "pace-v0/train": _second_players(_PACE[:40]),
        "pace-v0/held-out": _second_players(_PACE[40:]),
    }
    default_opponent: ClassVar[str] = "gscu-v0"
    controls: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "pass (check or fold)": ("p",),
        "bet (or call)": ("b",),
    }

    @classmethod
    def script_terms(cls) -> np.ndarray:
        names = np.array([cls.tree.name(state) for state in cls.tree.info_states])
        free = names == np.array(_CHOICES)[:, None]
        always = np.char.startswith(names, "K") & ~free.any(0)
        undominated = np.concatenate([np.eye(2)[None, always * 1], free[..., None] * [-1, 1]])
        equilibrium = np.zeros_like(undominated)
        equilibrium[0] = np.tensordot([1, *dict(Undominated()).values()], undominated, 1)
        return np.stack([equilibrium, undominated])
