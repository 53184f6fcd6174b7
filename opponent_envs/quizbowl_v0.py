"""Quiz bowl, as `env()` and `parallel_env()`."""

from opponent_envs.registry import register

_quizbowl = register("opponent_envs/QuizBowl-v0", "opponent_envs.quizbowl.game:QuizBowl")
env, parallel_env = _quizbowl.env, _quizbowl.parallel_env
