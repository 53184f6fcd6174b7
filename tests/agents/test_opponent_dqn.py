import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
from stable_baselines3.common.env_util import make_vec_env as make_dummy_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import agent_zoo
from agent_zoo import OpponentDQN
from agent_zoo.common.exploration import HeldExploration
from agent_zoo.common.optimizers import CentredRMSprop
from agent_zoo.common.replay import Transitions
from opponent_envs import make_vec_env

SOCCER = "opponent_envs/Soccer-v0"
QUICK = {"learning_starts": 64, "batch_size": 32, "buffer_size": 4000, "seed": 0}


def q_values(model, observations):
    return model.q_net(torch.tensor(observations, dtype=torch.float32)).detach().numpy()


@pytest.mark.parametrize(
    ("double_q", "mask", "expected"),
    [
        (False, None, 1 + 0.9 * 50),  # Equation 7: the target network's best.
        (True, None, 1 + 0.9 * 20),  # Equation 8: its value of the online network's best.
        (False, [1, 1, 1, 1, 0], 1 + 0.9 * 40),
        (True, [1, 0, 1, 1, 1], 1 + 0.9 * 30),
    ],
)
def test_equations_7_and_8(double_q, mask, expected):
    model = OpponentDQN("Fc2Policy", gym.make(SOCCER), double_q=double_q)
    for network, values in (
        (model.q_net, [0, 9, 8, 1, 2]),
        (model.q_net_target, range(10, 60, 10)),
    ):
        network.function.head[-1].weight.data.zero_()
        network.function.head[-1].bias.data.copy_(torch.tensor(values))
    batch = Transitions(
        *[None] * 3,
        returns=torch.tensor([1.0, -1.0]),
        discounts=torch.tensor([0.9, 0.0]),
        next_features=torch.zeros(2, model.policy.feature_count),
        next_masks=torch.tensor([mask or [1] * 5] * 2, dtype=torch.bool),
    )
    assert model.targets(batch).tolist() == pytest.approx([expected, -1])


@pytest.mark.parametrize("policy", ["DualFc2Policy", "DualMoePolicy"])
def test_replayed_updates_equal_autograds(policy, monkeypatch):
    def train():
        env = make_vec_env(SOCCER, 8, labels=True)
        options = {"double_q": True, "multitask": "action", "target_update_interval": 80}
        model = OpponentDQN(policy, env, max_grad_norm=0.2, **options, **QUICK)
        return model.learn(200).learn(200).q_net.parameters_to_vector()

    replayed = train()
    monkeypatch.setattr("agent_zoo.learners.dqn.can_be_traced", lambda network: False)
    assert replayed == pytest.approx(train(), abs=1e-5)


class Loop(gym.Env):
    """One state. Actions 0 and 1 pay 0.1 and 0.2, and the barred action 2 fails the test."""

    observation_space = gym.spaces.Box(0, 1, (2,))
    action_space = gym.spaces.Discrete(3)

    def __init__(self, terminates=False, reward=0.1):
        self.terminates, self.reward = terminates, reward

    def reset(self, *, seed=None, options=None):
        self.clock = 0
        return np.ones(2, np.float32), {}

    def step(self, action):
        assert action != 2
        self.clock += 1
        done = self.terminates or self.clock == 2
        info = {"action_mask": self.action_masks()}
        reward = self.reward * (action + 1)
        return np.ones(2, np.float32), reward, self.terminates, done and not self.terminates, info

    def action_masks(self):
        return np.array([True, True, False])


@pytest.mark.parametrize("double_q", [False, True])
@pytest.mark.parametrize(("terminates", "expected"), [(True, [0.1, 0.2]), (False, [0.3, 0.4])])
def test_learns_exact_values_through_masks_and_time_limits(double_q, terminates, expected):
    env = make_dummy_vec_env(Loop, 4, env_kwargs={"terminates": terminates})
    options = {"gamma": 0.5, "n_steps": 1, "target_update_interval": 40, "double_q": double_q}
    model = OpponentDQN("MlpPolicy", env, exploration_final_eps=0.3, **QUICK, **options)
    for network in (model.q_net, model.q_net_target):
        network.function.head.bias.data[2] = 100  # Tempting, if a mask were ignored.
    assert q_values(model.learn(1600), [[1, 1]])[0, :2] == pytest.approx(expected, abs=0.01)


def test_a_nan_loss_stops_before_it_reaches_the_weights():
    model = OpponentDQN("MlpPolicy", Loop(reward=float("nan")), **QUICK)
    with pytest.raises(FloatingPointError, match="loss is nan"):
        model.learn(200)
    assert np.isfinite(model.q_net.parameters_to_vector()).all()


@pytest.mark.slow
def test_learns_small_soccer():
    size = {"width": 9, "height": 6}  # The best possible is at most 0.997.
    env = make_vec_env(SOCCER, 256, close_starts=0.7, possession_reward=0.25, **size)
    model = OpponentDQN("DualMoePolicy", env, double_q=True, seed=0)
    assert agent_zoo.evaluate("random", SOCCER, 500, **size).mean_reward < -0.4
    assert agent_zoo.evaluate(model.learn(2_500_000), SOCCER, 500, **size).mean_reward > 0.9


@pytest.mark.parametrize(("label", "policy"), [("type", "MoePolicy"), ("action", "Fc2Policy")])
def test_the_multitask_head_learns_its_label(label, policy):
    env = make_vec_env(
        SOCCER, 64, labels=True, opponent="mixed" if label == "type" else "defensive"
    )
    rates = {"learning_rate": 0.01, "exploration_fraction": 0.7, "novelty": 0}
    rates["policy_kwargs"] = {"coordinates": []}
    model = OpponentDQN(policy, env, multitask=label, **rates, **QUICK).learn(30_000)
    observations = env.reset()
    for _ in range(21):
        seen = torch.from_numpy(observations)
        observations, _, _, infos = env.step(np.full(64, 4))
    guesses = model.q_net.label_head(model.q_net.function(seen)[1]).argmax(1).numpy()
    assert np.mean(guesses == [info[f"opponent_{label}"] for info in infos]) > 0.7


def test_multitask_without_labels_says_what_to_pass():
    with pytest.raises(ValueError, match="labels=True"):
        OpponentDQN("MoePolicy", make_vec_env(SOCCER, 2), multitask="type").learn(10)


def test_one_seed_gives_one_agent_and_a_copy_still_trains():
    def train():
        return OpponentDQN("DualMoePolicy", make_vec_env(SOCCER, 8), **QUICK).learn(400)

    model = train()
    weights = model.q_net.parameters_to_vector()
    assert np.array_equal(train().q_net.parameters_to_vector(), weights)
    twin = copy.deepcopy(model).learn(400)
    assert not np.array_equal(twin.q_net.parameters_to_vector(), weights)
    assert np.array_equal(model.q_net.parameters_to_vector(), weights)


def test_predict_takes_one_or_many_and_respects_masks():
    env = make_vec_env(SOCCER, 200, dict_observations=True)
    model, observations = OpponentDQN("MoePolicy", env, seed=0), env.reset()
    features = observations["observation"]
    assert model.predict(features[0])[0].shape == ()
    greedy = model.predict(observations, deterministic=True)[0]
    assert np.array_equal(greedy, model.policy.predict(observations)[0])
    model.exploration_rate = 0.5
    assert 0.25 < np.mean(model.predict(features)[0] != greedy) < 0.55  # A coin for each row.
    observations["action_mask"][:] = [0, 1, 0, 0, 1]
    assert set(model.predict(observations)[0]) == {1, 4}
    assert set(model.policy.predict(observations)[0]) <= {1, 4}
    with pytest.raises(ValueError, match="shape"):
        model.predict(features[:, 1:])


@pytest.mark.parametrize("dict_observations", [False, True])
def test_sb3_callbacks_wrappers_and_tensorboard(tmp_path, dict_observations):
    def env():
        games = make_vec_env(SOCCER, 8, max_cycles=20, dict_observations=dict_observations)
        return VecNormalize(games, norm_obs_keys=["observation"] if dict_observations else None)

    model = OpponentDQN("DualFc2Policy", env(), tensorboard_log=str(tmp_path), **QUICK)
    callbacks = [
        CheckpointCallback(50, str(tmp_path)),
        EvalCallback(env(), eval_freq=50, best_model_save_path=str(tmp_path), verbose=0),
    ]
    model.learn(800, callbacks, log_interval=8)
    assert OpponentDQN.load(tmp_path / "rl_model_400_steps").num_timesteps == 400
    assert OpponentDQN.load(tmp_path / "best_model.zip").num_timesteps > 0
    events = EventAccumulator(str(tmp_path / "OpponentDQN_1")).Reload()
    expected = {"train/loss", "rollout/ep_rew_mean", "rollout/success_rate", "eval/mean_reward"}
    assert expected <= set(events.Tags()["scalars"])
    assert max(evaluate_policy(model, env(), 8, return_episode_rewards=True)[1]) == 20
    assert model.learn(800, lambda *_: False).num_timesteps == 8


def test_exploration_holds_only_allowed_actions():
    rng, explore = np.random.default_rng(0), HeldExploration(2000, hold=3)
    greedy, masks = np.full(2000, 9), np.ones((2000, 4), bool)
    first = explore(greedy, masks, 1.0, rng)
    assert np.mean(explore(greedy, masks, 0.0, rng) == first) == pytest.approx(2 / 3, abs=0.04)
    masks[np.arange(2000), first] = False
    assert (explore(greedy, masks, 0.0, rng) == 9).all()


def test_centred_rmsprop_step():
    weight = torch.nn.Parameter(torch.zeros(1))
    weight.grad = torch.tensor([2.0])
    CentredRMSprop([weight], lr=0.1).step()
    # mean = 0.1 and square = 0.2, so the spread is sqrt(0.2 - 0.01 + 0.01).
    assert weight.item() == pytest.approx(-0.1 * 2 / 0.2**0.5)
