"""Kuhn poker, as `env()` and `parallel_env()`."""

from opponent_envs.registry import register

_kuhn = register("opponent_envs/Kuhn-v0", "opponent_envs.poker.kuhn:Kuhn")
env, parallel_env = _kuhn.env, _kuhn.parallel_env
