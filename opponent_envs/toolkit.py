"""What a library of agents builds on, besides the envs. `agent_zoo` reaches the core only here."""

from typing import TYPE_CHECKING

from opponent_envs.exports import lazily

if TYPE_CHECKING:
    from opponent_envs.adapters.sb3_shared import SharedVecEnv as SharedVecEnv
    from opponent_envs.adapters.sb3_shared import TruncatedGames as TruncatedGames
    from opponent_envs.adapters.sb3_vec import GameVecEnv as GameVecEnv
    from opponent_envs.adapters.tensors import TensorBatch as TensorBatch
    from opponent_envs.adapters.tensors import runs_on_devices as runs_on_devices
    from opponent_envs.core.batch import Batch as Batch
    from opponent_envs.core.game import Game as Game
    from opponent_envs.core.jit import kernel as kernel
    from opponent_envs.core.jit import source_digest as source_digest
    from opponent_envs.core.layout import Layout as Layout
    from opponent_envs.core.layout import LayoutBox as LayoutBox
    from opponent_envs.core.layout import enemy_rows as enemy_rows
    from opponent_envs.core.layout import features_space as features_space
    from opponent_envs.core.layout import layout_of as layout_of
    from opponent_envs.core.layout import misfit as misfit
    from opponent_envs.core.matrix_games import mixed_strategies as mixed_strategies
    from opponent_envs.core.models import CURRENT_TURN as CURRENT_TURN
    from opponent_envs.core.models import Playing as Playing
    from opponent_envs.core.models import Unstated as Unstated
    from opponent_envs.core.models import team_action_space as team_action_space
    from opponent_envs.core.options import NO_SWITCHES as NO_SWITCHES
    from opponent_envs.core.options import Options as Options
    from opponent_envs.core.policies import MissingExtraError as MissingExtraError
    from opponent_envs.core.preprocessing import Normalize as Normalize
    from opponent_envs.core.preprocessing import Preprocessing as Preprocessing
    from opponent_envs.core.preprocessing import Stack as Stack
    from opponent_envs.core.preprocessing import vec_wrappers as vec_wrappers
    from opponent_envs.core.preprocessing import with_stacked_layout as with_stacked_layout
    from opponent_envs.core.record import LEFT as LEFT
    from opponent_envs.core.record import RIGHT as RIGHT
    from opponent_envs.core.record import RUNNING as RUNNING
    from opponent_envs.core.record import TERMINATED as TERMINATED
    from opponent_envs.core.record import TRUNCATED as TRUNCATED
    from opponent_envs.core.responses import NotSolvableError as NotSolvableError
    from opponent_envs.core.screen import Window as Window
    from opponent_envs.core.screen import frame as frame
    from opponent_envs.core.seat import loaded as loaded
    from opponent_envs.core.setup import Setup as Setup
    from opponent_envs.core.signatures import signature_of as signature_of
    from opponent_envs.core.styles import read_style as read_style
    from opponent_envs.core.styles import written as written
    from opponent_envs.core.turn import Turn as Turn
    from opponent_envs.outside.copies import faithful_copy as faithful_copy
    from opponent_envs.outside.drivers import ParallelDriver as ParallelDriver
    from opponent_envs.outside.drivers import Rows as Rows
    from opponent_envs.registry import REGISTRY as REGISTRY
    from opponent_envs.registry import Registration as Registration
    from opponent_envs.registry import find as find

_MODULES = {
    "SharedVecEnv": "adapters.sb3_shared",
    "TruncatedGames": "adapters.sb3_shared",
    "GameVecEnv": "adapters.sb3_vec",
    "TensorBatch": "adapters.tensors",
    "runs_on_devices": "adapters.tensors",
    "Batch": "core.batch",
    "Game": "core.game",
    "Layout": "core.layout",
    "LayoutBox": "core.layout",
    "enemy_rows": "core.layout",
    "features_space": "core.layout",
    "layout_of": "core.layout",
    "misfit": "core.layout",
    "mixed_strategies": "core.matrix_games",
    "NO_SWITCHES": "core.options",
    "Options": "core.options",
    "CURRENT_TURN": "core.models",
    "Playing": "core.models",
    "Unstated": "core.models",
    "MissingExtraError": "core.policies",
    "Normalize": "core.preprocessing",
    "Preprocessing": "core.preprocessing",
    "Stack": "core.preprocessing",
    "vec_wrappers": "core.preprocessing",
    "with_stacked_layout": "core.preprocessing",
    "read_style": "core.styles",
    "written": "core.styles",
    "Turn": "core.turn",
    "LEFT": "core.record",
    "RIGHT": "core.record",
    "RUNNING": "core.record",
    "Window": "core.screen",
    "frame": "core.screen",
    "loaded": "core.seat",
    "Setup": "core.setup",
    "signature_of": "core.signatures",
    "NotSolvableError": "core.responses",
    "team_action_space": "core.models",
    "TERMINATED": "core.record",
    "TRUNCATED": "core.record",
    "faithful_copy": "outside.copies",
    "ParallelDriver": "outside.drivers",
    "Rows": "outside.drivers",
    "kernel": "core.jit",
    "source_digest": "core.jit",
    "REGISTRY": "registry",
    "Registration": "registry",
    "find": "registry",
}
__all__ = list(_MODULES)
__getattr__, __dir__ = lazily(__name__, "opponent_envs", _MODULES)
