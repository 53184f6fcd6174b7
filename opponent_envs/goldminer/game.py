"""Gold Miner's options, and its parts put together."""

from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import field_validator, model_validator

from opponent_envs.core.game import Game, Rules
from opponent_envs.core.layout import Feature
from opponent_envs.core.record import Record, record_dtype
from opponent_envs.goldminer import (
    board,
    generator,
    history,
    masks,
    observations,
    opponents,
    routes,
    rules,
    text,
)
from opponent_envs.goldminer.maps import MAX_SIDE, Matrix, read_maps

if TYPE_CHECKING:
    import pygame

_RULES = Rules(
    start_match=history.start_match,
    start_game=rules.start_game,
    script=opponents.script,
    advance=rules.advance,
    remember=history.remember,
    observe=observations.observe,
    state=observations.state,
    mask=masks.mask,
    position=board.position,
)
# Each size of record compiles anew, so maps share a few.
_CAPACITIES = (256, 2048, MAX_SIDE**2)


def _record(capacity: int) -> np.dtype:
    parts = (generator, masks, observations, rules, opponents, history)
    fields = [field for part in parts for field in part.FIELDS]
    fields += board.fields(capacity) + routes.fields(capacity)
    return record_dtype(board.TEAM_SIZE, board.ACTION_COUNT, fields)


class GoldMiner(Game):
    maps: tuple[Matrix, ...] | None = None
    keep_gold: bool = False
    mask: Literal["safe", "guiding"] = "safe"
    fatal_moves: bool = False
    features: Literal["extended", "paper", "nearby"] = "extended"

    rules: ClassVar[Rules] = _RULES
    scripts: ClassVar[tuple[str, ...]] = opponents.SCRIPTS
    default_opponent: ClassVar[str] = "easy"
    render_fps: ClassVar[int] = 5

    @field_validator("maps", mode="before")
    @classmethod
    def _read_maps(cls, source: Any) -> tuple[Matrix, ...] | None:
        return None if source is None else read_maps(source)

    @model_validator(mode="after")
    def _check_gold(self) -> Self:
        if self.keep_gold and self.maps is None:
            raise ValueError("keep_gold keeps the amounts in your own maps: give maps= too")
        return self

    @property
    def size(self) -> tuple[int, int]:
        """The map's width and height."""
        if self.maps is None:
            return generator.WIDTH, generator.HEIGHT
        return len(self.maps[0][0]), len(self.maps[0])

    def team_size(self, side: int) -> int:
        return board.TEAM_SIZE

    def action_count(self, side: int) -> int:
        return board.ACTION_COUNT

    def _map_features(self) -> list[Feature]:
        kept = int(self.tables().max()) if self.keep_gold else 0
        return observations.map_features(*self.size, max(kept, generator.MAX_DRAWN_GOLD))

    def observation_features(self, side: int) -> list[Feature]:
        cells = [] if self.features == "nearby" else self._map_features()
        return observations.observation_features(cells, nearby=self.features != "paper")

    def state_features(self, side: int) -> list[Feature]:
        return observations.state_features(self._map_features())

    def template(self) -> np.ndarray:
        width, height = self.size
        g = np.zeros((), _record(min(each for each in _CAPACITIES if each >= width * height)))
        g["width"], g["height"] = width, height
        g["keep_gold"], g["fatal_moves"] = self.keep_gold, self.fatal_moves
        g["guiding"] = self.mask == "guiding"
        g["shows_map"], g["shows_nearby"] = self.features != "nearby", self.features != "paper"
        return g

    def tables(self) -> np.ndarray:
        width, height = self.size
        maps = np.array(self.maps or (), np.int16).reshape(-1, height, width)
        return maps.transpose(0, 2, 1).reshape(-1, width * height).copy()

    def draw(self, g: Record) -> pygame.Surface:
        from opponent_envs.goldminer.render import draw

        return draw(g, self.player_name(g, 0), self.player_name(g, 1))

    def describe(self, g: Record) -> str:
        return text.describe(g)
