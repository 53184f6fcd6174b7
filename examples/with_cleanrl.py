"""CleanRL's dqn.py, unchanged, learns soccer."""

import contextlib
import runpy
import sys
import tempfile

import torch

import agent_zoo
import opponent_envs

# Its scripts take an id and no options, so the options get an id of their own.
GAME = "mine/SmallSoccer-v0"
OPTIONS = {"width": 7, "height": 4, "max_steps": 20, "opponent": "random"}
opponent_envs.register(GAME, "opponent_envs.soccer.game:Soccer", **OPTIONS)

print("before", agent_zoo.evaluate("random", GAME, 500).mean_reward)
sys.argv[1:] = [f"--env-id={GAME}", "--total-timesteps=40000", "--learning-starts=1000"]
sys.argv += ["--learning-rate=0.002", "--gamma=0.9", "--target-network-frequency=200"]
with tempfile.TemporaryDirectory() as logs, contextlib.chdir(logs):
    network = runpy.run_module("cleanrl.dqn", run_name="__main__")["q_network"].cpu()


def greedy(turn):
    return network(torch.as_tensor(turn.observations)).argmax(1).numpy()


print("after", agent_zoo.evaluate(greedy, GAME, 500).mean_reward)
