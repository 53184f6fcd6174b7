"""All that a game written outside this package needs. docs/new-game.md has a whole one."""

from opponent_envs.core.fog import blur, in_sight
from opponent_envs.core.game import Game, Rules
from opponent_envs.core.jit import fill, rule
from opponent_envs.core.layout import Feature
from opponent_envs.core.options import Options
from opponent_envs.core.players import is_new, is_script
from opponent_envs.core.record import LEFT, RIGHT, RUNNING, TERMINATED, TRUNCATED, record_dtype
from opponent_envs.core.responses import Equilibrium, NotSolvableError, Response
from opponent_envs.core.streams import GAME, integer, uniform

__all__ = [
    "GAME",
    "LEFT",
    "RIGHT",
    "RUNNING",
    "TERMINATED",
    "TRUNCATED",
    "Equilibrium",
    "Feature",
    "Game",
    "NotSolvableError",
    "Options",
    "Response",
    "Rules",
    "blur",
    "fill",
    "in_sight",
    "integer",
    "is_new",
    "is_script",
    "record_dtype",
    "rule",
    "uniform",
]
