"""Our work on a GPU. Each case returns a function that does some, and returns how many steps."""

import time

import torch
from stable_baselines3.common.callbacks import BaseCallback

import opponent_envs
from agent_zoo.common.seeds import Purpose, env_seed
from agent_zoo.runs.config import plan
from agent_zoo.runs.training import build_model, train_in_memory

BATTLE = "opponent_envs/Battle-v1"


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


def training(agent="mappo", game="battle", device="cuda", **changes):
    """Play one rollout, and update from it."""
    model = build_model(plan(game, agent, changes=changes), device)
    rounds = model._collecting(10**12, None, log_interval=None)

    def work():
        before = model.num_timesteps
        next(rounds)
        with model._updating():
            model._update()
        torch.cuda.synchronize()
        return (model.num_timesteps - before) // model.timesteps_per_step

    while not model._n_updates:
        work()
    work()  # This one records the graphs.
    return work


def race(game, seed, goal, games=4096):
    """Return when the `gpu` preset first wins so often, and how it ends. Tests are not timed."""
    config = plan(game, "mappo", "gpu", changes={"seed": seed})
    model, curve = build_model(config, "cuda"), []
    tests = {"device": "cuda", **config.test_options}

    class Tests(BaseCallback):
        def _on_training_start(self):
            self.since = start

        def _on_step(self):
            if self.num_timesteps >= config.steps * (len(curve) + 1) / config.epochs:
                seconds = time.perf_counter() - self.since
                agent = model.frozen_copy("cuda")
                agent.deterministic = True
                seed = env_seed(Purpose.EVALUATION, len(curve))
                wins = _wins(
                    opponent_envs.make_batch(config.game, games, seed, player=agent, **tests)
                )
                curve.append({"steps": self.num_timesteps, "seconds": seconds, "wins": wins})
                self.since = time.perf_counter() - seconds
            return True

    start = time.perf_counter()
    train_in_memory(model, config, Tests())
    reached = next((point for point in curve if point["wins"] >= goal), None)
    return {"game": game, "seed": seed, "reached": reached, "curve": curve}


def _wins(batch):
    """Return the share won of each game's first episode."""
    won, running = 0, batch.reset().game_starts
    while running.any():
        step = batch.step()
        won += (running & (step.outcomes[0] == 1)).sum()
        running = running & ~(step.terminated | step.truncated)
    return int(won) / batch.size
