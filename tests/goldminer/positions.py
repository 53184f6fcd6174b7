"""Sets up small games whose outcome can be worked out on paper."""

from opponent_envs import goldminer_v0

LEFT, RIGHT, UP, DOWN, REST, DIG = range(6)
FOREST, TRAP, SWAMP = -1, -2, -3
TRUTH = 4


def placed(rows, places, energy=50, seed=0, **options):
    """Start a game on this map, with the four miners at these (x, y) cells."""
    env = goldminer_v0.parallel_env(maps=rows, keep_gold=True, **{"opponent": None, **options})
    env.reset(seed=seed)
    g = env.batch.record(0)
    g["x"][:], g["y"][:] = zip(*places)
    g["was_at"][:], g["energy"] = places, energy
    return env, g


def step(env, *actions):
    """Play the given actions in the agents' order. The others rest."""
    return env.step(dict(zip(env.agents, [*actions, REST, REST, REST, REST])))


def allowed(env, agent="left_0"):
    return set(env.action_masks()[agent].nonzero()[0].tolist())


def seen(env, agent="left_0"):
    """Return an agent's observation by feature name."""
    side, member = agent.startswith("right"), int(agent[-1])
    names = env.observation_space(agent).layout.names
    return dict(zip(names, env.batch.observe(int(side))[0][member].tolist()))


def ground(g):
    """Return the map as rows."""
    width, height = g["width"], g["height"]
    return g["cells"][TRUTH, : width * height].reshape(width, height).T.tolist()
