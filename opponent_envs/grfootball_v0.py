"""Football on Google Research Football's engine, as `env()` and `parallel_env()`."""

from opponent_envs.registry import register

_grfootball = register("opponent_envs/GRFootball-v0", "opponent_envs.football.game:GRFootball")
env, parallel_env = _grfootball.env, _grfootball.parallel_env
