"""Leduc poker, as `env()` and `parallel_env()`."""

from opponent_envs.registry import register

_leduc = register("opponent_envs/Leduc-v0", "opponent_envs.poker.leduc:Leduc")
env, parallel_env = _leduc.env, _leduc.parallel_env
