"""Two-sided games for opponent modelling. Importing the package registers them."""

from typing import TYPE_CHECKING

from opponent_envs import (
    battle_v0,
    battle_v1,
    football_v0,
    goldminer_v0,
    grfootball_v0,
    kuhn_v0,
    leduc_v0,
    partial_soccer_v0,
    quizbowl_v0,
    rps_v0,
    soccer_v0,
)
from opponent_envs.exports import lazily
from opponent_envs.registry import make_vec_env, register
from opponent_envs.wrappers import PartialObservability

if TYPE_CHECKING:
    from opponent_envs import authoring, testing
    from opponent_envs.adapters.arrays import make_batch
    from opponent_envs.outside.registration import register_pettingzoo

__version__ = "0.2.0"
__all__ = [
    "PartialObservability",
    "authoring",
    "battle_v0",
    "battle_v1",
    "football_v0",
    "goldminer_v0",
    "grfootball_v0",
    "kuhn_v0",
    "leduc_v0",
    "make_batch",
    "make_vec_env",
    "partial_soccer_v0",
    "quizbowl_v0",
    "register",
    "register_pettingzoo",
    "rps_v0",
    "soccer_v0",
    "testing",
]
_MODULES = {
    "authoring": "authoring",
    "testing": "testing",
    "make_batch": "adapters.arrays",
    "register_pettingzoo": "outside.registration",
}
__getattr__, __dir__ = lazily(__name__, __name__, _MODULES)
