"""Registers a game with Gymnasium and PettingZoo, and makes SB3 VecEnvs by id."""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import pettingzoo

if TYPE_CHECKING:
    from opponent_envs.adapters.aec import GameAECEnv
    from opponent_envs.adapters.parallel import GameParallelEnv
    from opponent_envs.adapters.sb3_vec import GameVecEnv
    from opponent_envs.core.game import Game
    from opponent_envs.core.setup import Setup

_ADAPTERS = "opponent_envs.adapters"


@dataclass(frozen=True)
class Registration:
    """A registered id: its game, and the options that it has by default."""

    id: str
    game: Any  # A class, or "module:Class", so that importing the package loads no rules.
    defaults: dict[str, Any]

    @property
    def game_class(self) -> type[Game]:
        return pkgutil.resolve_name(self.game) if isinstance(self.game, str) else self.game

    def setup(self, **options: Any) -> Setup:
        """Check these options, on top of the id's own."""
        from opponent_envs.core.setup import Setup

        return Setup.read(self.game, self.defaults | options)

    def parallel_env(self, **options: Any) -> GameParallelEnv:
        """Make the game as a PettingZoo parallel env."""
        from opponent_envs.adapters.parallel import GameParallelEnv

        return GameParallelEnv(self.game, env_id=self.id, **self.defaults | options)

    def env(self, **options: Any) -> GameAECEnv:
        """Make the game as a PettingZoo AEC env."""
        from opponent_envs.adapters.aec import GameAECEnv

        return GameAECEnv(self.game, env_id=self.id, **self.defaults | options)


REGISTRY: dict[str, Registration] = {}


def register(env_id: str, game: str | type[Game], **defaults: Any) -> Registration:
    """Publish a game under an id, in every API. The result has `env` and `parallel_env`.

    :param env_id: such as "mine/Tag-v0".
    :param game: a subclass of `opponent_envs.authoring.Game`, or its "module:Class" path.
    :param defaults: the options that this id has unless a caller gives others.
    """
    kwargs = {"game": game, "env_id": env_id, **defaults}
    gym.register(
        env_id,
        entry_point=f"{_ADAPTERS}.gym_env:GymEnv",
        vector_entry_point=f"{_ADAPTERS}.gym_vector:GymVectorEnv",
        kwargs=kwargs,
        # The env checks order and actions itself, and each wrapper would slow every step.
        order_enforce=False,
        disable_env_checker=True,
    )
    if hasattr(pettingzoo, "register"):  # PettingZoo has a registry from 1.27 on.
        for kind, entry in (("aec", "aec:GameAECEnv"), ("parallel", "parallel:GameParallelEnv")):
            pettingzoo.register(kind, env_id, f"{_ADAPTERS}.{entry}", kwargs=kwargs)
    REGISTRY[env_id] = Registration(env_id, game, defaults)
    return REGISTRY[env_id]


def find(env_id: str) -> Registration:
    """Return what is registered under an id."""
    if env_id not in REGISTRY:
        raise ValueError(f"unknown id {env_id!r}; the ids are {', '.join(REGISTRY)}")
    return REGISTRY[env_id]


def make_vec_env(
    env_id: str, n_envs: int = 1, seed: int | None = None, per_agent: bool = False, **options: Any
) -> GameVecEnv:
    """Make a batch of games as one Stable-Baselines3 VecEnv, for the left side.

    :param env_id: a registered id, such as "opponent_envs/Soccer-v0".
    :param n_envs: how many games.
    :param seed: seeds the first `reset`. None takes new entropy.
    :param per_agent: give each team member its own row, where by default a team has one.
    :param options: the game's own options, and these, which every interface takes:

        - `opponent`: a script's name, "zoo:GAME/AGENT", a run folder's `Path`, an object with
          `predict` or `action_probabilities`, a function of a turn, or `{opponent: weight}`.
        - `match_length=1`: games in an episode.
        - `max_cycles=None`: truncate an episode after this many steps.
        - `switch_per_game=0`, `switch_per_step=0`: the chance that another member of a mixture
          takes over.
        - `adaptive=False`: after each game, change to a member that has done better.
        - `reveal_opponent=False`: end each observation with a one-hot of the present member.
        - `sight=None`, `detection=1`, `noise=0`, `fog_opponent=True`: the fog.
        - `labels=False`: add `opponent_type` and `opponent_action` to step infos.
        - `dict_observations=False`: observe `Dict(observation, action_mask)`.
        - `render_mode=None`: "rgb_array", "ansi" or "human".
        - `threads=1`: share each step among this many cores.
    """
    from opponent_envs.adapters.sb3_vec import GameVecEnv

    entry = find(env_id)
    options = entry.defaults | options
    return GameVecEnv(entry.game, n_envs, seed, per_agent, env_id=env_id, **options)
