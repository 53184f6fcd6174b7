"""Kuhn and Leduc poker, which share their rules, and the baselines that play them exactly."""

from typing import TYPE_CHECKING

from opponent_envs.exports import lazily

if TYPE_CHECKING:
    from opponent_envs.poker.baselines import BayesianPlayer as BayesianPlayer
    from opponent_envs.poker.baselines import RestrictedNash as RestrictedNash
    from opponent_envs.poker.kuhn import Kuhn as Kuhn
    from opponent_envs.poker.leduc import Leduc as Leduc

_MODULES = {
    "BayesianPlayer": "baselines",
    "Kuhn": "kuhn",
    "Leduc": "leduc",
    "RestrictedNash": "baselines",
}
__all__ = list(_MODULES)
__getattr__, __dir__ = lazily(__name__, __name__, _MODULES)
