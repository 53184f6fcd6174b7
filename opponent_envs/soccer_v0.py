"""Grid soccer, as `env()` and `parallel_env()`."""

from opponent_envs.registry import register

_soccer = register("opponent_envs/Soccer-v0", "opponent_envs.soccer.game:Soccer")
env, parallel_env = _soccer.env, _soccer.parallel_env
