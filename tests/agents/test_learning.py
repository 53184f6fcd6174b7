"""Training does what was asked, however it is called, subclassed or resumed."""

import inspect
import pydoc

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.env_util import make_vec_env as make_dummy_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from torch import nn

import agent_zoo
from agent_zoo import IMAXPPO, MAPPO, QMIX, BeliefPPO, Decay, OpponentDQN, OpponentModel
from agent_zoo.common.averaging import AveragedWeights
from agent_zoo.runs.config import plan
from agent_zoo.runs.training import train
from opponent_envs import make_vec_env
from tests.teams.toys import Relay

SOCCER, BATTLE = "opponent_envs/Soccer-v0", "opponent_envs/Battle-v0"
SMALL = {"width": 6, "height": 4, "max_steps": 6}
PPO = {"n_steps": 4, "n_minibatches": 2, "width": 8}
LEARNERS = {
    "dqn": (OpponentDQN, "MoePolicy", {"learning_starts": 40, "target_update_interval": 48}),
    "ppo": (MAPPO, "GruPolicy", PPO),
    "shared": (MAPPO, "GruPolicy", PPO | {"critic": "memory"}),
    "pqn": (QMIX, "GruPolicy", PPO),
    "belief": (BeliefPPO, "MlpPolicy", PPO | {"encoder": "scout"}),
    "imax": (IMAXPPO, "MlpPolicy", PPO | {"imitator_batch_size": 8, "imitator_updates": 1}),
    "qmix": (QMIX, "MlpPolicy", {"learning_starts": 40, "target_update_interval": 48, "width": 8}),
}


def soccer(n_envs=8, **options):
    return make_vec_env(SOCCER, n_envs, 0, True, **SMALL | {"labels": True} | options)


def make(name, env=None, **settings):
    learner, policy, own = LEARNERS[name]
    return learner(policy, env or soccer(), **{"seed": 0} | own | settings)


def weights(model):
    trained = model.policy.optimizer.param_groups[0]["params"]
    return nn.utils.parameters_to_vector(trained).detach().clone()


@pytest.mark.parametrize("name", LEARNERS)
def test_many_calls_train_exactly_as_one_does(name):
    once, often = make(name).learn(640), make(name)
    start = weights(often)
    for _ in range(10):
        often.learn(64, reset_num_timesteps=False)
    assert torch.equal(weights(once), weights(often)) and not torch.equal(weights(once), start)


@pytest.mark.parametrize("name", ["dqn", "qmix"])
def test_calls_that_reset_the_count_restart_no_schedule(name):
    once, often = make(name).learn(640), make(name)
    for _ in range(20):
        often.learn(32)
    assert often._n_updates == once._n_updates > 0
    assert often.exploration_rate == once.exploration_rate < make(name).learn(8).exploration_rate
    assert often.lr_schedule(1) == once.lr_schedule(1) < often.default_rate.initial


def test_a_decay_halves_and_stops_at_a_tenth():
    assert [Decay(1, 10).after(n) for n in (0, 10, 30, 10**6)] == [1, 0.5, 0.25, 0.1]


def test_the_average_plays_and_the_latest_weights_train():
    weight = torch.zeros(1)
    average = AveragedWeights([weight])
    with average.holding(training=True):
        weight += 8
        average.update(0.25)
        with average.holding(training=False):
            assert weight == 2
        assert weight == 8
    assert weight == 2
    with average.holding(training=True):
        assert weight == 8
    weight.fill_(5)  # As when a user loads other weights.
    with average.holding(training=True):
        assert weight == 5


@pytest.mark.parametrize("name", LEARNERS)
def test_a_checkpoint_plays_the_average_and_trains_on_from_the_latest(name, tmp_path):
    model = make(name, averaging=1).learn(320)
    average = weights(model)
    model.learn(8, lambda *_: model.save(tmp_path / "a") or False)
    loaded, seen = type(model).load(tmp_path / "a", soccer(3)), []
    assert torch.equal(weights(loaded), average)
    for each in (model, loaded):
        each.learn(1, lambda *_, each=each: seen.append(weights(each)) or False)
    assert torch.equal(*seen) and not torch.equal(seen[0], average)


def test_a_shipped_agent_keeps_its_skill_on_any_number_of_games():
    model = agent_zoo.load("soccer/decouple-dual-moe")
    model.set_env(make_vec_env(SOCCER, 64))
    assert agent_zoo.evaluate(model.learn(100_000), SOCCER, 500).mean_reward > 0.95


def test_a_stored_schedule_goes_on_only_within_its_own_budget(tmp_path):
    model = make("ppo", learning_rate=lambda left: left)
    model.learn(320, lambda *_: model.num_timesteps < 160)
    model.save(tmp_path / "a")
    resumed = MAPPO.load(tmp_path / "a", soccer())
    resumed.learn(160, lambda *_: resumed.num_timesteps < 200, reset_num_timesteps=False)
    assert resumed.policy.optimizer.param_groups[0]["lr"] == pytest.approx(0.5)
    assert MAPPO.load(tmp_path / "a", soccer()).learn(1).learning_rate.initial == 1


def test_a_subclasss_targets_are_asked_for_every_update():
    class Counting(OpponentDQN):
        calls = 0

        def targets(self, batch):
            self.calls += 1
            return super().targets(batch)

    model = Counting("MoePolicy", soccer(), learning_starts=0).learn(80)
    assert model.calls == model._n_updates == 10


@pytest.mark.parametrize("layer", [nn.Dropout, nn.RReLU, lambda: nn.BatchNorm1d(8)])
def test_layers_that_differ_in_training_do_so_only_then(layer):
    sizes = {"width": 8, "opponent_width": 8, "activation_fn": layer}
    model, modes = make("dqn", policy_kwargs=sizes, target_update_interval=8), set()
    inner = model.q_net.function.gate_hidden[1]
    inner.register_forward_hook(lambda part, rows, _: modes.add((len(rows[0]), part.training)))
    rows = np.random.default_rng(0).random((99, *model.learn(160).observation_space.shape))
    assert np.array_equal(*(model.predict(rows, deterministic=True)[0] for _ in range(2)))
    assert modes == {(8, False), (256, True), (99, False)}
    for name, statistics in model.q_net_target.named_buffers():
        assert "running_mean" not in name or statistics.any()


@pytest.mark.parametrize("name", ["dqn", "qmix"])
def test_a_checkpoint_callback_writes_the_replay_buffer(name, tmp_path):
    model = make(name, buffer_size=400)
    model.learn(160, CheckpointCallback(20, tmp_path, save_replay_buffer=True))
    file = tmp_path / "rl_model_replay_buffer_160_steps.pkl"
    loaded = type(model).load(tmp_path / "rl_model_160_steps", soccer())
    loaded.load_replay_buffer(file)
    np.testing.assert_equal(loaded.replay_buffer.arrays(), model.replay_buffer.arrays())
    before = loaded._n_updates
    assert loaded.learn(16)._n_updates > before  # An empty buffer would take longer to fill.
    with pytest.raises(ValueError, match="number of envs"):
        type(model).load(tmp_path / "rl_model_160_steps", soccer(4)).load_replay_buffer(file)


def stands(turn):
    return np.ones(len(turn.masks), int)


@pytest.mark.parametrize(("name", "gymnasium"), [("dqn", False), ("ppo", False), ("ppo", True)])
def test_a_battle_that_times_out_within_a_match_is_bootstrapped(name, gymnasium, monkeypatch):
    options = {"scenario": "terran_1_vs_1", "opponent": stands, "history": True}
    single = gym.make(BATTLE, **options)
    single.reset(seed=0)
    steps, (last, _, _, truncated, _) = 1, single.step(1)
    while not truncated:
        steps, (last, _, _, truncated, _) = steps + 1, single.step(1)
    maker = gym.make if gymnasium else make_vec_env
    settings = {"n_steps": 1, "learning_starts": 10**6} if name == "dqn" else {"n_steps": 999}
    model = make(name, maker(BATTLE, match_length=2, **options), per_game_returns=True, **settings)
    step = model.env.step
    monkeypatch.setattr(model.env, "step", lambda actions: step(np.ones_like(actions)))
    if name == "ppo":
        monkeypatch.setattr(model, "_values", lambda seen, *_: seen.features.sum(1))
    model.learn(10**6, lambda *_: model.num_timesteps < steps)
    if name == "ppo":
        assert model._rollout.take().rewards[-1].item() == pytest.approx(0.99 * last.sum())
    else:
        replay = model.replay_buffer
        assert replay.bootstraps[steps - 1]
        assert np.array_equal(replay.features[replay.next_slots[steps - 1]], last)


BRIEF = {"n_envs": 8, "epochs": 2, "test_games": 2, "final_games": 2}


def test_a_budget_in_games_runs_the_schedules_out(tmp_path):
    changes = BRIEF | {"games": 200, "learning_starts": 0, "tensorboard_log": str(tmp_path / "log")}
    train(plan("soccer", "qmix", None, SMALL, changes), tmp_path / "run")
    model = agent_zoo.runs.folder.RunFolder(tmp_path / "run").checkpoint().description["progress"]
    assert model["exploration_rate"] == pytest.approx(0.02)
    assert model["_current_progress_remaining"] < 0.05
    assert list((tmp_path / "log").rglob("events.*"))


@pytest.mark.parametrize(
    "words",
    [
        ["football", "--set=standardize=true", "--steps=20000"],
        ["battle", "--steps=4000"],
        ["battle", "--agent=qmix", "--steps=2000"],
        ["soccer", "--steps=5000"],
    ],
)
def test_a_budget_without_an_update_is_refused_at_the_start(cli, words, tmp_path):
    assert "would make no update" in cli("train", *words, "--out", tmp_path / "a", fails=True)
    assert not (tmp_path / "a" / "config.json").exists()


def test_a_team_games_pool_takes_32_snapshots_under_a_dqn_too(tmp_path):
    changes = BRIEF | {"opponent": "self", "steps": 512, "update_interval": 16}
    options = {"scenario": "terran_2_vs_2"}
    train(plan("battle", "dqn", None, options, changes | {"learning_starts": 500}), tmp_path)
    taken = [agent_zoo.load(file).num_timesteps // 2 for file in tmp_path.glob("pool/*.zip")]
    assert sorted(taken) == list(range(400, 513, 16))


@pytest.mark.parametrize("name", ["ppo", "belief"])
def test_a_gymnasium_env_trains_a_team_as_the_native_batch_does(name):
    options = {"scenario": "zerg_2_vs_3", "labels": True, "opponent": "mixed", "max_cycles": 7}
    native = make(name, make_vec_env(BATTLE, 1, per_agent=True, **options)).learn(24)
    model = make(name, env := gym.make(BATTLE, dict_observations=True, **options)).learn(24)
    assert torch.equal(weights(model), weights(native))
    assert len(evaluate_policy(model, env, 2, return_episode_rewards=True, warn=False)[0]) == 2


def test_a_team_learner_takes_any_discrete_gymnasium_env():
    model = MAPPO("MlpPolicy", make_dummy_vec_env("CartPole-v1", 8), seed=0).learn(6000)
    assert evaluate_policy(model, gym.make("CartPole-v1"), 3, warn=False)[0] > 60  # Chance: 22.


class Told(OpponentModel):
    """Keeps the labels that it is shown."""

    labels, size = ("types", "actions", "observations"), 1

    def __init__(self, inputs, width, opponent, shown):
        super().__init__(inputs, width, opponent)
        self.shown, self.weight = shown, nn.Parameter(torch.ones(1))

    def update(self, evidence, embedding):
        return embedding + self.weight

    def loss(self, embeddings, labels):
        Told.last = embeddings.detach(), labels
        return embeddings.sum() * 0


def test_a_users_model_gets_the_labels_of_each_embeddings_own_step():
    def east(turn):
        return np.full(len(turn.masks), 3)

    def north(turn):
        return np.zeros(len(turn.masks), int)

    env = soccer(16, opponent={east: 1, north: 1}, width=20, height=20, max_steps=4)
    model = make("belief", env, encoder=Told, encoder_kwargs={"shown": 1}, encoder_updates=1)
    embeddings, labels = model.learn(1) and Told.last
    assert model.opponent_names == ["east", "north"] and set(labels.types.tolist()) == {0, 1}
    assert torch.equal(labels.actions[:, 0], 3 * (1 - labels.types))
    assert torch.equal(labels.ends, embeddings[:, 0] == 4)
    x = labels.observations[:, 0].view(4, 16)[:, labels.types[:16] == 0]
    assert x.diff(dim=0).median().item() == pytest.approx(1 / 19)
    env.env_method("set_opponent", north)
    assert set(model.learn(1) and Told.last[1].types.tolist()) == {1}
    with pytest.raises(ValueError, match="no belief"):
        model.belief(model.predict(env.reset())[1])


def test_a_model_that_asks_for_no_labels_needs_none_and_is_saved(tmp_path):
    class Forecast(OpponentModel):
        def __init__(self, inputs, width, opponent):
            super().__init__(inputs, width, opponent)
            self.size, self.cell, self.head = width, nn.GRUCell(inputs, width), nn.Linear(width, 1)

        def update(self, evidence, embedding):
            return self.cell(evidence, embedding)

        def loss(self, embeddings, labels):
            assert labels.types is labels.actions is labels.observations is None
            return (self.head(embeddings)[:, 0] - labels.rewards).square().mean()

    model = make("belief", Relay(), encoder=Forecast, encoder_width=5).learn(400)
    assert model.diagnostics["encoder/loss"] < 1
    model.save(tmp_path / "a")
    loaded = agent_zoo.load(tmp_path / "a")
    states = [each.predict(np.eye(2), action_masks=np.ones((2, 2)))[1] for each in (model, loaded)]
    assert np.array_equal(*map(loaded.embedding, states)) and loaded.embedding(states[0]).shape == (
        2,
        5,
    )


@pytest.mark.parametrize("encoder", ["bayes", "scout"])
def test_a_belief_names_the_opponent(encoder):
    env = soccer(64, match_length=4, opponent={"defensive": 1, "offensive": 1})
    settings = {"learning_rate": 0.01, "n_epochs": 1, "n_minibatches": 1, "n_steps": 32}
    model = make("belief", env, encoder=encoder, **settings).learn(30_000)
    seen, state = env.reset(), None
    for _ in range(10):
        actions, state = model.predict(seen, state)
        seen, _, _, infos = env.step(actions)
    belief = model.belief(state)
    assert (
        np.mean([belief[env.opponent_types[i["opponent_type"]]][k] for k, i in enumerate(infos)])
        > 0.75
    )


class Reinforce(agent_zoo.Learner):
    """A whole learner: each action is credited with its own reward."""

    def make_policy(self):
        self.played = []
        return nn.Linear(self.shape.features, self.shape.actions)

    def scores(self, features, masks, memory):
        return self.policy(features).where(masks, -torch.inf), memory.hidden

    def store(self, observations, actions, step):
        self.played.append((observations.features, observations.masks, actions, step.rewards))

    def train(self):
        features, masks, actions, rewards = map(torch.cat, zip(*self.played))
        logits = self.policy(features).where(masks, -1e9)
        log_probs = logits.log_softmax(1).gather(1, actions[:, None])[:, 0]
        self.optimizer_step(-(log_probs * (rewards - rewards.mean())).mean())
        self.played = []


def test_a_whole_learner_of_ones_own_learns_and_is_saved(tmp_path):
    env = agent_zoo.PettingZooTeam(Relay(), 8)
    Reinforce("MlpPolicy", env, Decay(0.1, 100), n_steps=6, seed=0).learn(2000).save(tmp_path / "a")
    probs = agent_zoo.load(tmp_path / "a").action_probabilities(np.eye(2), np.ones((2, 2)))
    assert probs.diagonal().min() > 0.9


@pytest.mark.parametrize("learner", [agent_zoo.IPPO, *(row[0] for row in LEARNERS.values())])
def test_help_shows_every_setting(learner):
    shown, text = inspect.signature(learner).parameters, pydoc.render_doc(learner)
    assert {"gamma", "averaging", "seed"} <= {*shown} and "settings" not in shown
    for name in learner.settings_class.model_fields if learner is not OpponentDQN else ():
        assert name in shown and f":param {name}:" in text
