"""How a learner is saved and loaded, with all that it needs to play and to train on."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, ClassVar, Self

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.type_aliases import GymEnv
from stable_baselines3.common.utils import get_system_info
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize

from agent_zoo.common import storage
from agent_zoo.common.encoding import class_name, decode, decode_space, encode, encode_space
from agent_zoo.common.novelty import NoveltyBonus
from agent_zoo.common.releases import releases
from agent_zoo.common.storage import File, Snapshot
from agent_zoo.common.training_game import TrainingGame
from agent_zoo.common.wrappers import reward_scaling, wrapped_as_trained
from agent_zoo.learners.playing import Player
from opponent_envs.toolkit import Preprocessing, misfit, signature_of

_COUNTERS = (
    "num_timesteps",
    "lifetime_timesteps",
    "_n_updates",
    "_rounds",
    "_episode_num",
    "_current_progress_remaining",
)
# Of a subclass's own arguments, those that are stored in another way or not at all.
_NOT_OWN = ("env", "learning_rate", "device", "verbose", "tensorboard_log", "_init_setup_model")


class SavedPlayer(Player):
    """Replaces SB3's pickles. A subclass lists its constructor's arguments in `_arguments`."""

    # Attributes besides the counters that training continues from.
    saved_attributes: ClassVar[tuple[str, ...]] = ()
    lifetime_timesteps = 0  # Like `num_timesteps`, but no call of `learn` resets it.
    _novelty: NoveltyBonus | None = None
    replay_buffer: Any = None
    _reward_scaling: dict[str, Any] | None = None
    _own_arguments: dict[str, Any]

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        """Note what a subclass's own constructor is given, so that it can be given it again."""
        model = super().__new__(cls)
        model._own_arguments = {}
        for kind in cls.__mro__:
            if kind.__module__.startswith("agent_zoo."):
                break
            if init := vars(kind).get("__init__"):
                named = signature_of(init).parameters.values()
                places = [each.name for each in named if each.kind is each.POSITIONAL_OR_KEYWORD]
                given = dict(zip(places[1:], arguments)) | keywords
                names = {each.name for each in named}.difference(_NOT_OWN)
                model._own_arguments |= {k: v for k, v in given.items() if k in names}
        return model

    def _arguments(self) -> dict[str, Any]:
        raise NotImplementedError

    def _vec_env(self, env: Any) -> VecEnv:
        """Return an env as the VecEnv that this learner reads."""
        raise NotImplementedError

    def _make_replay_buffer(self) -> Any:
        """Return an empty buffer for the present env, with `arrays` and `restore`."""
        raise ValueError(f"{type(self).__name__} has no replay buffer")

    def snapshot(self) -> Snapshot:
        """Return all that it plays with and trains on from, but for the replay buffer."""
        known = self.env is not None or self._preprocessing is not None
        game = self.training_game and asdict(self.training_game.portable())
        progress = {name: getattr(self, name) for name in (*_COUNTERS, *self.saved_attributes)}
        description = {
            "format": storage.FORMAT,
            "algorithm": self._algorithm_name(),
            "class": class_name(type(self)),
            "releases": releases(),
            "arguments": encode(self._arguments() | self._own_arguments),
            "observation_space": encode_space(self.observation_space),
            "action_space": encode_space(self.action_space),
            "n_envs": self.n_envs,
            "progress": encode(progress),
            "novelty": self._novelty and self._novelty.mean,
            "rng": self.rng.bit_generator.state,
            "play": {
                "deterministic": self._deterministic,
                "way_is_set": self._way_is_set,
                "needs_masks": self.needs_masks,
                "game_space": None if self.game_space is None else encode_space(self.game_space),
                "preprocessing": self.preprocessing.to_json() if known else None,
                "reward_scaling": reward_scaling(self.env) if self.env else self._reward_scaling,
                "training_game": encode(game),
                "sees_the_game_as_it_is": self._sees_the_game_as_it_is,
            },
        }
        with self._playing_weights():
            tensors = {f"policy.{name}": value for name, value in self.policy.state_dict().items()}
            for index, state in self.policy.optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer.{index}.{k}": torch.as_tensor(v) for k, v in state.items()}
            if self._average:
                self._average.catch_up()
                tensors |= {f"latest.{k}": each for k, each in enumerate(self._average.latest)}
            return Snapshot(description, {k: v.detach().cpu().clone() for k, v in tensors.items()})

    @classmethod
    def _algorithm_name(cls) -> str:
        ours = (base for base in cls.__mro__ if base.__module__.startswith("agent_zoo."))
        return next(ours).__name__

    @classmethod
    def from_snapshot(
        cls, snapshot: Snapshot, env: GymEnv | None = None, source: Any = "it", **changes: Any
    ) -> Self:
        """Build the learner that a snapshot holds. Keywords replace its constructor's arguments."""
        with storage.reading(source):
            description, tensors = storage.migrated(snapshot)
            if description["algorithm"] != cls._algorithm_name():
                raise ValueError(
                    f"this is a {description['algorithm']} model, not a {cls.__name__}"
                )
            stored = description["arguments"].items()
            arguments = {name: decode(value, name) for name, value in stored if name not in changes}
            progress = {name: description["progress"][name] for name in _COUNTERS}
            play = _read_play(description["play"])
            spaces_of = [
                decode_space(description[f"{of}_space"]) for of in ("observation", "action")
            ]
        try:
            model = cls(env=None, **arguments, **changes, _init_setup_model=False)
        except TypeError as error:
            raise ValueError(f"cannot rebuild {source} as a {cls.__name__}: {error}") from error
        vars(model).update(play, n_envs=description["n_envs"])
        model.observation_space, model.action_space = spaces_of
        # Loading an opponent in the middle of a program must not reseed that program.
        seed, model.seed = model.seed, changes.get("seed")
        with torch.random.fork_rng(devices=[]):
            model._setup_model()
        model._load_tensors(tensors, source, exact_match=True)
        model.needs_masks = description["play"]["needs_masks"]
        own = {k: v for k, v in description["progress"].items() if k in cls.saved_attributes}
        vars(model).update(progress | own)
        if model._novelty:
            model._novelty.mean = description.get("novelty") or 1.0
        if env is not None:
            model.set_env(env)
            model.set_random_seed(model.seed)
        model.seed = changes.get("seed", seed)
        if "seed" not in changes:
            model.rng.bit_generator.state = description["rng"]
        model._note_changes(changes)
        return model

    def frozen_copy(self, device: torch.device | str = "cpu") -> Self:
        """Return a copy that plays as this one now does, and has no env."""
        live = self._arguments() | self._own_arguments
        # What no file could hold, such as an activation's class, is handed over as it is.
        kept = {name: live[name] for name in live.keys() - {"seed", "learning_rate"}}
        copy = self.from_snapshot(self.snapshot(), device=device, **kept)
        copy.play_as_trained()
        return copy

    def _note_changes(self, changes: Mapping[str, Any]) -> None:
        """Hear which arguments were given to `load`."""

    def _load_tensors(self, tensors: Mapping[str, Any], source: Any, exact_match: bool) -> None:
        owned: dict[str, dict[str, torch.Tensor]] = {"policy": {}, "optimizer": {}, "latest": {}}
        state: dict[int, dict[str, torch.Tensor]] = {}
        with storage.reading(source):
            for key, tensor in tensors.items():
                owner, _, name = key.partition(".")
                owned[owner][name] = tensor
        for key, tensor in owned["optimizer"].items():
            index, _, name = key.partition(".")
            state.setdefault(int(index), {})[name] = tensor
        try:
            missed = self.policy.load_state_dict(owned["policy"], strict=exact_match)
        except RuntimeError as error:
            reason = " ".join(str(error).split())[:300]
            raise ValueError(f"the weights in {source} are of another network: {reason}") from None
        whole = not any(missed)
        if state and whole:
            optimizer = self.policy.optimizer
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
        if self._average:
            self._average.restart()
            for index, tensor in owned["latest"].items() if whole else ():
                self._average.latest[int(index)].copy_(tensor)

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        """Train on this env from now on, with any number of games. A bare env is wrapped as the
        last one was, with the same statistics."""
        env = self._vec_env(env)
        known = self.env is not None or self._preprocessing is not None
        if known and (self.lifetime_timesteps or not Preprocessing.of(env).steps):
            scaling = reward_scaling(self.env) if self.env else self._reward_scaling
            env = wrapped_as_trained(env, self.preprocessing, scaling)
        mine, offered = self.observation_space, env.observation_space
        if self.game_space is not None and self.preprocessing.frames > 1:
            mine, offered = self.game_space, env.unwrapped.observation_space
        if problem := misfit(mine, offered):
            raise ValueError(f"the agent was trained on other observations than these: {problem}")
        if env.action_space != self.action_space:
            raise ValueError(
                f"the agent plays {self.action_space}, the env takes {env.action_space}"
            )
        if env.num_envs != self.n_envs:
            self.replay_buffer = None
        if force_reset or env.num_envs != self.n_envs or self.env is None:
            self._last_obs = None
        self.env, self.n_envs, self._takes_raw = env, env.num_envs, False
        self._vec_normalize_env = unwrap_vec_normalize(env)
        self._note_game_space(env)

    def _note_game_space(self, env: VecEnv) -> None:
        preprocessed = Preprocessing.of(env).steps
        self.game_space = (
            env.unwrapped.observation_space if preprocessed else self.observation_space
        )

    def save(self, path: File) -> None:  # type: ignore[override]
        """Write a zip of JSON and safetensors. A path with no suffix gets `.zip`, as in SB3."""
        storage.write_archive(self.snapshot(), path)

    @classmethod
    def load(
        cls,
        path: File,
        env: GymEnv | None = None,
        device: torch.device | str = "cpu",
        custom_objects: dict[str, Any] | None = None,
        print_system_info: bool = False,
        force_reset: bool = True,
        **changes: Any,
    ) -> Self:
        """Open what `save` wrote.

        :param custom_objects: as in SB3, values to use in place of the saved ones of their names.
        :param force_reset: taken as in SB3, but the games are always reset: none is stored.
        :param changes: these replace the constructor's saved arguments.
        """
        snapshot = storage.read_archive(path)
        with storage.reading(path):
            saved, made_by = snapshot.description["arguments"], snapshot.description.get("releases")
        if print_system_info:
            print("== CURRENT SYSTEM INFO ==")
            get_system_info()
            print(f"== SAVED MODEL SYSTEM INFO ==\n{made_by or 'opponent-envs 0.1.0'}")
        known = {*saved, *signature_of(cls.__init__).parameters}
        replaced = {name: value for name, value in (custom_objects or {}).items() if name in known}
        return cls.from_snapshot(snapshot, env, path, **{"device": device, **replaced, **changes})

    def get_parameters(self) -> dict[str, dict]:
        with self._playing_weights():
            weights = {name: each.clone() for name, each in self.policy.state_dict().items()}
        return super().get_parameters() | {"policy": weights}

    def set_parameters(
        self, load_path_or_dict: Any, exact_match: bool = True, device: torch.device | str = "cpu"
    ) -> None:
        """Take the weights of a saved model or of `get_parameters`, as in SB3."""
        with self._playing_weights():
            if isinstance(source := load_path_or_dict, dict):
                super().set_parameters(source, exact_match, device)
                if self._average:
                    self._average.restart()
            else:
                description, tensors = storage.migrated(storage.read_archive(source))
                self._load_tensors(tensors, source, exact_match)
                self.needs_masks |= description["play"]["needs_masks"]
                if self.env is not None and description["play"]["preprocessing"]:
                    trained = Preprocessing.from_json(description["play"]["preprocessing"])
                    self._rewrap(trained, description["play"]["reward_scaling"])
        self._rounds = self._rounds or 1
        if not self._way_is_set:
            self._deterministic = None

    def _rewrap(self, trained: Preprocessing, scaling: dict[str, Any] | None) -> None:
        assert self.env is not None
        env, self.env = wrapped_as_trained(self.env, trained, scaling), None
        self._preprocessing, self._reward_scaling = trained, scaling
        self.set_env(env)

    def save_replay_buffer(self, path: File) -> None:
        """Write the replay buffer as NumPy's npz, whatever the file is called: it is no pickle."""
        content, buffer = io.BytesIO(), self.replay_buffer or self._make_replay_buffer()
        np.savez_compressed(content, allow_pickle=False, **buffer.arrays())
        storage.write_file(content.getvalue(), path, ".npz")

    def load_replay_buffer(self, path: File, truncate_last_traj: bool = True) -> None:
        """Take what `save_replay_buffer` wrote, with as many envs as it then had."""
        if self.env is None:
            raise ValueError("a replay buffer needs an env: pass env= to load, or call set_env")
        buffer, file = self._make_replay_buffer(), storage.with_suffix(path, ".npz")
        with storage.reading(path):
            zipfile.ZipFile(file).close()  # NumPy would take anything else for a pickle.
            if isinstance(file, io.IOBase):
                file.seek(0)
            with np.load(file, allow_pickle=False) as arrays:
                buffer.restore(dict(arrays))
        self.replay_buffer, self._last_obs = buffer, None


def _read_play(play: Mapping[str, Any]) -> dict[str, Any]:
    space: spaces.Space | None = play["game_space"] and decode_space(play["game_space"])
    steps = play["preprocessing"]
    return {
        "_deterministic": play["deterministic"],
        "_way_is_set": play["way_is_set"],
        "game_space": space,
        "_preprocessing": None if steps is None else Preprocessing.from_json(steps),
        "_reward_scaling": play["reward_scaling"],
        "training_game": play["training_game"] and TrainingGame(**play["training_game"]),
        "_sees_the_game_as_it_is": play["sees_the_game_as_it_is"],
    }
