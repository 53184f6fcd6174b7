"""Football on our own simulator, as `env()` and `parallel_env()`."""

from opponent_envs.registry import register

_football = register("opponent_envs/Football-v0", "opponent_envs.football.game:Football")
env, parallel_env = _football.env, _football.parallel_env
