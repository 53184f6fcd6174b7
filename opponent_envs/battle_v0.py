"""The SMAC-like battle, as `env()` and `parallel_env()`."""

from opponent_envs.registry import register

_battle = register("opponent_envs/Battle-v0", "opponent_envs.battle.game:Battle")
env, parallel_env = _battle.env, _battle.parallel_env
