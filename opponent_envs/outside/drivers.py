"""Steps one PettingZoo env, and keeps its teams' observations and masks in shared arrays."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import conversions, wrappers

from opponent_envs.outside.reading import MASK, Agent, flattener, own_state, without_mask
from opponent_envs.wrappers.outside import FoggedAECEnv, FoggedParallelEnv

_CHECKERS = (
    wrappers.OrderEnforcingWrapper,
    wrappers.AssertOutOfBoundsWrapper,
    wrappers.TerminateIllegalWrapper,
)


class Rows(NamedTuple):
    """What many drivers write to. Each array is indexed by game, team and member."""

    features: np.ndarray
    masks: np.ndarray  # Whoever is not to move has action 0 alone.
    moving: np.ndarray

    @classmethod
    def blank(cls, games: int, teams: int, members: int, width: int, actions: int) -> Rows:
        shape = games, teams, members
        masks = np.zeros((*shape, actions), np.int8)
        masks[..., 0] = 1
        return cls(np.zeros((*shape, width), np.float32), masks, np.zeros(shape, bool))


class _Member:
    """Where one agent's rows are, and how its observation is read."""

    def __init__(self, env: Any, agent: Agent, game: int, team: int, number: int) -> None:
        space, actions = env.observation_space(agent), env.action_space(agent)
        features = without_mask(space)
        self.team, self.number, self.first_action = team, number, int(actions.start)
        self.row = game, team, number
        self.features = (*self.row, slice(spaces.flatdim(features)))
        self.mask = (*self.row, slice(int(actions.n)))
        self.flatten = flattener(features)
        self.holds_mask = features is not space
        self.nested = self.holds_mask and space.spaces.get("observation") is features
        self.unmasked = False  # Whether its mask's row is known to allow everything.


def _mask_in(observation: Any, info: Any) -> Any:
    """Return an agent's mask, or None if it has none, or one that would leave it no action."""
    for holder in (observation, info):
        if isinstance(holder, dict) and (mask := holder.get(MASK)) is not None:
            return mask if np.count_nonzero(mask) else None
    return None


def _is_fogged(env: Any) -> bool:
    while env is not None and not isinstance(env, FoggedAECEnv | FoggedParallelEnv):
        inner = vars(env).get("env", vars(env).get("aec_env"))
        env = inner if isinstance(inner, AECEnv | ParallelEnv) else None
    return env is not None


class Driver(ABC):
    """Runs one env. A move is the actions of all who are to move at one time.

    :param teams: the agents whose rows are kept. A row reads zeros while its agent is not there.
    :param watched: those whose leaving ends an episode, and so says if it was truncated.
    """

    def __init__(
        self,
        env: Any,
        teams: Sequence[Sequence[Agent]],
        watched: Collection[Agent],
        rows: Rows,
        game: int,
    ) -> None:
        self.env, self.teams, self.rows, self.game = env, teams, rows, game
        self.members = {
            agent: _Member(env, agent, game, team, number)
            for team, agents in enumerate(teams)
            for number, agent in enumerate(agents)
        }
        self.hides_moves = _is_fogged(env)  # Whether players are known not to see all that happens.
        self._watched = set(watched)
        self._waiting_mask = np.eye(1, rows.masks.shape[-1], dtype=np.int8)[0]
        self.movers: list[Agent] = []  # None are left once the env is over.
        self.moving_teams: set[int] = set()

    def reset(self, seed: int | None) -> None:
        self.truncated = False
        features, masks, moving = self.rows
        features[self.game] = moving[self.game] = 0
        masks[self.game] = self._waiting_mask
        for member in self.members.values():
            member.unmasked = False
        self.movers, self.moving_teams = [], set()
        self._reset(seed)

    @abstractmethod
    def _reset(self, seed: int | None) -> None: ...

    @abstractmethod
    def play(self, actions: dict[Agent, Any]) -> Mapping[Agent, float]:
        """Make a move, using up an action for each of `movers`, and return what it paid."""

    @abstractmethod
    def refresh(self, team: int) -> None:
        """Bring up to date the features of the members who are waiting for their turn."""

    def features(self) -> np.ndarray:
        """Return every member's present features, by team and member."""
        for team in range(len(self.teams)):
            self.refresh(team)
        return self.rows.features[self.game]

    def state(self, first_team: int = 0) -> np.ndarray:
        """Return the env's `state()`, or where it has none, the teams' observations."""
        if (state := own_state(self.env)) is not None:
            return state
        self.features()
        teams = [*self.teams[first_team:], *self.teams[:first_team]]
        members = (self.members[agent] for team in teams for agent in team)
        return np.concatenate([self.rows.features[member.features] for member in members])

    def text(self) -> str | None:
        """Return the game as text, where that takes no render mode."""
        return None

    def _set_movers(self, movers: list[Agent]) -> None:
        members, (_, masks, moving) = self.members, self.rows
        for agent in self.movers:
            if agent not in movers and (member := members.get(agent)):
                moving[member.row] = member.unmasked = False
                masks[member.row] = self._waiting_mask
        self.movers, self.moving_teams = movers, set()
        for agent in movers:
            if member := members.get(agent):
                moving[member.row] = True
                self.moving_teams.add(member.team)

    def _read(self, member: _Member, observation: Any) -> None:
        if member.nested:
            observation = observation["observation"]
        flatten = member.flatten
        self.rows.features[member.features] = flatten(observation) if flatten else observation

    def _read_mask(self, member: _Member, observation: Any, info: Any) -> None:
        if (mask := _mask_in(observation, info)) is not None:
            self.rows.masks[member.mask] = mask
            member.unmasked = False
        elif not member.unmasked:
            self.rows.masks[member.mask] = 1
            member.unmasked = True

    def _see_off(
        self,
        leavers: Iterable[Agent],
        staying: Collection[Agent],
        observe: Callable[[Agent], Any],
        terminations: Mapping[Agent, bool],
        truncations: Mapping[Agent, bool],
        infos: Mapping[Agent, Any],
    ) -> None:
        """Blank the leavers' rows. Those who end the episode keep their last observation."""
        cut = {a: bool(truncations.get(a) and not terminations.get(a)) for a in leavers}
        watched = self._watched.intersection(cut)
        if last := bool(watched) and self._watched.isdisjoint(staying):
            self.truncated = any(cut[agent] for agent in watched)
        for agent in cut.keys() & self.members.keys():
            member = self.members[agent]
            observation = observe(agent) if last and cut[agent] == self.truncated else None
            if observation is None:
                self.rows.features[member.row] = 0
                continue
            self._read(member, observation)
            if self.truncated:  # A learner bootstraps from the actions that it would have had.
                self._read_mask(member, observation, infos.get(agent))


class ParallelDriver(Driver):
    def _reset(self, seed: int | None) -> None:
        self.observations, self.infos = self.env.reset(seed=seed)
        self._set_movers(list(self.env.agents))
        self._read_movers()

    def play(self, actions: dict[Agent, Any]) -> Mapping[Agent, float]:
        self.observations, rewards, terminations, truncations, self.infos = self.env.step(actions)
        agents = self.env.agents
        if any(terminations.values()) or any(truncations.values()):  # Some envs keep them listed.
            agents = [a for a in agents if not (terminations.get(a) or truncations.get(a))]
        if agents != self.movers:
            leavers = [agent for agent in self.movers if agent not in agents]
            self._set_movers(list(agents))
            observe = self.observations.get
            self._see_off(leavers, agents, observe, terminations, truncations, self.infos)
        self._read_movers()
        return rewards

    def _read_movers(self) -> None:
        members, observations, infos = self.members, self.observations, self.infos
        for agent in self.movers:
            if member := members.get(agent):
                self._read(member, observations[agent])
                if member.holds_mask or not member.unmasked or infos.get(agent):
                    self._read_mask(member, observations[agent], infos.get(agent))

    def refresh(self, team: int) -> None:
        """Nobody waits in a parallel env."""

    def random_action(self, agent: Agent) -> Any:
        """Draw an allowed action for an agent outside the teams, from its own action space."""
        mask = _mask_in(self.observations[agent], self.infos.get(agent))
        return self.env.action_space(agent).sample(None if mask is None else np.int8(mask))


class AECDriver(Driver):
    """A move is one agent's turn, or a whole cycle where the env says that it acts only then."""

    def _reset(self, seed: int | None) -> None:
        self.env.reset(seed=seed)
        self._joint = getattr(self.env, "metadata", {}).get("is_parallelizable", False)
        self._present: list[Agent] = []
        self._take_stock()

    def play(self, actions: dict[Agent, Any]) -> Mapping[Agent, float]:
        env = self.env
        if len(actions) == 1:
            env.step(*actions.values())
            rewards = dict(env.rewards)
        else:
            rewards = dict.fromkeys(env.possible_agents, 0.0)
            while actions and env.agents:
                agent = env.agent_selection
                if env.terminations[agent] or env.truncations[agent]:
                    if all(env.terminations.get(a, True) or env.truncations[a] for a in actions):
                        break
                    self._retire(agent)
                    continue
                if agent not in actions:
                    raise ValueError(f"the env is_parallelizable, yet {agent} moves out of cycle")
                env.step(actions.pop(agent))
                for agent, reward in env.rewards.items():
                    rewards[agent] += reward
        self._take_stock()
        return rewards

    def _retire(self, agent: Agent) -> None:
        """Take the last step of an agent that is finished."""
        self.env.step(None)
        if agent in self.env.agents:
            raise ValueError(f"{agent} is finished, but the env keeps it after step(None)")

    def _next_movers(self) -> list[Agent]:
        return self._present if self._joint else [self.env.agent_selection]

    def _take_stock(self) -> None:
        env = self.env
        terminations, truncations = env.terminations, env.truncations
        present = [a for a in env.agents if not (terminations[a] or truncations[a])]
        if present != self._present:
            leavers = [agent for agent in self._present if agent not in present]
            self._present = present
            self._set_movers([])
            self._see_off(leavers, present, self._last, terminations, truncations, env.infos)
        self._stale = [True] * len(self.teams)
        if not present:
            return
        while (agent := env.agent_selection) not in present:
            if agent not in env.agents:
                raise ValueError(f"the env gives the turn to {agent}, who has left")
            self._retire(agent)
        movers = self._next_movers()
        if movers != self.movers:
            self._set_movers(movers)
        for agent in movers:
            member, observation = self.members[agent], env.observe(agent)
            self._read(member, observation)
            self._read_mask(member, observation, None if member.holds_mask else env.infos[agent])
        if len(present) > len(self.teams):
            for team in self.moving_teams:
                self.refresh(team)

    def _last(self, agent: Agent) -> Any:
        return self.env.observe(agent) if agent in self.env.agents else None

    def refresh(self, team: int) -> None:
        if self._stale[team]:
            self._stale[team] = False
            for agent in self.teams[team]:
                if agent in self._present and agent not in self.movers:
                    self._read(self.members[agent], self.env.observe(agent))


class OpenSpielDriver(AECDriver):
    """Shimmy's wrapper, held to OpenSpiel's own account of the game.

    Shimmy counts chance events against the limit on moves, which cuts Kuhn poker after one, and in
    a simultaneous game it pays the last round's rewards again as each action is handed in.
    """

    def _reset(self, seed: int | None) -> None:
        wrapper = self.env.unwrapped
        # It would build the same spaces again on every move, which takes most of its time.
        wrapper._update_observation_spaces = wrapper._update_action_spaces = lambda: None
        super()._reset(seed)
        wrapper.game_length = -(2**62)
        self.hides_moves |= wrapper.game_type.information.name == "IMPERFECT_INFORMATION"
        self._paid = [0.0] * len(wrapper.possible_agents)

    def play(self, actions: dict[Agent, Any]) -> Mapping[Agent, float]:
        super().play(actions)
        wrapper = self.env.unwrapped
        if wrapper is not self.env:  # The user's wrappers may change the rewards.
            return dict(self.env.rewards)
        before, self._paid = self._paid, wrapper.game_state.returns()
        return {a: now - then for a, now, then in zip(wrapper.possible_agents, self._paid, before)}

    def _next_movers(self) -> list[Agent]:
        if self.env.unwrapped.game_state.is_simultaneous_node():
            return [agent for agent in self._present if self.env.infos[agent][MASK].any()]
        return [self.env.agent_selection]

    def text(self) -> str:
        return str(self.env.unwrapped.game_state)


def without_checks(env: Any) -> Any:
    """Peel off PettingZoo's outermost wrappers, which have nothing to catch in a checked move."""
    if type(env) is conversions.aec_to_parallel_wrapper:  # It observes every agent twice a step.
        env = env.aec_env
    while type(env) in _CHECKERS:
        env = env.env
    return env


def driver_class(env: Any) -> type[Driver]:
    """Return the kind of driver that runs this env."""
    if isinstance(env, ParallelEnv):
        return ParallelDriver
    if not isinstance(env, AECEnv):
        raise ValueError(f"{type(env).__name__} is not a PettingZoo env, parallel or AEC")
    from_shimmy = any(c.__name__ == "OpenSpielCompatibilityV0" for c in type(env.unwrapped).__mro__)
    return OpenSpielDriver if from_shimmy else AECDriver
