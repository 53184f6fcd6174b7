"""BenchMARL's MAPPO learns a small battle, with its masks and its state."""

import tempfile

import torch
from benchmarl.algorithms import MappoConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from tensordict import TensorDict
from torchrl.envs import PettingZooWrapper
from torchrl.envs.utils import ExplorationType, set_exploration_type

import agent_zoo
from opponent_envs import battle_v0

GAME, OPTIONS = "opponent_envs/Battle-v0", {"scenario": "terran_3_vs_2"}


class BattleTask(PettingZooClass):
    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        def make():
            env = battle_v0.parallel_env(**OPTIONS)
            groups = {"team": env.possible_agents}
            read = {"use_mask": True, "return_state": True, "categorical_actions": True}
            return PettingZooWrapper(env, group_map=groups, seed=seed, done_on_any=False, **read)

        return make

    def supports_discrete_actions(self):
        return True


def greedy(turn):
    parts = {"observation": turn.observations, "action_mask": turn.masks > 0}
    team = TensorDict({k: torch.as_tensor(v).unflatten(0, (-1, 3)) for k, v in parts.items()})
    shown = TensorDict({"team": team.auto_batch_size_(2)}, team.batch_size[:1])
    with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
        return experiment.policy(shown)["team", "action"].flatten().numpy()


with tempfile.TemporaryDirectory() as folder:
    config = ExperimentConfig.get_from_yaml()
    vars(config).update(save_folder=folder, loggers=[], create_json=False, evaluation=False)
    vars(config).update(lr=3e-3, max_n_frames=10_000, on_policy_collected_frames_per_batch=1000)
    vars(config).update(on_policy_n_envs_per_worker=1, on_policy_n_minibatch_iters=4)
    vars(config).update(on_policy_minibatch_size=250)
    model = MlpConfig([64, 64], torch.nn.Linear, torch.nn.Tanh)
    task = BattleTask("BATTLE", {"max_cycles": 200})
    experiment = Experiment(task, MappoConfig.get_from_yaml(), model, 0, config)
    print("before", agent_zoo.evaluate(greedy, GAME, 500, **OPTIONS).mean_reward)
    experiment.run()
print("after", agent_zoo.evaluate(greedy, GAME, 500, **OPTIONS).mean_reward)
