"""What an outside env's two sides are: their members, spaces and features."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from opponent_envs.core.layout import Feature
from opponent_envs.outside.reading import Agent, discrete_actions, flat_box, without_mask

_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Side:
    """Members whose spaces differ are padded to the largest: with zeros, and masked actions."""

    members: tuple[Agent, ...]
    action_count: int
    low: np.ndarray
    high: np.ndarray
    total_width: int  # Of the members' observations without padding.

    @classmethod
    def of(cls, env: Any, members: Sequence[Agent]) -> Side:
        action_count = max(int(discrete_actions(env, agent).n) for agent in members)
        boxes = [
            flat_box(without_mask(env.observation_space(agent)), f"the observation of {agent}")
            for agent in members
        ]
        # The bounds take in 0, which is what a member that has left sees.
        low, high = np.zeros((2, max(len(box.low) for box in boxes)))
        for box in boxes:
            width = len(box.low)
            low[:width] = np.minimum(low[:width], box.low)
            high[:width] = np.maximum(high[:width], box.high)
        return cls(
            members=tuple(members),
            action_count=action_count,
            low=np.where(low < -_LARGEST, -np.inf, low),
            high=np.where(high > _LARGEST, np.inf, high),
            total_width=sum(len(box.low) for box in boxes),
        )

    def situation(self, enemies: Sequence[Sequence[int]]) -> list[Feature]:
        """Name the env's own columns. `enemies` has each enemy's columns."""
        bounds = zip(self.low.tolist(), self.high.tolist())
        features = [Feature(f"observation_{n}", low, high) for n, (low, high) in enumerate(bounds)]
        columns = [column for each in enemies for column in each]
        if len(set(columns).intersection(range(len(features)))) < len(columns):
            raise ValueError(
                f"enemy_features must be distinct columns 0..{len(features) - 1}, not {enemies}"
            )
        for enemy, each in enumerate(enemies):
            for column in each:
                name = f"enemy_{enemy}_{features[column].name}"
                features[column] = features[column]._replace(name=name, enemy=True)
        return features

    def history(self, recent: int) -> list[Feature]:
        """Name what the other side remembers of this one's actions."""
        kinds = [*(f"{age}_ago_played" for age in range(1, recent + 1)), "frequency_of"]
        return [
            Feature(f"opponent_{member}_{kind}_{action}", history=True)
            for member in range(len(self.members))
            for kind in kinds
            for action in range(self.action_count)
        ]


def split(env: Any, left: Sequence[Agent]) -> tuple[Side, Side]:
    """Return the side that `left` names, by name or by a pattern with *, and that of the rest."""
    everyone = list(env.possible_agents)
    chosen: list[Agent] = []
    for name in left:
        matches = [a for a in everyone if a == name or fnmatchcase(str(a), str(name))]
        if not matches:
            raise ValueError(f"left names {name!r}, but the env's agents are {everyone}")
        chosen += [name] if name in everyone else matches
    if not 0 < len(set(chosen)) == len(chosen) < len(everyone):
        raise ValueError(
            f"left must name some of {everyone}, each once, and leave the right side at least one; "
            f"it names {chosen}. agent_zoo.PettingZooTeam trains all agents as one team"
        )
    return Side.of(env, chosen), Side.of(env, [a for a in everyone if a not in chosen])
