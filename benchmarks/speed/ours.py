"""Our games through each interface, with random allowed actions."""

import os
import subprocess
import sys
import tempfile
import time
import timeit

import gymnasium as gym
import numpy as np

import agent_zoo
import opponent_envs
from benchmarks.speed import interfaces, learning, races
from benchmarks.speed.actions import chooser, env_id
from benchmarks.speed.timing import best_rate, serve
from opponent_envs.registry import find


def vector(game, size, odds=None, state=False, **options):
    env = gym.make_vec(env_id(game), num_envs=size, autoreset_mode="NextStep", **options)
    choose, info = chooser(env, size * env.batch.team_sizes[0], odds), env.reset(seed=0)[1]

    def work():
        nonlocal info
        restarts = np.count_nonzero(env.batch.status)  # A step spent on a reset does not count.
        info = env.step(choose(lambda: info["action_mask"]).reshape(env.action_space.shape))[4]
        if state:
            env.state()
        return size - restarts

    # Threads spend more CPU time than passes.
    return best_rate(work, clock=time.perf_counter if "threads" in options else time.process_time)


def sb3(game, size, odds=None, **options):
    env = opponent_envs.make_vec_env(env_id(game), size, seed=0, per_agent=True, **options)
    choose = chooser(env, env.num_envs, odds)
    env.reset()

    def work():
        env.step(choose(env.action_masks))
        return size

    return best_rate(work)


def single(game, odds=None, **options):
    env = gym.make(env_id(game), **options)
    choose = chooser(env, env.batch.team_sizes[0], odds)
    info, shape = env.reset(seed=0)[1], env.action_space.shape

    def work():
        nonlocal info
        for _ in range(100):
            actions = choose(lambda: info["action_mask"])  # noqa: B023
            *_, terminated, truncated, info = env.step(actions if shape else actions[0])
            if terminated or truncated:
                info = env.reset()[1]
        return 100

    return best_rate(work)


def parallel(game, odds=None, state=False, **options):
    env = find(env_id(game)).parallel_env(**options)
    choose, infos = chooser(env, len(env.possible_agents), odds), env.reset(seed=0)[1]

    def masks():
        return [info["action_mask"] for info in infos.values()]

    def work():
        nonlocal infos
        for _ in range(100):
            infos = env.step(dict(zip(env.agents, choose(masks).tolist())))[4]
            if state:
                env.state()
            if not env.agents:
                infos = env.reset()[1]
        return 100

    return best_rate(work)


def against_network(game, size, odds=None):
    """The opponent is an untrained network of the game's default agent, for the right seat."""
    env = find(env_id(game)).parallel_env(opponent=None)
    if env.batch.team_sizes == (1, 1):
        network = agent_zoo.OpponentDQN("DualMoePolicy", gym.make(env_id(game)))
    else:
        rights = [agent for agent in env.possible_agents if agent.startswith("right")]
        network = agent_zoo.MAPPO("MlpPolicy", agent_zoo.PettingZooTeam(env, agents=rights))
    return vector(game, size, odds, opponent=network)


def command(word):
    """Return the seconds that a command takes, at best."""
    words = [sys.executable, "-m", "agent_zoo", word]
    return min(timeit.repeat(lambda: subprocess.check_output(words), number=1, repeat=3))


def sizes(game, **options):
    """Return the bytes of one running game, and of its team's observations."""
    env = gym.make(env_id(game), **options)
    return env.batch.records.itemsize, env.reset()[0].nbytes


def startup(game, cold):
    """Return the seconds from starting Python to the first step."""
    code = (
        f"import gymnasium as gym, opponent_envs; env = gym.make({env_id(game)!r}); env.reset();"
        "env.step(env.action_space.sample())"
    )

    def once(cache):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], env=os.environ | cache, check=True)
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as empty:
        return once({"NUMBA_CACHE_DIR": empty}) if cold else min(once({}) for _ in range(3))


if __name__ == "__main__":
    cases = [vector, sb3, single, parallel, sizes, startup]
    cases += [learning.updates, learning.team_rate, learning.peak_memory, *races.CASES]
    cases += [interfaces.kernel, interfaces.aec, interfaces.supersuit_vector, interfaces.smac]
    cases += [interfaces.arrays, interfaces.render, against_network, command]
    serve({case.__name__: case for case in cases})
