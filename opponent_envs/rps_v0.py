"""Repeated rock-paper-scissors, as `env()` and `parallel_env()`."""

from opponent_envs.registry import register

_rps = register("opponent_envs/RockPaperScissors-v0", "opponent_envs.rps.game:RockPaperScissors")
env, parallel_env = _rps.env, _rps.parallel_env
