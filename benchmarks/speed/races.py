"""Training against the CPU clock. It also runs under release 0.1.0, to time that beside this."""

import inspect
import subprocess
import sys
import tempfile
import time

import torch
from stable_baselines3 import DQN
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecNormalize

import agent_zoo
import opponent_envs
from agent_zoo.runs.config import plan
from agent_zoo.runs.training import build_model
from benchmarks.speed.timing import serve

_STRETCH = 20  # A learner that has not scored within its budget may go on for so many.


def _config(game, agent, seed, options):
    if opponent_envs.__version__ == "0.1.0" and game.endswith("-v0"):
        from agent_zoo.benchmark.tasks import find_task

        return find_task(game).config(agent, seed)
    return plan(game, agent, env_options=options, changes={"seed": seed})


def _ppo_peer(library, config, ours):
    """Give it our games, sizes, optimiser and schedule, and its own kind of standardizing."""
    from sb3_contrib import MaskablePPO, RecurrentPPO

    settings, env = ours.settings, ours.env
    network = {"activation_fn": torch.nn.ReLU, "optimizer_class": type(ours.policy.optimizer)}
    shared = ("n_steps", "n_epochs", "gamma", "gae_lambda", "clip_range", "ent_coef")
    arguments = {name: getattr(settings, name) for name in (*shared, "max_grad_norm")}
    arguments |= {"batch_size": settings.n_steps * env.num_envs // settings.n_minibatches}
    arguments |= {"learning_rate": ours.lr_schedule, "seed": config.seed}
    env = VecNormalize(env, norm_obs=settings.standardize, clip_obs=5, gamma=settings.gamma)
    if library == "MaskablePPO":
        network["net_arch"] = [settings.width] * 2
        return MaskablePPO("MlpPolicy", env, policy_kwargs=network, **arguments)
    network |= {"net_arch": [settings.width], "lstm_hidden_size": settings.width}
    network |= {"shared_lstm": True, "enable_critic_lstm": False}
    return RecurrentPPO("MlpLstmPolicy", env, policy_kwargs=network, **arguments)


def dqn_peer(library, config, ours, widths=None):
    """Give it our games, and each of our settings that it has. SB3 can take our policy too."""
    algorithm, policy = DQN, type(ours.policy)
    if library == "sbx":
        from sbx import DQN as algorithm
    accepted = inspect.signature(algorithm).parameters.keys() & config.arguments.keys()
    settings = {name: getattr(ours, name) for name in accepted}
    if library == "sbx":  # It takes a constant rate only.
        settings["learning_rate"], widths = ours.lr_schedule(0.5), widths or [64, 64]
    if widths:
        policy, settings["policy_kwargs"] = "MlpPolicy", {"net_arch": widths}
    schedule = {"train_freq": ours.train_freq.frequency, "gradient_steps": ours.gradient_steps}
    return algorithm(policy, ours.env, seed=config.seed, **schedule, **settings)


def _tester(config, measure, episodes):
    options = config.test_options
    length = options.get("match_length", 1)

    def test(model, seed=1):
        score = agent_zoo.evaluate(
            model, config.game, episodes, seed, deterministic=True, **options
        )
        return score.win_rate if measure == "wins" else score.mean_reward / length

    return test


def _race(model, steps, every, test, goal, limit):
    """Return the CPU seconds of training until a test meets the goal, or None, and that test."""
    spent, due, score, resumed = 0.0, every, None, time.process_time()

    def on_step(*_):
        nonlocal spent, due, score, resumed
        if model.num_timesteps < due:
            return True
        spent += time.process_time() - resumed
        score, due = test(model), due + every
        resumed = time.process_time()
        return score < goal and spent < limit

    model.set_logger(Logger(None, []))
    model.learn(steps, on_step)
    return {"seconds": round(spent, 1) if score >= goal else None, "score": round(score, 4)}


def _warmed(config):
    """Return the model, once its game has compiled."""
    torch.set_num_threads(1)
    build_model(config).learn(1, log_interval=None)
    return build_model(config)


def to_score(game, agent, library, seed, goal, limit, measure, episodes, every, options=None):
    """Race under the preset. Past its budget, the learning rate stays at a tenth of its first."""
    config = _config(game, agent, seed, options)
    model = ours = _warmed(config)
    if library != "ours":
        model = (dqn_peer if library in ("sb3", "sbx") else _ppo_peer)(library, config, ours)
    if library != "sbx":
        first = ours.lr_schedule(1)
        model.lr_schedule = lambda left: first * max(1 - _STRETCH * (1 - left), 0.1)
    if config.algorithm == "OpponentDQN":
        model.exploration_fraction /= _STRETCH
        if library != "ours":
            model.exploration_schedule.end_fraction = model.exploration_fraction
    # SB3 counts a step for each member of a team.
    rows = ours.env.num_envs // config.n_envs if library == "MaskablePPO" else 1
    test = _tester(config, measure, episodes)
    return _race(model, _STRETCH * config.steps * rows, every * rows, test, goal, limit)


def unaided(game, seed, goal, limit, measure, options):
    """Race `OpponentDQN` with its own defaults, on the plain game."""
    torch.set_num_threads(1)
    env = opponent_envs.make_vec_env(game, 256, seed, **options)
    model = agent_zoo.OpponentDQN("DualMoePolicy", env, double_q=True, seed=seed)

    def test(model):
        score = agent_zoo.evaluate(model, game, 2000, seed=1)
        return score.win_rate if measure == "wins" else score.mean_reward

    return _race(model, 10**9, 500_000, test, goal, limit)


def in_time(game, agent, seed, seconds, options=None):
    """Return the score after so many CPU seconds, over which the preset's schedules run."""
    from agent_zoo.benchmark.scoring import play_matches
    from agent_zoo.learners.scheduled import Budget
    from agent_zoo.registry import all_tasks

    config = _config(game, agent, seed, options)
    model, start = _warmed(config), time.process_time()

    def on_step(*_):
        spent = max(time.process_time() - start, 1e-3)
        model.budget = Budget(int(model.num_timesteps * seconds / spent) + 1)
        return spent < seconds

    model.set_logger(Logger(None, []))
    model.learn(10**12, on_step)
    model.deterministic = True
    if task := all_tasks().get(game):
        played = play_matches(model, task, task.matches // 4, opponent=task.opponent("train"))
        score = float(played.results.mean())
    else:
        score = _tester(config, "wins", 2000)(model, seed=0)
    return {"score": round(score, 4), "steps": model.num_timesteps}


def budget_seconds(game, agent):
    """Return the CPU seconds that a task's whole budget takes, from a twentieth of it."""
    config = _config(game, agent, 0, None)
    model, start = _warmed(config), time.process_time()
    model.learn(config.steps // 20, log_interval=None)
    return round((time.process_time() - start) * config.steps / model.num_timesteps, 1)


def command_seconds(words):
    """Return the seconds that `agent-zoo` takes with these words, from start to end."""
    with tempfile.TemporaryDirectory() as out:
        start, command = time.perf_counter(), [sys.executable, "-m", "agent_zoo", *words]
        subprocess.run([*command, "--out", f"{out}/run"], check=True, capture_output=True)
        return round(time.perf_counter() - start, 1)


CASES = [to_score, unaided, in_time, budget_seconds, command_seconds]

if __name__ == "__main__":
    serve({case.__name__: case for case in CASES})
