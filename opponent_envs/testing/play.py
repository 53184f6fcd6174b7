"""Plays the same games through each adapter, and returns them in one form."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo
from gymnasium.vector import AutoresetMode

from opponent_envs.adapters.arrays import make_batch
from opponent_envs.core.batch import Batch
from opponent_envs.core.record import LEFT, RIGHT
from opponent_envs.registry import find, make_vec_env
from opponent_envs.testing.subject import require

type Episodes = dict[str, np.ndarray]


def make_pettingzoo(kind: str, env_id: str, **options: Any) -> Any:
    """Through the registry, which the oldest PettingZoo that we allow lacks."""
    if hasattr(pettingzoo, "make"):
        return pettingzoo.make(kind, env_id, **options)
    return (find(env_id).env if kind == "aec" else find(env_id).parallel_env)(**options)


MAKERS: dict[str, Callable[..., Any]] = {
    "gym": gym.make,
    "vector": partial(gym.make_vec, num_envs=3),
    "sb3": partial(make_vec_env, n_envs=3, seed=0),
    "parallel": partial(make_pettingzoo, "parallel"),
    "aec": partial(make_pettingzoo, "aec"),
    "arrays": partial(make_batch, n=3),
}


def drive(kind: str, env: Any, steps: int) -> Iterator[Any]:
    """Yield what the env returns, starting a new episode where it does not do so itself."""
    for clock in range(steps):
        if kind in ("parallel", "aec") and not env.agents:
            yield env.reset()
        if kind == "parallel":
            yield env.step({agent: clock % env.action_space(agent).n for agent in env.agents})
        elif kind == "aec":
            yield (last := env.last())
            env.step(
                None if last[2] or last[3] else clock % env.action_space(env.agent_selection).n
            )
        else:
            shape = env.observe(LEFT)[1].shape[:-1] if kind == "arrays" else env.action_space.shape
            result = env.step(
                np.full((env.num_envs, *shape) if kind == "sb3" else shape, clock % 2)
            )
            for info in result[3] if kind == "sb3" else ():
                info.get("episode", {}).pop("t", None)
            yield result
            if kind == "gym" and (result[2] or result[3]):
                yield env.reset()


def choose(masks: np.ndarray, clock: int, team_size: int) -> np.ndarray:
    """Pick allowed actions from the mask and the episode's clock alone."""
    rows = np.reshape(masks, (team_size, -1))
    allowed = [np.flatnonzero(row) for row in rows]
    return np.array([a[(clock * clock // 3 + 5 * m + 1) % len(a)] for m, a in enumerate(allowed)])


class Log:
    """One game's episodes: every observation and mask, every reward, and each ending."""

    def __init__(self, env: Any) -> None:
        self.team_size = env.unwrapped.game.team_size(LEFT)
        self.observations: list[np.ndarray] = []
        self.masks: list[np.ndarray] = []
        self.rewards: list[Any] = []
        self.endings: list[tuple[int, bool, int]] = []
        self.clock = 0

    def see(self, observation: Any, mask: Any) -> None:
        self.observations.append(np.ravel(observation))
        self.masks.append(np.ravel(mask))

    def act(self) -> np.ndarray:
        self.clock += 1
        return choose(self.masks[-1], self.clock, self.team_size)

    def end(self, truncated: Any, outcome: Any, is_success: Any) -> None:
        require(bool(is_success) == (outcome == 1), "is_success disagrees with the outcome")
        self.endings.append((len(self.rewards), bool(truncated), int(outcome)))
        self.clock = 0

    def first(self, episodes: int) -> Episodes:
        steps = self.endings[episodes - 1][0]
        return {
            "observations": np.array(self.observations[: steps + episodes]),
            "masks": np.array(self.masks[: steps + episodes]),
            "rewards": np.array(self.rewards[:steps], np.float32),
            "endings": np.array(self.endings[:episodes]),
        }


def through_gym(env_id: str, seed: int, episodes: int, /, **options: Any) -> Episodes:
    env: Any = gym.make(env_id, **options)
    log = Log(env)
    for episode in range(episodes):
        observation, info = env.reset(seed=None if episode else seed)
        log.see(observation, info["action_mask"])
        terminated = truncated = False
        while not (terminated or truncated):
            action = log.act().reshape(env.action_space.shape)
            observation, reward, terminated, truncated, info = env.step(action)
            log.see(observation, info["action_mask"])
            log.rewards.append(reward)
        log.end(truncated, info["outcome"], info["is_success"])
    return log.first(episodes)


def through_parallel(env_id: str, seed: int, episodes: int, /, **options: Any) -> Episodes:
    env = make_pettingzoo("parallel", env_id, **options)
    log = Log(env)
    for episode in range(episodes):
        observations, infos = env.reset(seed=None if episode else seed)
        while True:
            log.see(list(observations.values()), [info["action_mask"] for info in infos.values()])
            if not env.agents:
                break
            observations, rewards, _, truncations, infos = env.step(
                dict(zip(env.agents, log.act()))
            )
            log.rewards.append(rewards["left_0"])
        log.end(truncations["left_0"], infos["left_0"]["outcome"], infos["left_0"]["is_success"])
    return log.first(episodes)


def through_aec(env_id: str, seed: int, episodes: int, /, **options: Any) -> Episodes:
    env = make_pettingzoo("aec", env_id, **options)
    log = Log(env)
    for episode in range(episodes):
        env.reset(seed=None if episode else seed)
        while env.agents:
            _, reward, terminated, truncated, info = env.last()
            team = env.agents
            log.see([env.observe(a) for a in team], [env.infos[a]["action_mask"] for a in team])
            if log.clock:
                log.rewards.append(reward)
            for action in [None] * len(team) if terminated or truncated else log.act():
                env.step(action)
        log.end(truncated, info["outcome"], info["is_success"])
    return log.first(episodes)


def through_vector(
    env_id: str, seed: int, episodes: int, size: int, mode: AutoresetMode, /, **options: Any
) -> list[Episodes]:
    env: Any = gym.make_vec(env_id, num_envs=size, autoreset_mode=mode, **options)
    logs = [Log(env) for _ in range(size)]
    observations, info = env.reset(seed=seed)
    for game, log in enumerate(logs):
        log.see(observations[game], info["action_mask"][game])
    filler = np.zeros(size, bool)
    while min(len(log.endings) for log in logs) < episodes:
        actions = [np.zeros(log.team_size, int) if f else log.act() for log, f in zip(logs, filler)]
        step = env.step(np.reshape(actions, env.action_space.shape))
        observations, rewards, terminated, truncated, info = step
        done = terminated | truncated
        for game, log in enumerate(logs):
            if filler[game]:
                require(rewards[game] == 0 and not done[game], "a step that resets pays or ends")
            else:
                log.rewards.append(rewards[game])
            if done[game]:
                last = info.get("final_info", info)
                require(last["_outcome"][game], "a last info has no outcome")
                if mode is AutoresetMode.SAME_STEP:
                    log.see(info["final_obs"][game], last["action_mask"][game])
                log.end(truncated[game], last["outcome"][game], last["is_success"][game])
            log.see(observations[game], info["action_mask"][game])
        if mode is AutoresetMode.NEXT_STEP:
            filler = done
        elif mode is AutoresetMode.DISABLED and done.any():
            observations, info = env.reset(options={"reset_mask": done})
            for game in np.flatnonzero(done).tolist():
                logs[game].see(observations[game], info["action_mask"][game])
    return [log.first(episodes) for log in logs]


def through_sb3(
    env_id: str, seed: int, episodes: int, size: int, per_agent: bool, /, **options: Any
) -> list[Episodes]:
    env: Any = make_vec_env(env_id, size, seed, per_agent, **options)
    logs = [Log(env) for _ in range(size)]
    rows = np.arange(env.num_envs).reshape(size, -1)
    observations = env.reset()
    while min(len(log.endings) for log in logs) < episodes:
        masks = np.stack(env.env_method("action_masks"))
        for log, own in zip(logs, rows):
            log.see(observations[own], masks[own])
        actions = np.reshape([log.act() for log in logs], (-1, *env.action_space.shape))
        observations, rewards, dones, infos = env.step(actions)
        for log, own in zip(logs, rows):
            log.rewards.append(rewards[own[0]])
            if dones[own[0]]:
                last = [infos[row] for row in own]
                log.see([i["terminal_observation"] for i in last], [i["action_mask"] for i in last])
                info = last[0]
                total = sum(log.rewards[-log.clock :])
                require(info["episode"]["l"] == log.clock, "an episode's length is misreported")
                require(
                    np.isclose(info["episode"]["r"], total, atol=1e-3),
                    "a return is not its rewards' sum",
                )
                log.end(info["TimeLimit.truncated"], info["outcome"], info["is_success"])
    return [log.first(episodes) for log in logs]


def through_arrays(
    env_id: str, seed: int, episodes: int, size: int, /, **options: Any
) -> list[Episodes]:
    games = make_batch(env_id, size, seed, **options)
    logs, step = [Log(games) for _ in range(size)], games.reset()
    while min(len(log.endings) for log in logs) < episodes:
        for log, observation, mask in zip(logs, step.observations[LEFT], step.masks[LEFT]):
            log.see(observation, mask)
        step = games.step(np.reshape([log.act() for log in logs], step.masks[LEFT].shape[:-1]))
        for log, reward in zip(logs, step.rewards[LEFT]):
            log.rewards.append(reward)
        for game, observation, mask, _ in zip(*games.endings()):
            logs[game].see(observation, mask)
            outcome = step.outcomes[LEFT, game]
            logs[game].end(step.truncated[game], outcome, outcome == 1)
    return [log.first(episodes) for log in logs]


def random_allowed(masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (masks * (1 + rng.random(masks.shape))).argmax(axis=-1)


def random_actions(
    batch: Batch, side: int, rng: np.random.Generator, masked: bool = True
) -> np.ndarray:
    """Return actions as (game, member): allowed ones, unless the masks are to be ignored."""
    if masked:
        return random_allowed(batch.observe(side)[1], rng).reshape(batch.size, -1)
    return rng.integers(batch.action_counts[side], size=(batch.size, batch.team_sizes[side]))


def random_step(
    batch: Batch, rng: np.random.Generator, masked: bool = True, restart: bool = True
) -> None:
    """Play the open sides at random. A finished game restarts, or else stays as it is."""
    for side in (LEFT, RIGHT):
        if batch.seats[side].is_open:
            actions = random_actions(batch, side, rng, masked)
            batch.set_actions(side, actions, actions.shape)
    if restart:
        batch.step(restart_finished=True)
    else:
        batch.step_running()


def step_both_sides(batch: Batch, actions: Sequence[np.ndarray]) -> None:
    for side in (LEFT, RIGHT):
        batch.set_actions(side, actions[side], actions[side].shape)
    batch.step(restart_finished=True)
