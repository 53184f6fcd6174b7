"""What SB3's `VecNormalize` and `VecFrameStack` did to a model's observations, to do it again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from opponent_envs.core.layout import Layout, LayoutBox, features_space

type Frames = tuple[np.ndarray, ...]  # For each stack, its earlier frames, by row.


@dataclass(frozen=True, eq=False)
class Normalize:
    """`VecNormalize`'s statistics of the features."""

    mean: np.ndarray
    var: np.ndarray
    count: float
    clip: float
    epsilon: float

    def __call__(self, features: np.ndarray) -> np.ndarray:
        scaled = (features - self.mean) / np.sqrt(self.var + self.epsilon)
        return scaled.clip(-self.clip, self.clip).astype(np.float32)


@dataclass(frozen=True)
class Stack:
    """`VecFrameStack`: the latest frames end to end, the oldest first."""

    frames: int


def vec_wrappers(env: Any) -> Iterator[Any]:
    """Yield a VecEnv's wrappers, the innermost first."""
    if (inner := getattr(env, "__dict__", {}).get("venv")) is not None:
        yield from vec_wrappers(inner)
        yield env


@dataclass(frozen=True)
class Preprocessing:
    """The steps from a game's rows of features to a network's."""

    steps: tuple[Normalize | Stack, ...] = ()

    @classmethod
    def of(cls, env: Any, key: str = "observation") -> Self:
        """Read the steps off a VecEnv's wrappers, as they now stand. `key` is for a Dict."""
        steps: list[Normalize | Stack] = []
        for wrapper in vec_wrappers(env):
            parts = vars(wrapper)
            if "stacked_obs" in parts:
                steps.append(Stack(wrapper.stacked_obs.n_stack))
            elif parts.get("norm_obs"):
                kept = wrapper.obs_rms
                if (rms := kept.get(key) if isinstance(kept, dict) else kept) is not None:
                    limits = {"clip": wrapper.clip_obs, "epsilon": wrapper.epsilon}
                    steps.append(Normalize(rms.mean.ravel(), rms.var.ravel(), rms.count, **limits))
        return cls(tuple(steps))

    @classmethod
    def from_json(cls, steps: Sequence[Mapping[str, Any]]) -> Self:
        def read(step: Mapping[str, Any]) -> Normalize | Stack:
            if "frames" in step:
                return Stack(step["frames"])
            arrays = {name: np.array(step[name], float) for name in ("mean", "var")}
            return Normalize(**{**step, **arrays})

        return cls(tuple(map(read, steps)))

    def to_json(self) -> list[dict[str, Any]]:
        return [{k: np.asarray(v).tolist() for k, v in vars(step).items()} for step in self.steps]

    @property
    def frames(self) -> int:
        """How many of the game's observations make one of the network's."""
        count = 1
        for step in self.steps:
            count *= step.frames if isinstance(step, Stack) else 1
        return count

    def __call__(
        self, features: np.ndarray, earlier: Frames = (), starts: np.ndarray | None = None
    ) -> tuple[np.ndarray, Frames]:
        """Return the network's rows, and the frames to pass back in. `starts` forget theirs."""
        kept: list[np.ndarray] = []
        for step in self.steps:
            if isinstance(step, Normalize):
                features = step(features)
                continue
            rows, width = features.shape
            stacked = np.zeros((rows, step.frames * width), np.float32)
            if earlier:
                stacked[:, :-width] = earlier[len(kept)]
            if starts is not None:
                stacked[starts] = 0
            stacked[:, -width:] = features
            kept.append(stacked[:, width:])
            features = stacked
        return features, tuple(kept)


def with_stacked_layout(stacked: spaces.Space, single: spaces.Space) -> spaces.Space:
    """Return a frame stack's space with the layout that it dropped.

    Only the latest frame's enemies and coordinates count as such: theirs is the present state.
    """
    box, frame = features_space(stacked), features_space(single)
    if not isinstance(frame, LayoutBox) or not isinstance(box, spaces.Box):
        return stacked
    layout, count = frame.layout, box.shape[0] // len(frame.layout)
    earlier = (f"{count - 1 - k}_ago.{name}" for k in range(count - 1) for name in layout.names)
    blocks = {
        name: tuple(
            k * len(layout) + column
            for k in range(count - 1 if name == "enemies" else 0, count)
            for column in columns
        )
        for name, columns in layout.blocks.items()
    }
    latest = (count - 1) * len(layout)
    axes = tuple(tuple(latest + column for column in axis) for axis in layout.coordinates)
    named = LayoutBox(box.low, box.high, Layout((*earlier, *layout.names), blocks, axes))
    if isinstance(stacked, spaces.Dict):
        return spaces.Dict({**stacked.spaces, "observation": named})
    return named
