"""Names for the features of a flat observation, carried by its space."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces


class Feature(NamedTuple):
    """One observed number. `enemy` marks the enemies' present state, a part of the situation.

    An `axis`, such as "x", makes it a coordinate, in the unit of the others on that axis.
    """

    name: str
    low: float = 0.0
    high: float = 1.0
    history: bool = False
    enemy: bool = False
    axis: str = ""


@dataclass(frozen=True)
class Layout:
    """The name of every feature, the columns of each block, and the coordinates by axis."""

    names: tuple[str, ...]
    blocks: Mapping[str, tuple[int, ...]]
    # A hint to learners, which changes no feature's meaning.
    coordinates: tuple[tuple[int, ...], ...] = field(default=(), compare=False)

    def __getitem__(self, block: str) -> list[int]:
        """Return a block's columns, ready to index an observation with."""
        if block not in self.blocks:
            raise KeyError(f"no block {block!r}; the blocks are {', '.join(self.blocks)}")
        return list(self.blocks[block])

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}={len(columns)}" for name, columns in self.blocks.items())
        return f"Layout({len(self)} features: {sizes})"

    def index(self, name: str) -> int:
        """Return a feature's column."""
        if name not in self.names:
            raise KeyError(f"no feature {name!r}; see layout.names")
        return self.names.index(name)

    def difference(self, other: Layout) -> str:
        """Say where two unequal layouts part."""
        for column, (mine, theirs) in enumerate(zip_longest(self.names, other.names)):
            if mine != theirs:
                sizes = f"{len(self)} features against {len(other)}"
                return f"{sizes}; column {column} is {mine!r} against {theirs!r}"
        return "the same features in different blocks"

    def to_json(self) -> dict[str, Any]:
        blocks, axes = {name: self[name] for name in self.blocks}, [*map(list, self.coordinates)]
        return {"names": list(self.names), "blocks": blocks, "coordinates": axes}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Layout:
        blocks = {name: tuple(columns) for name, columns in data["blocks"].items()}
        return cls(tuple(data["names"]), blocks, tuple(map(tuple, data.get("coordinates", ()))))


class LayoutBox(spaces.Box):
    """A flat float32 `Box` that knows what its columns mean."""

    def __init__(self, low: np.ndarray, high: np.ndarray, layout: Layout) -> None:
        super().__init__(low, high, dtype=np.float32)
        self.layout = layout

    @classmethod
    def of(cls, features: Sequence[Feature]) -> LayoutBox:
        def columns(flags: Iterable[bool]) -> tuple[int, ...]:
            return tuple(column for column, flag in enumerate(flags) if flag)

        blocks = {
            "situation": columns(not feature.history for feature in features),
            "history": columns(feature.history for feature in features),
            "enemies": columns(feature.enemy for feature in features),
        }
        low = np.array([feature.low for feature in features], np.float32)
        high = np.array([feature.high for feature in features], np.float32)
        axes = dict.fromkeys(feature.axis for feature in features if feature.axis)
        coordinates = tuple(columns(each.axis == axis for each in features) for axis in axes)
        return cls(low, high, Layout(tuple(each.name for each in features), blocks, coordinates))

    def for_team(self, size: int) -> LayoutBox:
        """Return the space of `size` members' observations laid end to end."""
        if size == 1:
            return self
        width, team = len(self.layout), range(size)
        names = tuple(f"member_{member}.{name}" for member in team for name in self.layout.names)
        blocks = {
            name: tuple(member * width + column for member in team for column in columns)
            for name, columns in self.layout.blocks.items()
        }
        return LayoutBox(np.tile(self.low, size), np.tile(self.high, size), Layout(names, blocks))

    def __eq__(self, other: object) -> bool:
        # Equal shapes with different meanings must not pass SB3's check of a loaded model.
        same_meaning = not isinstance(other, LayoutBox) or self.layout == other.layout
        return same_meaning and super().__eq__(other)

    def __repr__(self) -> str:
        checksum = zlib.crc32(" ".join(self.layout.names).encode())
        return f"LayoutBox({self.layout}, names {checksum:08x})"


def features_space(space: spaces.Space) -> spaces.Space:
    """Return the space of the features, with or without `dict_observations`."""
    if isinstance(space, spaces.Dict) and set(space.spaces) == {"observation", "action_mask"}:
        return space["observation"]
    return space


def layout_of(space: spaces.Space) -> Layout | None:
    """Return the space's layout, or None where it has none or a wrapper has dropped it."""
    return getattr(features_space(space), "layout", None)


def enemy_rows(space: spaces.Space) -> tuple[list[list[int]], float] | None:
    """Return each enemy's columns, and what they all read while it is unseen.

    Names that share a first number, as in `enemy_3_x`, are one enemy's. An unseen enemy reads -1
    if that is the lower bound of the whole block, and 0 otherwise.
    """
    box = features_space(space)
    if not isinstance(box, LayoutBox) or not (block := box.layout["enemies"]):
        return None
    enemies = defaultdict(list)
    for column in block:
        enemies[tuple(re.findall(r"\d+", box.layout.names[column])[:1])].append(column)
    return list(enemies.values()), -1.0 if np.all(box.low[block] == -1) else 0.0


def misfit(trained_on: spaces.Space, offered: spaces.Space) -> str | None:
    """Say why an agent trained on one observation space cannot read another, if it cannot."""
    trained_layout, offered_layout = layout_of(trained_on), layout_of(offered)
    if trained_layout and offered_layout:
        same = trained_layout == offered_layout
        return None if same else trained_layout.difference(offered_layout)
    shapes = features_space(trained_on).shape, features_space(offered).shape
    return None if shapes[0] == shapes[1] else f"shape {shapes[0]} against {shapes[1]}"
