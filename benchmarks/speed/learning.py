"""The learners' rates, and OpponentDQN's updates beside stock SB3's DQN and sbx's."""

import subprocess
import sys
import tempfile

from benchmarks.speed.timing import best_rate

_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _model(library, batch_size):
    import torch
    from stable_baselines3.common.logger import Logger

    from agent_zoo.runs.config import plan
    from agent_zoo.runs.training import build_model
    from benchmarks.speed.races import dqn_peer

    torch.set_num_threads(1)
    changes = {"batch_size": batch_size, "n_steps": 1, "novelty": 0, "averaging": 0}
    changes["policy_kwargs"] = {"coordinates": []}
    model = build_model(config := plan("soccer", "dqn-features", changes=changes))
    if library != "ours":
        model = dqn_peer(library, config, model, [model.q_net.function.head.in_features] * 2)
    model.set_logger(Logger(None, []))
    return model


def updates(library, batch_size, per_call):
    """Return gradient steps a second, with sampling, for two hidden layers and 1-step targets."""
    model = _model(library, batch_size)
    model.learn(20_000)

    def work():
        model.train(gradient_steps=per_call, batch_size=batch_size)
        if library == "sbx":
            import jax

            jax.block_until_ready(model.policy.qf_state)
        return per_call

    return best_rate(work)


def team_rate(agent, game="opponent_envs/Battle-v0", options=None, **changes):
    """Return steps a second of training, acting and simulation included."""
    import torch

    from agent_zoo.runs.config import plan
    from agent_zoo.runs.training import build_model

    torch.set_num_threads(1)
    model = build_model(plan(game, agent, env_options=options, changes=changes))
    model.learn(1, log_interval=None)  # Standardizing plays steps that train nothing.

    def work():
        before, steps = model.num_timesteps, 8192 if game == "opponent_envs/Battle-v0" else 65_536
        return (
            model.learn(steps, log_interval=None, reset_num_timesteps=False).num_timesteps - before
        )

    return best_rate(work, rounds=2)


def peak_memory(agent, scenario, preset):
    """Return the most bytes held by a short run, its test included."""
    with tempfile.TemporaryDirectory() as out:
        words = [
            "opponent_envs/Battle-v0",
            "--agent",
            agent,
            "--scenario",
            scenario,
            "--steps=110000",
            "--out",
            out,
        ]
        words += ["--set=epochs=1", f"--preset={preset}"]
        # Through a small process, since a child's peak starts from that of its parent.
        launcher = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "agent_zoo", "train"]
        return 1024 * int(subprocess.check_output([*launcher, *words]))
