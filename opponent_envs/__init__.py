"""Two-sided games for opponent modelling. Importing the package registers them."""

from opponent_envs import (
    battle_v0,
    football_v0,
    goldminer_v0,
    grfootball_v0,
    partial_soccer_v0,
    quizbowl_v0,
    soccer_v0,
)
from opponent_envs.registry import make_vec_env, register
from opponent_envs.wrappers import PartialObservability

__version__ = "0.1.0"
__all__ = [
    "PartialObservability",
    "battle_v0",
    "football_v0",
    "goldminer_v0",
    "grfootball_v0",
    "make_vec_env",
    "partial_soccer_v0",
    "quizbowl_v0",
    "register",
    "soccer_v0",
]
