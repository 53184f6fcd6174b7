"""Gold Miner, as `env()` and `parallel_env()`."""

from opponent_envs.registry import register

_goldminer = register("opponent_envs/GoldMiner-v0", "opponent_envs.goldminer.game:GoldMiner")
env, parallel_env = _goldminer.env, _goldminer.parallel_env
