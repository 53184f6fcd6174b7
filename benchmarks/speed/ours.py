"""Our games through each interface, with random allowed actions."""

import itertools
import os
import subprocess
import sys
import tempfile
import time

import gymnasium as gym
import numba
import numpy as np

import opponent_envs
from benchmarks.speed import learning
from benchmarks.speed.timing import best_rate, serve
from opponent_envs.registry import find


@numba.njit(cache=True)
def _random_allowed(masks, draws):
    actions = np.zeros(len(masks), np.int64)
    for row in range(len(masks)):
        skip = int(draws[row] * masks[row].sum())
        for mask in masks[row]:
            skip -= mask
            actions[row] += skip >= 0
    return actions


def _chooser(env, rows, odds):
    """Return a function from masks to actions. With `odds` for each, they are drawn beforehand."""
    count, rng = env.batch.action_counts[0], np.random.default_rng(0)
    if odds:
        drawn = rng.choice(count, (max(251, 2**16 // rows), rows), p=np.divide(odds, sum(odds)))
        actions = itertools.cycle(drawn)
        return lambda masks: next(actions)
    cycle = itertools.cycle(rng.random((251, rows)))
    return lambda masks: _random_allowed(np.asarray(masks()).reshape(-1, count), next(cycle))


def _id(game):
    return f"opponent_envs/{game}-v0"


def vector(game, size, odds=None, state=False, **options):
    env = gym.make_vec(_id(game), num_envs=size, autoreset_mode="NextStep", **options)
    choose, info = _chooser(env, size * env.batch.team_sizes[0], odds), env.reset(seed=0)[1]

    def work():
        nonlocal info
        restarts = np.count_nonzero(env.batch.status)  # A step spent on a reset does not count.
        info = env.step(choose(lambda: info["action_mask"]).reshape(env.action_space.shape))[4]
        if state:
            env.state()
        return size - restarts

    return best_rate(work)


def sb3(game, size, odds=None, **options):
    env = opponent_envs.make_vec_env(_id(game), size, seed=0, per_agent=True, **options)
    choose = _chooser(env, env.num_envs, odds)
    env.reset()

    def work():
        env.step(choose(env.action_masks))
        return size

    return best_rate(work)


def single(game, odds=None, **options):
    env = gym.make(_id(game), **options)
    choose = _chooser(env, env.batch.team_sizes[0], odds)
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
    env = find(_id(game)).parallel_env(**options)
    choose, infos = _chooser(env, len(env.possible_agents), odds), env.reset(seed=0)[1]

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


def sizes(game, **options):
    """Return the bytes of one running game, and of its team's observations."""
    env = gym.make(_id(game), **options)
    return env.batch.records.itemsize, env.reset()[0].nbytes


def startup(game, cold):
    """Return the seconds from starting Python to the first step."""
    code = (
        f"import gymnasium as gym, opponent_envs; env = gym.make({_id(game)!r}); env.reset();"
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
    cases += [learning.updates, learning.team_rate, learning.seconds_to_score]
    cases += [learning.seconds_with_sb3_defaults, learning.peak_memory]
    serve({case.__name__: case for case in cases})
