"""The SMAC Python API, which the runners of PyMARL and EPyMARL call."""

import multiprocessing
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import logger

from opponent_envs.adapters.base import SingleAdapter
from opponent_envs.battle.world import MAX_STEPS, army
from opponent_envs.core.record import LEFT, RIGHT, TRUNCATED
from opponent_envs.core.streams import checked_seed

_POOLS = ("multiprocessing.pool", "concurrent.futures.process", "loky.process_executor")


def _seed_in_this_process(seed: int | None) -> int | None:
    """Set a runner's workers apart: PyMARL gives all one seed, and they would play alike.

    A pool's worker keeps the seed, since which of them takes a task is a matter of chance.
    """
    process = multiprocessing.current_process()
    runs = getattr(getattr(process, "_target", None), "__module__", None) or ""
    if seed is None or not multiprocessing.parent_process() or runs.endswith(_POOLS):
        return seed
    own_name = re.sub(r"\d+:", "", process.name)  # Without its parents' numbers.
    return zlib.crc32(own_name.encode()) << 64 | seed


def _columns(names: list[str], start: str) -> np.ndarray:
    return np.array([column for column, name in enumerate(names) if re.match(start, name)], int)


def _columns_by_unit(names: list[str], who: str, feature: str = "") -> np.ndarray:
    width = len(_columns(names, f"{who}_0_{feature}"))
    return _columns(names, rf"{who}_\d+_{feature}").reshape(-1, width or 1)


class _SMACBase(SingleAdapter):
    """What both APIs share. `map_name` is a battle scenario, and `options` are the battle's."""

    def __init__(
        self, map_name: str = "protoss_5_vs_5", seed: int | None = None, **options: Any
    ) -> None:
        for name in options.keys() & {"scenario", "dict_observations", "labels", "match_length"}:
            raise ValueError(f"the SMAC API takes no {name}, and names the scenario in map_name")
        options = {"scenario": map_name, "opponent": "attack_closest", **options}
        self._open("opponent_envs.battle.v1:Battle", 1, options)
        self.n_agents, self.n_enemies = self.batch.team_sizes
        self.n_actions = self.batch.action_counts[LEFT]
        self._next_seed = _seed_in_this_process(checked_seed(seed))
        self._endings: Counter[str] = Counter()
        self._seen: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def episode_limit(self) -> int:
        return min(self.max_cycles or MAX_STEPS, MAX_STEPS)

    def seed(self, seed: int | None = None) -> int | None:
        """Seed the next reset, if a seed is given, and return the seed that it will use."""
        if seed is not None:
            self._next_seed = checked_seed(seed)
        return self._next_seed

    def _restart(self, seed: int | None) -> None:
        self.batch.reset(self.seed(seed))
        self._next_seed = self._seen = None
        self._auto_render()

    def _play(self, actions: Sequence[Any]) -> tuple[float, bool, dict[str, Any]]:
        if len(actions) != self.n_agents:
            raise ValueError(f"give {self.n_agents} actions, one for each agent: {actions!r}")
        batch = self.batch
        batch.actions[LEFT, 0, : self.n_agents] = [self._checked_action(LEFT, a) for a in actions]
        ended = bool(batch.step())
        self._seen = None
        self._auto_render()
        g = batch.record(0)
        dead = g["units"]["health"] <= 0
        won, timed_out = bool(g["outcome"] == 1), bool(g["status"] == TRUNCATED)
        info = {
            "battle_won": won,
            "dead_allies": int(dead[army(g, LEFT)].sum()),
            "dead_enemies": int(dead[army(g, RIGHT)].sum()),
            # Runners bootstrap from a last step that has this set.
            "episode_limit": timed_out,
        }
        if ended:
            self._endings.update(games=1, won=int(won), timeouts=int(timed_out))
        return batch.rewards.item(0, LEFT), ended, info

    def _observed(self) -> tuple[np.ndarray, np.ndarray]:
        if self._seen is None:
            self._seen = self.batch.observe(LEFT)
        return self._seen

    def get_obs(self) -> list[np.ndarray]:
        return list(self._observed()[0].copy())

    def get_obs_agent(self, agent_id: int) -> np.ndarray:
        return self._observed()[0][agent_id].copy()

    def get_obs_size(self) -> int:
        return len(self.batch.spaces[LEFT].layout)

    def get_state(self) -> np.ndarray:
        return self.state()

    def get_state_size(self) -> int:
        return len(self.state_space.layout)

    def get_avail_actions(self) -> list[list[int]]:
        return self._observed()[1].tolist()

    def get_avail_agent_actions(self, agent_id: int) -> list[int]:
        return self._observed()[1][agent_id].tolist()

    def get_total_actions(self) -> int:
        return self.n_actions

    def get_obs_feature_names(self) -> list[str]:
        return list(self.batch.spaces[LEFT].layout.names)

    def get_state_feature_names(self) -> list[str]:
        return list(self.state_space.layout.names)

    def get_obs_move_feats_size(self) -> int:
        return len(_columns(self.get_obs_feature_names(), "can_move_"))

    def get_obs_enemy_feats_size(self) -> tuple[int, int]:
        """Return the enemies' rows in an observation, and the features of each."""
        return _columns_by_unit(self.get_obs_feature_names(), "enemy").shape

    def get_obs_ally_feats_size(self) -> tuple[int, int]:
        """Return the allies' rows in an observation, and the features of each."""
        return len(_columns_by_unit(self.get_obs_feature_names(), "ally")), self._unit_width()

    def _unit_width(self) -> int:
        return self.get_obs_enemy_feats_size()[1]  # An ally's too, where a lone unit has none.

    def get_obs_own_feats_size(self) -> int:
        """Return the size of the rest of an observation, with any history features."""
        units = self.get_obs_enemy_feats_size()[0] + self.get_obs_ally_feats_size()[0]
        return self.get_obs_size() - self.get_obs_move_feats_size() - units * self._unit_width()

    def get_ally_num_attributes(self) -> int:
        return self._state_columns["allies"].shape[1]

    def get_enemy_num_attributes(self) -> int:
        return self._state_columns["enemies"].shape[1]

    @cached_property
    def _state_columns(self) -> dict[str, np.ndarray]:
        names = self.get_state_feature_names()
        return {
            "allies": _columns_by_unit(names, "ally", "(?!last_action)"),
            "enemies": _columns_by_unit(names, "enemy"),
            "last_action": _columns_by_unit(names, "ally", "last_action"),
        }

    def get_state_dict(self) -> dict[str, np.ndarray]:
        """Return the state's three parts, with a row for each unit."""
        state = self.get_state()
        return {part: state[columns] for part, columns in self._state_columns.items()}

    @cached_property
    def _health_columns(self) -> tuple[np.ndarray, np.ndarray]:
        names = self.get_obs_feature_names()
        allies, enemies = (_columns(names, rf"{who}_\d+_health") for who in ("ally", "enemy"))
        return allies[: self.n_agents - 1], enemies[: self.n_enemies]

    def get_visibility_matrix(self) -> np.ndarray:
        """Return which units each agent observes, as (agent, allies and then enemies)."""
        allies, enemies = (self._observed()[0][:, columns] > 0 for columns in self._health_columns)
        team = np.zeros((self.n_agents, self.n_agents), bool)
        team[~np.eye(self.n_agents, dtype=bool)] = allies.ravel()
        return np.hstack([team, enemies])

    def get_cap_size(self) -> int:
        return 0

    def get_capabilities(self) -> np.ndarray:
        """Return nothing: units have no capabilities besides their types, which they observe."""
        return np.zeros(0, np.float32)

    def full_restart(self) -> None:
        """Do nothing: there is no StarCraft process to restart."""

    def get_env_info(self) -> dict[str, int]:
        return {
            "state_shape": self.get_state_size(),
            "obs_shape": self.get_obs_size(),
            "cap_shape": self.get_cap_size(),
            "n_actions": self.n_actions,
            "n_agents": self.n_agents,
            "episode_limit": self.episode_limit,
        }

    def get_stats(self) -> dict[str, float]:
        games, won, timeouts = (self._endings[name] for name in ("games", "won", "timeouts"))
        return {
            "battles_won": won,
            "battles_game": games,
            "battles_draw": timeouts,  # SMAC counts only time-outs as draws.
            "win_rate": won / max(games, 1),
            "timeouts": timeouts,
            "restarts": 0,
        }

    def save_replay(self) -> None:
        logger.warn('there are no StarCraft replays: keep the frames of render_mode="rgb_array"')


class SMACEnv(_SMACBase):
    """The battle as SMACv2's `StarCraftCapabilityEnvWrapper`, for PyMARL."""

    def reset(self) -> tuple[list[np.ndarray], np.ndarray]:
        self._restart(None)
        return self.get_obs(), self.get_state()

    def step(self, actions: Sequence[Any]) -> tuple[float, bool, dict[str, Any]]:
        return self._play(actions)


class EPyMARLEnv(_SMACBase):
    """The battle with the `reset` and `step` of EPyMARL 2."""

    def __init__(
        self,
        map_name: str = "protoss_5_vs_5",
        seed: int | None = None,
        common_reward: bool = True,
        reward_scalarisation: str = "sum",  # Runners always pass it. One reward needs no merging.
        **options: Any,
    ) -> None:
        if not common_reward:
            raise ValueError("the battle pays one reward to the team: set common_reward=True")
        super().__init__(map_name, seed, **options)

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[list[np.ndarray], dict[str, Any]]:
        self._refuse_reset_options(options)
        self._restart(seed)
        return self.get_obs(), {}

    def step(self, actions: Sequence[Any]) -> tuple[list[np.ndarray], float, bool, bool, dict]:
        reward, ended, info = self._play(actions)
        truncated = info["episode_limit"]
        return self.get_obs(), reward, ended and not truncated, truncated, info
