"""Quiz bowl's options, and its parts put together."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from opponent_envs.core.game import Game, Rules
from opponent_envs.core.layout import Feature
from opponent_envs.core.options import Options
from opponent_envs.core.record import Record, Tables, record_dtype
from opponent_envs.quizbowl import observations, opponents, rules, scene
from opponent_envs.quizbowl.corpus import MAX_TOP_K, SHIPPED
from opponent_envs.quizbowl.tables import BUZZES, Split, load_split

if TYPE_CHECKING:
    import pygame

_RULES = Rules(
    start_match=opponents.start_match,
    start_game=rules.start_game,
    script=opponents.script,
    advance=rules.advance,
    remember=observations.remember,
    observe=observations.observe,
    state=observations.state,
    mask=observations.mask,
)
_ACTION_COUNT = 2
_RECORD = record_dtype(1, _ACTION_COUNT, [*rules.FIELDS, *observations.FIELDS, *opponents.FIELDS])


class QuizBowl(Game):
    data: Path | None = None
    split: Literal["train", "validation", "test"] = "train"
    top_k: int = Field(5, ge=1, le=MAX_TOP_K)
    reward_scale: float = Field(1.0, gt=0, le=1_000)

    rules: ClassVar[Rules] = _RULES
    scripts: ClassVar[tuple[str, ...]] = opponents.SCRIPTS
    styles: ClassVar[Mapping[str, Options]] = {"buzzer": opponents.Buzzer()}
    whole_match_scripts: ClassVar[tuple[str, ...]] = ("replay",)
    mixtures: ClassVar[Mapping[str, Mapping[str, float]]] = opponents.MIXTURES
    controls: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "next word": ("→", "Enter"),
        "buzz": ("Space",),
    }
    default_opponent: ClassVar[str] = "mixed"
    evaluation_options: ClassVar[Mapping[str, Any]] = {"split": "test", "reward_scale": 1}
    validation_options: ClassVar[Mapping[str, Any]] = {"split": "validation"}

    def _split(self) -> Split:
        return load_split(self.data.expanduser() if self.data else SHIPPED, self.split)

    def team_size(self, side: int) -> int:
        return 1

    def action_count(self, side: int) -> int:
        return _ACTION_COUNT

    def observation_features(self, side: int) -> list[Feature]:
        return observations.observation_features(self.top_k)

    def state_features(self, side: int) -> list[Feature]:
        return observations.STATE_FEATURES

    def template(self) -> np.ndarray:
        if self.top_k > (stored := self._split().top_k):
            raise ValueError(
                f"top_k={self.top_k}, but these traces hold {stored} probabilities a word; "
                f"for more, run `agent-zoo quizbowl prepare --top-k {self.top_k}` and give data="
            )
        g = np.zeros((), _RECORD)
        g["top_k"], g["reward_scale"] = self.top_k, self.reward_scale
        return g

    def tables(self) -> Tables:
        return self._split().tables

    def check_script(self, name: str) -> None:
        if name == "replay" and not len(self.tables()[BUZZES]):
            raise ValueError(
                f"replay needs recorded buzzes in the {self.split} split, and there are none; "
                "give data= a corpus from `agent-zoo quizbowl prepare --buzzes FILE`"
            )

    def data_items(self, records: np.ndarray) -> np.ndarray:
        return records["question"].astype(np.int64)

    def _scene(self, g: Record) -> scene.Scene:
        names = [self.player_name(g, side) for side in range(2)]
        return scene.scene(g, self._split(), names, has_texts=self.data is not None)

    def draw(self, g: Record) -> pygame.Surface:
        from opponent_envs.quizbowl.render import draw

        return draw(self._scene(g))

    def describe(self, g: Record) -> str:
        return scene.describe(self._scene(g))

    def describe_to_player(self, g: Record) -> str:
        return scene.describe_to_player(self._scene(g))
