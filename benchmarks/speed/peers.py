"""The peers, run in their own venv, with observations and resets included."""

import itertools

import numpy as np

from benchmarks.speed import learning, races
from benchmarks.speed.timing import best_rate, serve
from opponent_envs.football.pitch import SCENARIOS


def _action_pairs():
    return itertools.cycle(np.random.default_rng(0).integers(5, size=(251, 2)).tolist())


def openspiel():
    import pyspiel
    from open_spiel.python.observation import make_observation

    game = pyspiel.load_game("markov_soccer")
    observations = [make_observation(game) for _ in range(2)]
    pairs, coins = (
        _action_pairs(),
        itertools.cycle(np.random.default_rng(1).integers(2, size=997).tolist()),
    )
    state = game.new_initial_state()

    def settle():
        while state.is_chance_node():
            outcomes = state.legal_actions()
            state.apply_action(outcomes[next(coins) % len(outcomes)])

    def work():
        nonlocal state
        for _ in range(100):
            state.apply_actions(next(pairs))
            settle()
            if state.is_terminal():
                state = game.new_initial_state()
                settle()
            observations[0].set_from(state, 0)
            observations[1].set_from(state, 1)
        return 100

    settle()
    return best_rate(work)


def openspiel_decisions(spec):
    """Count one player's decisions, with its observation, against an opponent that draws."""
    import pyspiel
    from open_spiel.python.observation import INFO_STATE_OBS_TYPE, make_observation

    game = pyspiel.load_game(spec)
    at_once = game.get_type().dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS
    observation = make_observation(game, None if at_once else INFO_STATE_OBS_TYPE)
    draws = itertools.cycle(np.random.default_rng(0).integers(60, size=997).tolist())

    def throws():
        state = game.new_initial_state()
        for _ in range(1000):
            observation.set_from(state, 0)
            state.apply_actions([next(draws) % 3, next(draws) % 3])
        return 1000

    def hands():
        decisions = 0
        for seat in (0, 1) * 50:
            state = game.new_initial_state()
            while actions := state.legal_actions():
                if state.current_player() == seat:
                    observation.set_from(state, seat)
                    decisions += 1
                state.apply_action(actions[next(draws) % len(actions)])
        return decisions

    return best_rate(throws if at_once else hands)


def shimmy():
    from shimmy import OpenSpielCompatibilityV0

    env, pairs = OpenSpielCompatibilityV0(game_name="markov_soccer"), _action_pairs()
    env.reset(seed=0)

    def work():
        for _ in range(20):
            for action in next(pairs):
                env.last()
                env.step(action)
            if any(env.terminations.values()) or any(env.truncations.values()):
                env.reset()
        return 20

    return best_rate(work)


def gfootball(scenario):
    from gfootball.env import create_environment

    players, rng = SCENARIOS[scenario].attackers, np.random.default_rng(0)
    env = create_environment(
        f"academy_{scenario}",
        representation="simple115v2",
        rewards="scoring,checkpoints",
        number_of_left_players_agent_controls=players,
    )
    env.reset()

    def work():
        for actions in rng.integers(19, size=(300, players)).tolist():
            if env.step(actions)[2]:
                env.reset()
        return 300

    return best_rate(work, rounds=3)


def _smax(units):
    from jaxmarl import make
    from jaxmarl.environments.smax import map_name_to_scenario

    return make(
        "HeuristicEnemySMAX",
        scenario=map_name_to_scenario(f"smacv2_{units}_units"),
        see_enemy_actions=True,
        walls_cause_death=True,
        attack_mode="closest",
    )


def jax_mappo_round(games=128):
    from benchmarks.speed.jax_mappo import training_round

    return training_round(_smax(5), games)


def jax_mappo():
    return best_rate(jax_mappo_round(), rounds=2)


def smax_steps(units, size, length=32):
    """Return the work of playing so many steps at random, under jit, vmap and scan."""
    import jax
    import jax.numpy as jnp

    env = _smax(units)

    def one_step(state, key):
        action_key, step_key = jax.random.split(key)
        masks = env.get_avail_actions(state)
        logits = jnp.log(jnp.stack([masks[agent] for agent in env.agents]))
        actions = dict(zip(env.agents, jax.random.categorical(action_key, logits)))
        observations, state, rewards, dones, _ = env.step(step_key, state, actions)
        # Whatever is not among the outputs, XLA would not compute.
        return state, (observations, masks, rewards, dones)

    @jax.jit
    @jax.vmap
    def rollout(state, key):
        keys = jax.random.split(key, length + 1)
        state, outputs = jax.lax.scan(one_step, state, keys[1:])
        return state, keys[0], outputs

    keys = jax.random.split(jax.random.PRNGKey(0), size)
    state = jax.vmap(env.reset)(keys)[1]

    def work():
        nonlocal state, keys
        state, keys, _ = jax.block_until_ready(rollout(state, keys))
        return size * length

    work()  # The state's weak types settle after one call, which compiles again.
    return work


def smax(units, sizes):
    """Return SMAX's rate at the best of these batch sizes."""
    return max(best_rate(smax_steps(units, size)) for size in sizes)


if __name__ == "__main__":
    cases = [openspiel, openspiel_decisions, shimmy, gfootball, smax, jax_mappo]
    cases += [learning.updates, races.to_score]
    serve({case.__name__: case for case in cases})
