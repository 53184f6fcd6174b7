"""A stand-in for JaxMARL's MAPPO, which its package leaves out: the same work on the same SMAX.

It has that baseline's networks, rollout and updates under one jit, without its logging or its
clipped value loss. It is timed, never scored.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

STEPS, WIDTH, EPOCHS, MINIBATCHES = 128, 128, 4, 4


class Tower(nn.Module):
    outputs: int

    @nn.compact
    def __call__(self, memory, inputs, starts):
        def remember(cell, memory, step):
            return cell(memory * ~step[1][:, None], step[0])

        unrolled = nn.scan(remember, variable_broadcast="params", split_rngs={"params": False})
        encoded = nn.relu(nn.Dense(WIDTH)(inputs))
        memory, hidden = unrolled(nn.GRUCell(WIDTH), memory, (encoded, starts))
        return memory, nn.Dense(self.outputs)(nn.relu(nn.Dense(WIDTH)(hidden)))


def training_round(env, size):
    """Return the work of one rollout of `size` games, and its updates."""
    team, rows = len(env.agents), len(env.agents) * size
    towers = Tower(env.action_space(env.agents[0]).n), Tower(1)
    optimizer = optax.chain(optax.clip_by_global_norm(0.25), optax.adam(2e-3, eps=1e-5))

    def stacked(by_agent):
        return jnp.concatenate([by_agent[agent] for agent in env.agents])

    def inputs(seen):
        numbers = jnp.repeat(jnp.eye(team), size, 0)
        return stacked(seen), jnp.hstack([jnp.tile(seen["world_state"], (team, 1)), numbers])

    def run(weights, memories, read, starts, masks):
        (first, logits), (second, values) = (
            tower.apply(*parts, starts) for tower, *parts in zip(towers, weights, memories, read)
        )
        return (first, second), jax.nn.log_softmax(logits - 1e10 * (1 - masks)), values[..., 0]

    def chosen(chances, actions):
        return jnp.take_along_axis(chances, actions[..., None], -1)[..., 0]

    def loss(weights, batch):
        memories, read, starts, masks, actions, old, gains, returns = batch
        _, chances, values = run(weights, [each[0] for each in memories], read, starts, masks)
        ratios, gains = jnp.exp(chosen(chances, actions) - old), jax.nn.standardize(gains, None)
        surrogate = jnp.minimum(ratios * gains, ratios.clip(0.8, 1.2) * gains)
        return 0.25 * jnp.square(values - returns).mean() - surrogate.mean()

    @jax.jit
    def iteration(learner, games, key):
        def act(games, key):
            seen, state, memories, starts = games
            read, masks = inputs(seen), stacked(jax.vmap(env.get_avail_actions)(state))
            one_step = [each[None] for each in read], starts[None], masks
            memories, (chances,), (values,) = run(learner[0], memories, *one_step)
            actions = jax.random.categorical(key, chances)
            orders = dict(zip(env.agents, actions.reshape(team, size)))
            keys = jax.random.split(key, size)
            seen, state, paid, over, _ = jax.vmap(env.step)(keys, state, orders)
            kept = read, starts, masks, actions, chosen(chances, actions)
            ended = jnp.tile(over["__all__"], team)
            return (seen, state, memories, stacked(over)), (kept, (values, stacked(paid), ended))

        def back(later, step):
            (gain, next_value), (value, reward, ended) = later, step
            gain = reward + 0.99 * ~ended * (next_value + 0.95 * gain) - value
            return (gain, value), gain

        def update(learner, some):
            weights, moments = learner
            gradient = jax.grad(loss)(weights, jax.tree.map(lambda part: part[:, some], rollout))
            change, moments = optimizer.update(gradient, moments)
            return (optax.apply_updates(weights, change), moments), None

        first_memories = [each[None] for each in games[2]]
        games, (kept, results) = jax.lax.scan(act, games, jax.random.split(key, STEPS))
        gains = jax.lax.scan(back, (jnp.zeros(rows), results[0][-1]), results, reverse=True)[1]
        rollout = (first_memories, *kept, gains, gains + results[0])
        orders = [jax.random.permutation(each, rows) for each in jax.random.split(key, EPOCHS)]
        learner = jax.lax.scan(update, learner, jnp.stack(orders).reshape(-1, rows // MINIBATCHES))
        return learner[0], games, jax.random.fold_in(key, 1)

    key, memory, starts = jax.random.PRNGKey(0), jnp.zeros((rows, WIDTH)), jnp.zeros(rows, bool)
    seen, state = jax.vmap(env.reset)(jax.random.split(key, size))
    weights = [
        tower.init(key, memory, read[None], starts[None])
        for tower, read in zip(towers, inputs(seen))
    ]
    carried = (weights, optimizer.init(weights)), (seen, state, (memory, memory), starts), key

    def work():
        nonlocal carried
        carried = jax.block_until_ready(iteration(*carried))
        return size * STEPS

    work()  # The state's weak types settle after one call, which compiles again.
    return work
