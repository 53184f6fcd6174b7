"""Learners whose games are on their device."""

import math

import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback, StopTrainingOnMaxEpisodes
from torch.utils._python_dispatch import TorchDispatchMode

import agent_zoo
from agent_zoo.common.reader import EnvReader
from agent_zoo.common.tensor_team import TensorReader, TensorTeam
from agent_zoo.learners import resident
from agent_zoo.registry import AGENTS
from opponent_envs import make_batch, make_vec_env

SOCCER = "opponent_envs/Soccer-v0"
SMALL = {"width": 9, "height": 6, "max_steps": 12}
MATCHES = SMALL | {"match_length": 2, "max_cycles": 17, "labels": True, "opponent": "mixed"}
QUICK = {"n_steps": 12, "n_minibatches": 2, "n_epochs": 1, "width": 16, "seed": 0}
TEAM_AGENTS = [name for name, row in AGENTS.items() if row.family in ("PPO", "Q")]
READS_THE_DEVICE = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


def learner(name, device, games=16, **settings):
    row = AGENTS[name]
    arguments = {k: v for k, v in row.arguments.items() if k != "variations"} | QUICK | settings
    if "imitator" in arguments:
        arguments |= {"enemy_features": [[2, 3]], "imitator_updates": 2}
    batch = make_batch(SOCCER, games, device=device, **MATCHES)
    return row.algorithm_class(arguments.pop("policy", row.policy), batch, **arguments)


class NoWaiting(TorchDispatchMode):
    """Fails on what would wait for a GPU, or copy to it."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        by_numbers = func is torch.ops.aten.index.Tensor and all(
            each is None or each.dtype != torch.bool for each in args[1]
        )
        # On the CPU alone, one_hot checks its range.
        checks = func is torch.ops.aten.one_hot.default
        assert by_numbers or checks or READS_THE_DEVICE.isdisjoint(func.tags), func
        assert func is not torch.ops.aten.lift_fresh.default or not args[0].ndim
        return func(*args, **kwargs or {})


@pytest.mark.parametrize("name", TEAM_AGENTS)
def test_a_round_reads_nothing_from_the_device(name, monkeypatch):
    calls, run = [], resident.Resident._run

    def watched(rounds, work):
        calls.append(work)
        if len(calls) <= 2:  # The first round sets things up.
            return run(rounds, work)
        with NoWaiting():
            return run(rounds, work)

    monkeypatch.setattr(resident.Resident, "_run", watched)
    monkeypatch.setattr(
        torch.nn.functional, "one_hot", lambda x, n: x[..., None] == torch.arange(n)
    )
    model = learner(name, "cpu", standardize=False).learn(2 * 16 * 12)
    assert len(calls) == 4 and model._n_updates > 0


@pytest.mark.parametrize("by_game", [False, True])
def test_it_reads_the_steps_that_a_vec_env_gives(device, by_game):
    options = MATCHES
    env, rng = make_vec_env(SOCCER, 30, 0, **options), np.random.default_rng(0)
    teams = [TensorTeam(make_batch(SOCCER, 30, 0, device=device, **options)) for _ in range(2)]
    exact, dense = (TensorReader(team, by_game, k == 1) for k, team in enumerate(teams))
    on_host, truncations = EnvReader(env, 1, True, by_game), 0
    for each in (env, *teams):
        each.reset()
    for _ in range(40):
        actions = rng.integers(5, size=30)
        wanted = on_host.step(*on_host.play(actions))
        step, full = (r.step(*r.play(torch.tensor(actions, device=device))) for r in (exact, dense))
        for name in ("rewards", "dones", "restarts"):
            assert getattr(step, name).tolist() == getattr(wanted, name).tolist()
        assert step.labels("opponent_type").tolist() == wanted.labels("opponent_type").tolist()
        order = np.argsort(wanted.truncated)
        assert step.truncated.tolist() == wanted.truncated[order].tolist()
        assert full.really_truncated.nonzero()[:, 0].tolist() == step.truncated.tolist()
        for part, whole, expected in zip(step.last or (), full.last, wanted.last or ()):
            np.testing.assert_allclose(part.cpu(), expected[order], atol=1e-6)
            assert torch.equal(whole[step.truncated], part)
        truncations += len(order)
    assert truncations > 20


@pytest.mark.parametrize("name", ["recurrent-ppo", "qmix"])
def test_a_subclass_gets_only_the_truncated_games_and_learns_the_same(device, name):
    ours = learner(name, device, optimizer="adam")
    seen = []

    class Mine(type(ours)):
        def store(self, observations, actions, step):
            seen.append(len(step.truncated))
            super().store(observations, actions, step)

    ours.learn(4 * 16 * 12)
    batch = make_batch(SOCCER, 16, device=device, **MATCHES)
    mine = Mine(ours.policy_name, batch, optimizer="adam", **QUICK).learn(4 * 16 * 12)
    assert min(seen) == 0 < max(seen)
    for first, second in zip(ours.policy.parameters(), mine.policy.parameters()):
        torch.testing.assert_close(first, second, atol=2e-3, rtol=0)


@pytest.mark.parametrize("name", ["mappo", "qmix"])
def test_it_learns_to_score_there(device, name):
    options = {"width": 9, "height": 6, "opponent": "random"}
    batch = make_batch(SOCCER, 256, device=device, **options)
    model = AGENTS[name].algorithm_class("MlpPolicy", batch, 0.01, seed=0, width=32).learn(120_000)
    assert agent_zoo.evaluate(model, SOCCER, 200).win_rate > 0.85
    assert model._episode_num > 1000 and np.mean([e["r"] for e in model.ep_info_buffer]) > 0.3


@pytest.mark.parametrize("earlier_steps", [0, 16 * 12])
def test_a_loss_that_is_not_finite_is_taken_back(device, earlier_steps):
    model = learner("mappo", device, averaging=0).learn(earlier_steps)
    before = [each.clone() for each in model.policy.parameters()]
    model.reward_bonus = lambda observations, masks, actions: np.full(len(actions), math.nan)
    with pytest.raises(FloatingPointError):
        model.learn(16 * 12)
    assert all(map(torch.equal, before, model.policy.parameters()))
    model.reward_bonus = None
    assert all(each.isfinite().all() for each in model.learn(16 * 12).policy.parameters())


def test_callbacks_count_episodes_step_by_step(device):
    stop = StopTrainingOnMaxEpisodes(3)
    model = learner("mappo", device).learn(10**6, stop)
    assert 3 * 16 <= model._episode_num == stop.n_episodes < 4 * 16 + 1


def test_a_callback_may_load_weights_and_seat_another_opponent(device, tmp_path):
    model, rounds = learner("reader", device).learn(16 * 12), []
    model.save(tmp_path / "early")

    class Changes(BaseCallback):
        def _on_step(self):
            return True

        def _on_rollout_end(self):
            rounds.append(model._n_updates)
            if len(rounds) == 3:
                model.set_parameters(tmp_path / "early")
            if len(rounds) == 6:
                model.env.set_opponent("defensive")

    model.learn(10 * 16 * 12, Changes())
    assert np.diff(rounds).tolist() == [2] * 9
    assert set(model.env.opponent_labels().types.tolist()) == {1}


def test_learners_that_keep_their_games_on_the_cpu_say_so():
    batch = make_batch(SOCCER, 2, device="cpu")
    for algorithm in (agent_zoo.OpponentDQN, agent_zoo.PredictorBank):
        with pytest.raises(ValueError, match="give it make_vec_env"):
            algorithm("MlpPolicy", batch)
