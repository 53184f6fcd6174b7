"""Our work on a GPU. Each case returns a function that does some, and returns how many steps."""

import time

import torch

import agent_zoo
import opponent_envs
from agent_zoo.runs.config import plan
from agent_zoo.runs.training import build_model, train_in_memory

BATTLE = "opponent_envs/Battle-v0"


def simulation(size, game=BATTLE, length=8, **options):
    """Play allowed actions at random through `make_batch`, one call of `step` at a time."""
    batch = opponent_envs.make_batch(game, size, device="cuda", **options)
    step = batch.reset()

    def work():
        nonlocal step
        for _ in range(length):
            masks = step.masks[0]
            step = batch.step((torch.rand(masks.shape, device="cuda") + masks).argmax(-1))
        torch.cuda.synchronize()
        return size * length

    for _ in range(200 // length):  # Until the games are no longer in step.
        work()
    return work


def training(agent="mappo", game="battle", preset=None, options=None, **changes):
    """One rollout and its updates."""
    model = build_model(plan(game, agent, preset, options, changes), "cuda")
    rounds = model._collecting(10**12, None, log_interval=None)

    def work():
        next(rounds)
        with model._updating():
            model._update()
        torch.cuda.synchronize()
        return model.settings.n_steps * model.n_envs // model.shape.agents

    work(), work()  # The second records the graphs.
    return work


def whole_run(game="battle", agent="mappo", preset=None, options=None, device="cuda", **changes):
    """Train a run's whole budget, and return its seconds and its score on unseen games."""
    config = plan(game, agent, preset, options, changes)
    model = build_model(config, device)
    start = time.perf_counter()
    train_in_memory(model, config)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    score = agent_zoo.evaluate(model.frozen_copy(), config.game, 2000)
    return {"seconds": round(seconds, 2), "wins": score.win_rate, "reward": score.mean_reward}
