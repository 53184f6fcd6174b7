"""Learners whose games are on their device, and every learner on a GPU."""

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
from agent_zoo.runs.config import plan
from agent_zoo.runs.training import train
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
    calls = []

    def watched(graph, record):
        calls.append(graph)
        if len(calls) <= 2:  # The first round sets things up.
            return graph._function()
        with NoWaiting():
            return graph._function()

    monkeypatch.setattr(resident.Graph, "__call__", watched)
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
    assert np.diff(rounds).tolist() == [2, 2, 0, 2, 2, 2, 2, 2, 2]
    assert set(model.env.opponent_labels().types.tolist()) == {1}


def test_learners_that_keep_their_games_on_the_cpu_say_so():
    batch = make_batch(SOCCER, 2, device="cpu")
    for algorithm in (agent_zoo.OpponentDQN, agent_zoo.PredictorBank):
        with pytest.raises(ValueError, match="give it make_vec_env"):
            algorithm("MlpPolicy", batch)


@pytest.mark.parametrize("name", [*TEAM_AGENTS, "qmix with a GRU", "mappo with SOAP"])
def test_replayed_rounds_learn_what_eager_ones_do(cuda, name, monkeypatch):
    settings = {"optimizer": "soap" if "SOAP" in name else "adam", "per_game_returns": True}
    if name.startswith("q"):
        settings = {"optimizer": "adam", "policy": "GruPolicy" if "GRU" in name else "MlpPolicy"}
    settings["learning_rate"] = lambda left: 3e-3 * left
    recordings, record = [], torch.cuda.graph
    monkeypatch.setattr(
        torch.cuda, "graph", lambda *a, **k: recordings.append(1) or record(*a, **k)
    )
    replayed = learner(name.split()[0], cuda, **settings).learn(5 * 16 * 12)
    assert len(recordings) == 2
    monkeypatch.setattr(resident.Graph, "__call__", lambda graph, record: graph._function())
    eager = learner(name.split()[0], cuda, **settings).learn(5 * 16 * 12)
    assert (eager._n_updates, eager._episode_num) == (replayed._n_updates, replayed._episode_num)
    for first, second in zip(eager.policy.parameters(), replayed.policy.parameters()):
        torch.testing.assert_close(first, second, atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["dqn", "decouple-dual-moe+type", "predictor-bank", *TEAM_AGENTS])
def test_a_run_on_a_gpu_resumes_loads_on_a_cpu_and_takes_a_seat(cuda, name, tmp_path):
    game, options = ("rps", {}) if name == "predictor-bank" else ("soccer", SMALL)
    changes = {"steps": 16_000, "n_envs": 64, "epochs": 2, "test_games": 8, "final_games": 8}
    changes |= (
        {"enemy_features": [[2, 3]]}
        if "imitator" in AGENTS.get(name, AGENTS["dqn"]).arguments
        else {}
    )
    config = plan(game, name, env_options=options, changes=changes)

    def stop(epoch):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(config, tmp_path / "run", device=cuda, on_epoch=stop)
    assert train(config, tmp_path / "run", resume=True, device=cuda).games == 8
    here, there = (agent_zoo.load(tmp_path / "run", device) for device in ("cpu", cuda))
    assert here._n_updates > 0 and next(there.policy.parameters()).is_cuda
    batch = make_batch(config.game, 8, device=cuda, opponent=there, **config.env_options)
    step = batch.reset()
    for _ in range(5):
        step = batch.step(step.masks[0].long().argmax(-1))
    seen = step.observations[0].cpu().numpy(), step.masks[0].cpu().numpy()
    here.deterministic = there.deterministic = False
    np.testing.assert_allclose(*(a.action_probabilities(*seen) for a in (here, there)), atol=1e-3)


@pytest.mark.parametrize("name", ["recurrent-ppo", "imax-inq", "reader", "qplex", "replay"])
@pytest.mark.parametrize("games_there", [False, True])
def test_a_gpu_trains_teams_with_the_games_on_either_side(cuda, name, games_there):
    row, battle = AGENTS[name.replace("replay", "qmix")], "opponent_envs/Battle-v0"
    arguments = {k: v for k, v in row.arguments.items() if k != "variations"}
    arguments |= {"learning_starts": 100} if name == "replay" else {"standardize": True}
    arguments |= {"bfloat16": True} if name == "recurrent-ppo" else {}
    env = make_vec_env(battle, 16, per_agent=True, labels=True)
    env = make_batch(battle, 16, device=cuda, labels=True) if games_there else env
    model = row.algorithm_class(row.policy, env, device=cuda, seed=0, **arguments)
    before = [each.clone() for each in model.policy.actor.parameters()]
    model.learn(3500)
    assert not any(map(torch.equal, before, model.policy.actor.parameters()))
    assert model.needs_masks
