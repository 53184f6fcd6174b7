"""PettingZoo's turn-based API: simultaneous actions are collected, then played at once."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import AECEnv

from opponent_envs.adapters.parallel import GameParallelEnv


def _shared(name: str) -> Any:
    """Make a property that reads and writes the parallel env's."""
    return property(
        lambda self: getattr(self._env, name),
        lambda self, value: setattr(self._env, name, value),
        doc=getattr(GameParallelEnv, name).__doc__,
    )


class GameAECEnv(AECEnv):
    """Unlike PettingZoo's own conversion, it refuses a bad action on the turn that gives it."""

    max_cycles = _shared("max_cycles")
    np_random = _shared("np_random")
    opponent = _shared("opponent")
    opponent_action_count = _shared("opponent_action_count")
    opponent_observations = _shared("opponent_observations")
    opponent_shape = _shared("opponent_shape")
    opponent_types = _shared("opponent_types")
    possible_opponents = _shared("possible_opponents")
    set_opponent = _shared("set_opponent")
    state_space = _shared("state_space")

    def __init__(self, game: str, **options: Any) -> None:
        self._env = env = GameParallelEnv(game, **options)
        self.game, self.batch, self.env_id = env.game, env.batch, env.env_id
        self._alternates = env.batch.takes_turns and len(env.possible_agents) == 2
        self.metadata = env.metadata | {"is_parallelizable": not self._alternates}
        self.render_mode = env.render_mode
        self.possible_agents = env.possible_agents
        self.agents: list[str] = []
        self.observation_spaces, self.action_spaces = env.observation_spaces, env.action_spaces
        self._observations: dict[str, Any] = {}
        self._actions: dict[str, int] = {}

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._observations, self.infos = self._env.reset(seed, options)
        self.agents = self.possible_agents.copy()
        self.agent_selection = self._mover() if self._alternates else self.agents[0]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        self._actions = {}

    def step(self, action: Any) -> None:
        if not self.agents:
            raise ResetNeeded("no episode is running: call reset() first")
        agent = self.agent_selection
        if not self._env.agents:
            self._was_dead_step(action)
            return
        actions = {**self._actions, agent: self._env.checked_action(agent, action)}
        if self._alternates:
            self._move(agent, actions[agent])
            return
        if len(actions) < len(self.agents):
            self._actions = actions
            self._cumulative_rewards[agent] = 0.0
            if len(actions) == 1:
                self.rewards = dict.fromkeys(self.agents, 0.0)
        else:
            step = self._env.step(actions)
            self._observations, self.rewards, self.terminations, self.truncations, self.infos = step
            self._cumulative_rewards = self.rewards.copy()
            self._actions = {}
        self.agent_selection = self.agents[len(self._actions)]

    def _mover(self) -> str:
        assert self.game.rules.mover
        return self.possible_agents[self.game.rules.mover(self.batch.records[0])]

    def _move(self, agent: str, action: int) -> None:
        step = self._env.step(dict.fromkeys(self.agents, action))  # Only the mover's counts.
        self._observations, self.rewards, self.terminations, self.truncations, self.infos = step
        self._cumulative_rewards[agent] = 0.0
        self._accumulate_rewards()
        self.agent_selection = self._mover()

    def observe(self, agent: str) -> Any:
        if not self._observations:
            raise ResetNeeded("call reset() first")
        return self._observations[agent]

    def action_masks(self) -> np.ndarray:
        """Return the mask of the agent whose turn it is."""
        return self._env.action_masks()[self.agent_selection]

    def state(self) -> np.ndarray:
        return self._env.state()

    def render(self) -> Any:
        return self._env.render()

    def close(self) -> None:
        self._env.close()
