"""What a game provides: its options, its spaces, its compiled rules and its pictures."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from opponent_envs.core.layout import Feature
from opponent_envs.core.options import Options
from opponent_envs.core.record import SIDE_NAMES, Record, Tables
from opponent_envs.core.responses import Equilibrium, Exploiter, NotSolvableError, Response

if TYPE_CHECKING:
    import pygame

    from opponent_envs.core.batch import Batch
    from opponent_envs.core.kernels import Kernels
    from opponent_envs.core.policies import Guest


class Rules(NamedTuple):
    """A game's `@rule` functions. Each takes the record `g` and, but for the last two, tables."""

    # Clear what lasts a match, such as the opponent features. The opponent is already drawn.
    start_match: Callable[[Record, Tables], None]
    # Set every field that lasts one game.
    start_game: Callable[[Record, Tables], None]
    # (side): play script number g["player"][side], writing g["actions"][side] or other orders.
    script: Callable[[Record, Tables, int], None]
    # Apply g["actions"], add to g["reward"] and return the status. An ending sets g["outcome"]
    # to the left side's result. g["steps"] already counts this step.
    advance: Callable[[Record, Tables], int]
    # Take in what g["sees"] allows, after each step and at the start (g["steps"] is then 0).
    remember: Callable[[Record, Tables], None]
    # (side, member, row): write an observation into a zeroed row. Must not change the record.
    observe: Callable[[Record, Tables, int, int, np.ndarray], None]
    # (side, row): write the unfogged state, as that side faces it, into a zeroed row.
    state: Callable[[Record, Tables, int, np.ndarray], None]
    # (side, member, row): write 1 for each allowed action, at least one, into a zeroed row.
    # None allows every action.
    mask: Callable[[Record, Tables, int, int, np.ndarray], None] | None = None
    # (side, member): where a player is, for the fog. None for a game without space.
    position: Callable[[Record, int, int], tuple[float, float]] | None = None
    # For a game of turns: the side to move, whose action alone `advance` then applies. Nothing
    # may be paid, and the game may not end, before both sides have moved.
    mover: Callable[[Record], int] | None = None


class Game(Options):
    """A two-sided game. A subclass's pydantic fields are its options."""

    rules: ClassVar[Rules]
    # Script names in the order of their numbers. The core adds "random" after them.
    scripts: ClassVar[tuple[str, ...]]
    # The default parameters of the scripts that have some. A script reads g["style"][side].
    styles: ClassVar[Mapping[str, Options]] = {}
    whole_match_scripts: ClassVar[tuple[str, ...]] = ()  # Those that cannot be switched to.
    mixtures: ClassVar[Mapping[str, Mapping[str, float]]] = {}
    guest_names: ClassVar[tuple[str, ...]] = ()  # What `guests` takes, as help should show it.
    default_opponent: ClassVar[str]
    scenarios: ClassVar[tuple[str, ...]] = ()  # The named values of the option `scenario`.
    # What an evaluation changes: shaping and curriculum off, held-out data on.
    evaluation_options: ClassVar[Mapping[str, Any]] = {}
    # What differs from those in a test that guides training: it leaves the test data alone.
    validation_options: ClassVar[Mapping[str, Any]] = {}
    # For a game that a person can play: each action's name, in order, and its keys.
    controls: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    needs_sampling: ClassVar[bool] = False  # Whether good play is random, so that agents sample.
    render_fps: ClassVar[int] = 10
    max_games: ClassVar[int] = 2**20  # In one batch.
    fixed_opponent: ClassVar[bool] = False  # Whether only `default_opponent` can play the right.
    # The options that `best_responses` takes into account. None for a game without a solver.
    solvable_options: ClassVar[tuple[str, ...] | None] = None

    @abstractmethod
    def team_size(self, side: int) -> int:
        """Return how many players the side has."""

    @abstractmethod
    def action_count(self, side: int) -> int:
        """Return how many actions each of the side's players has."""

    @abstractmethod
    def observation_features(self, side: int) -> Sequence[Feature]:
        """Name and bound the columns that the rule `observe` writes."""

    @abstractmethod
    def state_features(self, side: int) -> Sequence[Feature]:
        """Name and bound the columns that the rule `state` writes."""

    @abstractmethod
    def template(self) -> np.ndarray:
        """Return a 0-d array of `record_dtype(...)` with the options that the rules read."""

    def tight_template(self) -> np.ndarray:
        """Return the template with no room for larger teams, where a GPU's memory is to hold it."""
        return self.template()

    def tables(self) -> Tables:
        """Return what the rules look up: a writable array, or a tuple of them."""
        return np.zeros(0)

    def tables_for(self, scripts: Collection[str]) -> Tables:
        """Return the tables of a batch in which only these scripts play."""
        return self.tables()

    def kernels(self, compiled: Kernels) -> Kernels:
        """Return the loops of one batch. A game that runs outside its rules wraps them."""
        return compiled

    def check_script(self, name: str) -> None:
        """Raise ValueError if this script cannot play under the present options."""

    def as_faced_by(self, side: int) -> Self:
        """Return the options under which the left side would be in this side's place."""
        return self

    def data_items(self, records: np.ndarray) -> np.ndarray | None:
        """Return the item that each record is playing, if the game draws from a finite data set."""
        return None

    def best_responses(self, opponent: Any) -> Sequence[Response]:
        """Return the exact value of a best response to each type of `opponent`, in one game."""
        raise NotSolvableError(f"{type(self).__name__} cannot be solved exactly")

    def exploiter(self) -> Exploiter:
        """Return a new player of exact best responses, for a league's members to train against."""
        raise NotSolvableError(f"{type(self).__name__} has no exact exploiter")

    def best_fixed_value(self, opponent: Any) -> float | None:
        """Return the most that one way of playing earns against a mixture, if that is known."""
        return None

    def equilibrium(self) -> Equilibrium:
        """Return all that is known of perfect play by both sides."""
        if (value := self.equilibrium_value()) is None:
            raise NotSolvableError(f"the equilibrium of this {type(self).__name__} is not known")
        return Equilibrium(value=value, by_seat={}, strategy={})

    def expected_rewards(self, batch: Batch) -> Callable[[np.ndarray], np.ndarray] | None:
        """Return a way to score the batch's left side with less luck, if the game has one.

        From records, it gives what to credit for each action. A game's credits must have the
        expectation of its rewards, whoever plays.
        """
        return None

    def guests(self, name: str) -> Guest | Mapping[Guest, float] | None:
        """Return the opponent or mixture of this name that plays outside the compiled rules."""
        return None

    def equilibrium_value(self) -> float | None:
        """Return what one game pays the left side under perfect play by both, if that is known."""
        return None

    def draw(self, g: Record) -> pygame.Surface:
        """Return the game as a picture. By default it shows the text of `describe`."""
        from opponent_envs.core.drawing import text_page, with_banner

        left, right = (self.player_name(g, side) for side in range(2))
        return with_banner(text_page(self.describe(g)), left, f"step {g['steps']}", right)

    @abstractmethod
    def describe(self, g: Record) -> str:
        """Return the game as text, for the `ansi` render mode."""

    def describe_to_player(self, g: Record) -> str:
        """Return as much of that as a person in the left seat may know."""
        return self.describe(g)

    @classmethod
    def player_name(cls, g: Record, side: int) -> str:
        """Return a caption for whoever plays this side."""
        scripts, player = (*cls.scripts, "random"), g["player"][side]
        return scripts[player] if 0 <= player < len(scripts) else f"{SIDE_NAMES[side]} agent"

    @classmethod
    def opponent_names(cls) -> tuple[str, ...]:
        """Return the names of the scripts and their mixtures, which `opponent=` takes."""
        return (*cls.scripts, *cls.mixtures, "random")

    @classmethod
    def listed_opponents(cls) -> tuple[str, ...]:
        """Return those and the guests' names, as help shows them."""
        return (*cls.opponent_names(), *cls.guest_names)
