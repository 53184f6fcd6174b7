"""Grid soccer under fog, as `env()` and `parallel_env()`."""

from opponent_envs.registry import register

_partial = register("opponent_envs/PartialSoccer-v0", "opponent_envs.soccer.game:Soccer", sight=4)
env, parallel_env = _partial.env, _partial.parallel_env
