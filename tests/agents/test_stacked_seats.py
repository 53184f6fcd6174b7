"""Networks that a seat has opened are asked together, and play as they do one by one."""

import copy

import numpy as np
import pytest
import torch

import agent_zoo
from agent_zoo.learners.stacked_seat import StackedSeat
from opponent_envs import make_batch, make_vec_env

SOCCER = "opponent_envs/Soccer-v0", {"width": 9, "height": 6, "max_steps": 12}
LEDUC = "opponent_envs/Leduc-v0", {"match_length": 2}
MINERS = "opponent_envs/GoldMiner-v0", {"max_cycles": 12}


def saved(folder, game, count, learner="MAPPO", policy="MlpPolicy", greedy=False, **settings):
    env, files = make_vec_env(game[0], per_agent=True, **game[1]), []
    for _ in range(count):
        seed = len([*folder.iterdir()])
        agent = getattr(agent_zoo, learner)(policy, env, seed=seed, **settings)
        with torch.no_grad():
            for weights in agent.policy.parameters():
                weights.normal_(0, 0.3)
        agent.deterministic = greedy
        files.append(folder / f"{seed}.zip")
        agent.save(files[-1])
    return files


def stack_sizes_when_alike(game, files, monkeypatch):
    """Objects may be changed by their owner, so they are never stacked."""
    sizes, call = set(), StackedSeat.__call__
    monkeypatch.setattr(
        StackedSeat, "__call__", lambda seat, *seen: sizes.add(len(seen[0])) or call(seat, *seen)
    )
    stacked, singly = (
        make_batch(game[0], 300, 0, opponent=dict.fromkeys([*each, "random"], 1), **game[1])
        for each in (files, map(agent_zoo.load, files))
    )
    rng, step = np.random.default_rng(0), stacked.reset()
    singly.reset()
    for number in range(16):
        stacked = copy.deepcopy(stacked) if number == 8 else stacked
        actions = (rng.random(step.masks[0].shape) + step.masks[0]).argmax(-1)
        step, _ = stacked.step(actions), singly.step(actions)
        np.testing.assert_array_equal(stacked.state(), singly.state())
    return sizes


@pytest.mark.parametrize("game", [LEDUC, MINERS])
def test_in_turns_and_in_teams(game, tmp_path, monkeypatch):
    assert stack_sizes_when_alike(game, saved(tmp_path, game, 9, width=8), monkeypatch) == {9}


def test_only_those_that_compute_alike_share_a_stack(tmp_path, monkeypatch):
    files = [
        *saved(tmp_path, SOCCER, 8, width=8),
        *saved(tmp_path, SOCCER, 9, width=8, greedy=True),
        *saved(tmp_path, SOCCER, 10, "OpponentDQN", "MoePolicy", greedy=True),
        *saved(tmp_path, SOCCER, 11, policy="GruPolicy", width=8),
        *saved(tmp_path, SOCCER, 2, width=16),
    ]
    assert stack_sizes_when_alike(SOCCER, files, monkeypatch) == {8, 9, 10}
