"""PettingZoo envs whose best play, values or enemy movements are known."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Toy(ParallelEnv):
    metadata = {"name": "toy"}  # noqa: RUF012
    team, features, actions = 2, 2, 2

    def __init__(self):
        self.possible_agents = [f"agent_{number}" for number in range(self.team)]
        self._observed = spaces.Box(-9, 9, (self.features,))
        self._played = spaces.Discrete(self.actions)

    def observation_space(self, agent):
        return self._observed

    def action_space(self, agent):
        return self._played

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.agents, self.clock = self.possible_agents.copy(), 0
        self.start()
        return self._report(self.agents)

    def step(self, actions):
        assert list(actions) == self.agents
        acting, self.clock = self.agents, self.clock + 1
        reward, ended, cut = self.play(list(actions.values()))
        self.agents = [] if ended or cut else self.survivors()
        observations, infos = self._report(acting)
        terminated = {agent: agent not in self.agents and not cut for agent in acting}
        paid, truncated = dict.fromkeys(acting, reward), dict.fromkeys(acting, cut)
        return observations, paid, terminated, truncated, infos

    def _report(self, agents):
        rows = {agent: self.possible_agents.index(agent) for agent in agents}
        observations = {agent: np.float32(self.observe(row)) for agent, row in rows.items()}
        return observations, {agent: self.info(row) for agent, row in rows.items()}

    def start(self):
        pass

    def survivors(self):
        return self.agents

    def observe(self, row):
        return np.eye(self.features)[row]

    def info(self, row):
        return {}


class Matrix(Toy):
    """One step of a cooperative matrix game."""

    actions = 3

    def __init__(self, payoffs):
        super().__init__()
        self.payoffs = payoffs

    def play(self, actions):
        return self.payoffs[actions[0]][actions[1]], True, False


class Recall(Toy):
    """A cue, then silence, then a point for repeating it. Action 2 is never allowed."""

    team, actions = 1, 3

    def start(self):
        self.cue = self.rng.integers(2)

    def observe(self, row):
        return [(2 * self.cue - 1) * (self.clock == 0), self.clock / 3]

    def info(self, row):
        return {"action_mask": np.int8([1, 1, 0])}

    def play(self, actions):
        assert actions[0] != 2
        return float(self.clock == 3 and actions[0] == self.cue), self.clock == 3, False


class Pension(Toy):
    """The same pay on every step, for three steps. Nobody sees the clock."""

    def __init__(self, truncates, pay=1.0):
        super().__init__()
        self.truncates, self.pay = truncates, pay

    def play(self, actions):
        return self.pay, self.clock == 3 and not self.truncates, self.clock == 3 and self.truncates


class Secret(Toy):
    """Only `state()` shows the prize, which is 1 or -1 whatever anyone does."""

    def start(self):
        self.prize = self.rng.choice([-1.0, 1.0])

    def state(self):
        return np.float32([self.prize])

    def play(self, actions):
        return self.prize, True, False


class Faint(Toy):
    """Each agent earns by playing its number, which shows only in the fourth decimal place."""

    SEEN = np.float32([[1, 1], [1, 1.0001]])

    def observe(self, row):
        return self.SEEN[row]

    def play(self, actions):
        return float(sum(a == row for row, a in enumerate(actions))), True, False


class Relay(Toy):
    """The second agent leaves after one step. Each agent in play earns by matching its number."""

    def survivors(self):
        return self.possible_agents[:1]

    def play(self, actions):
        return float(sum(a == row for row, a in enumerate(actions))), self.clock == 3, False


class Orbit(Toy):
    """Two enemies turn a third of a radian about the origin each step, and blink out at random."""

    team, features = 1, 5
    TURN = np.exp(1j / 3)

    def start(self):
        self.places = np.exp(2j * np.pi * self.rng.random(2))

    def observe(self, row):
        return [1, *(self.places * (self.rng.random(2) < 0.6)).view(float)]

    def play(self, actions):
        self.places = self.places * self.TURN
        return 0.0, self.clock == 6, False
