"""The SMAC-like battle against the `engine` script, as `env()` and `parallel_env()`."""

from opponent_envs.registry import register

_battle = register("opponent_envs/Battle-v1", "opponent_envs.battle.v1:Battle")
env, parallel_env = _battle.env, _battle.parallel_env
