"""What Kuhn and Leduc poker share: their option, and their parts put together."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from opponent_envs.core.game import Game, Rules
from opponent_envs.core.layout import Feature
from opponent_envs.core.record import LEFT, RIGHT, Record, Tables, record_dtype
from opponent_envs.core.responses import Equilibrium, Response
from opponent_envs.poker import observations, rules, text
from opponent_envs.poker.columns import Columns
from opponent_envs.poker.tables import node_table
from opponent_envs.poker.tree import Tree

if TYPE_CHECKING:
    import pygame

    from opponent_envs.core.batch import Batch
    from opponent_envs.poker.solver import Solver

_RULES = Rules(
    start_match=observations.start_match,
    start_game=rules.start_game,
    script=rules.script,
    advance=rules.advance,
    remember=observations.remember,
    observe=observations.observe,
    state=observations.state,
    mask=rules.mask,
    mover=rules.mover,
)
_RECORD = record_dtype(1, rules.MAX_ACTIONS, [*rules.FIELDS, *observations.FIELDS])
_SEATINGS = {"alternate": rules.ALTERNATE, "first": LEFT, "second": RIGHT}
_SEAT_SHARES = {"alternate": (0.5, 0.5), "first": (1.0, 0.0), "second": (0.0, 1.0)}
_columns = cache(Columns)


@cache
def _table(variant: type[Poker]) -> np.ndarray:
    return node_table(variant.tree, variant.script_terms())


class Poker(Game):
    """A game is one hand. `seat` is the left side's."""

    seat: Literal["alternate", "first", "second"] = "alternate"

    tree: ClassVar[Tree]
    rules: ClassVar[Rules] = _RULES
    needs_sampling: ClassVar[bool] = True
    render_fps: ClassVar[int] = 1
    solvable_options: ClassVar[tuple[str, ...]] = ("seat",)

    @classmethod
    @abstractmethod
    def script_terms(cls) -> np.ndarray:
        """Return (script, term, information state, action).

        A script's probabilities are its first term, plus each other one times a parameter.
        """

    @property
    def seat_shares(self) -> np.ndarray:
        """How often the left side has the first seat, and the second."""
        return np.array(_SEAT_SHARES[self.seat])

    @property
    def columns(self) -> Columns:
        return _columns(self.tree)

    def team_size(self, side: int) -> int:
        return 1

    def action_count(self, side: int) -> int:
        return len(self.tree.action_names)

    def observation_features(self, side: int) -> list[Feature]:
        return self.columns.observation()

    def state_features(self, side: int) -> list[Feature]:
        return self.columns.state()

    def as_faced_by(self, side: int) -> Self:
        other = {"first": "second", "second": "first"}.get(self.seat, self.seat)
        return self if side == LEFT else self.model_copy(update={"seat": other})

    def template(self) -> np.ndarray:
        g, tree = np.zeros((), _RECORD), self.tree
        g["suits"], g["has_board"], g["chip"] = tree.suits, tree.has_board, 1 / tree.max_stake
        g["betting_columns"], g["rate_count"] = len(self.columns.betting), len(self.columns.rates)
        g["seating"] = _SEATINGS[self.seat]
        return g

    def tables(self) -> Tables:
        return _table(type(self))

    def _solver(self) -> Solver:
        from opponent_envs.poker.solver import Solver

        return Solver(self)

    def best_responses(self, opponent: Any) -> list[Response]:
        return self._solver().responses(opponent)

    def best_fixed_value(self, opponent: Any) -> float:
        return self._solver().best_fixed_value(opponent)

    def equilibrium(self) -> Equilibrium:
        return self._solver().equilibrium()

    def equilibrium_value(self) -> float:
        return self.equilibrium().value

    def expected_rewards(self, batch: Batch) -> Callable[[np.ndarray], np.ndarray] | None:
        return self._solver().expected_rewards(batch)

    def draw(self, g: Record) -> pygame.Surface:
        from opponent_envs.poker.render import draw

        return draw(g, self.tree, self.player_name(g, LEFT), self.player_name(g, RIGHT))

    def describe(self, g: Record) -> str:
        return text.describe(g, self.tree, self.tables(), for_player=False)

    def describe_to_player(self, g: Record) -> str:
        return text.describe(g, self.tree, self.tables(), for_player=True)
