"""One PPO plays both seats of soccer through SuperSuit, and is then tested against random play."""

import supersuit
from stable_baselines3 import PPO
from stable_baselines3.common.utils import set_random_seed

import agent_zoo
import opponent_envs

GAME, OPTIONS = "opponent_envs/Soccer-v0", {"width": 7, "height": 4, "max_steps": 20}

both_seats = supersuit.pettingzoo_env_to_vec_env_v1(opponent_envs.soccer_v0.parallel_env(**OPTIONS))
venv = supersuit.concat_vec_envs_v1(both_seats, 16, base_class="stable_baselines3")
# SuperSuit's VecEnv has no seed method, so PPO(seed=0) would fail. These two lines do its work.
venv.venv.reset(seed=0)
set_random_seed(0)

# Without the entropy bonus, self-play can settle on habits that do little against a stranger.
model = PPO(
    "MlpPolicy", venv, 3e-3, n_steps=64, batch_size=512, n_epochs=4, gamma=0.95, ent_coef=0.03
)
print("before", agent_zoo.evaluate(model, GAME, 500, opponent="random", **OPTIONS).mean_reward)
model.learn(80_000)
print("after", agent_zoo.evaluate(model, GAME, 500, opponent="random", **OPTIONS).mean_reward)
