"""An outside env as a `Game`. Each registration makes a subclass, with the env's own options."""

import copyreg
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import cloudpickle
import numpy as np
from pydantic import Field, create_model

from opponent_envs.core.game import Game
from opponent_envs.core.layout import Feature
from opponent_envs.core.record import LEFT, Record
from opponent_envs.core.setup import option_names
from opponent_envs.outside import rules
from opponent_envs.outside.drivers import Driver, Rows, driver_class, without_checks
from opponent_envs.outside.reading import MAX_FEATURES, own_state
from opponent_envs.outside.recipe import Recipe
from opponent_envs.outside.sides import Side, split

if TYPE_CHECKING:
    import pygame

# The adapters' own parameters.
_TAKEN = ("game", "env_id", "seed", "n_envs", "num_envs", "per_agent", "max_episode_steps")


class Survey(NamedTuple):
    """What one look at the env tells, under one set of options."""

    sides: tuple[Side, Side]
    state_width: int
    render_modes: Sequence[str]


class _Registered(type(Game)):  # type: ignore[misc]
    """The type of a class that is made at run time, which pickle could not find by name."""


class OutsideGame(Game):
    """A PettingZoo env whose agents are split into two sides."""

    # Whether and when a side sees the other's actions. True is after each round, or after each
    # game if the env says that it hides information.
    history: bool | Literal["after_round", "after_game"] = True
    recent_actions: int = Field(2, ge=0, le=1000)

    recipe: ClassVar[Recipe]
    surveys: ClassVar[dict[str, Survey]]
    rules = rules.RULES
    max_games = 64  # As many as an evaluation makes at once: each is a whole Python env.

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        # Not in a validator, which would drop the traceback of an error in the user's env.
        game = super().checked(values)
        for side in game.sides:
            width = len(side.members) * side.action_count * (game.recent_actions + 1)
            if game.history and width > MAX_FEATURES:
                raise ValueError(f"the history would take {width:,} features: pass history=False")
        return game

    def make_env(self, **extra: Any) -> Any:
        """Make the env itself, with this game's options."""
        own = OutsideGame.model_fields
        options = {name: value for name, value in self if name not in own}
        return self.recipe.make_env(**options | extra)

    @property
    def batch_class(self) -> type:
        from opponent_envs.outside.batch import OutsideBatch

        return OutsideBatch

    @property
    def survey(self) -> Survey:
        key = self.model_dump_json(exclude=set(OutsideGame.model_fields))
        if key not in self.surveys:
            self.surveys[key] = self._look()
        return self.surveys[key]

    def _look(self) -> Survey:
        # It is never closed: many envs then shut pygame down, for the whole process.
        env = self.make_env()
        driver_class(env)
        if self.make_env().unwrapped is env.unwrapped:
            raise ValueError("make_env must make a new env at each call, not return the same one")
        sides = split(env, self.recipe.left)
        sides[LEFT].situation(self.recipe.enemy_features)
        env.reset(seed=0)
        state = own_state(env)
        return Survey(
            sides=sides,
            state_width=sum(side.total_width for side in sides) if state is None else len(state),
            render_modes=getattr(env, "metadata", {}).get("render_modes", ()),
        )

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.survey.sides

    def blank_rows(self, games: int) -> Rows:
        sides = self.sides
        return Rows.blank(
            games=games,
            teams=2,
            members=max(len(side.members) for side in sides),
            width=max(len(side.low) for side in sides),
            actions=max(side.action_count for side in sides),
        )

    def driver(self, env: Any, watched: Sequence[int], rows: Rows, number: int) -> Driver:
        """Return what runs `env` as game `number`, whose episode is that of the `watched` sides."""
        teams = [side.members for side in self.sides]
        agents = [agent for side in watched for agent in teams[side]]
        env = without_checks(env)
        return driver_class(env)(env, teams, agents, rows, number)

    def team_size(self, side: int) -> int:
        return len(self.sides[side].members)

    def action_count(self, side: int) -> int:
        return self.sides[side].action_count

    def observation_features(self, side: int) -> Sequence[Feature]:
        mine, theirs = self.sides[side], self.sides[1 - side]
        features = mine.situation(self.recipe.enemy_features if self._reads_as_left(side) else ())
        return features + theirs.history(self.recent_actions) if self.history else features

    def _reads_as_left(self, side: int) -> bool:
        mine, left = self.sides[side], self.sides[LEFT]
        return (len(mine.low), len(mine.members)) == (len(left.low), len(left.members))

    def state_features(self, side: int) -> Sequence[Feature]:
        return [Feature(f"state_{n}", -np.inf, np.inf) for n in range(self.survey.state_width)]

    def template(self) -> np.ndarray:
        left, right = self.sides
        members, widths = (
            max(len(left.members), len(right.members)),
            (len(left.low), len(right.low)),
        )
        return rules.template(members, widths, self.recent_actions, bool(self.history))

    def draw(self, g: Record) -> pygame.Surface:
        import pygame

        if (pixels := g.scene.pixels()) is None:
            return super().draw(g)
        return pygame.surfarray.make_surface(np.swapaxes(pixels, 0, 1)[..., :3])

    def describe(self, g: Record) -> str:
        return g.scene.text()


def game_class(recipe: Recipe) -> type[OutsideGame]:
    """Make the class of one registration."""
    name = "".join(filter(str.isalnum, recipe.env_id.rpartition("/")[2].rsplit("-v", 1)[0]))
    reserved = {*option_names(OutsideGame), *dir(OutsideGame), *_TAKEN}
    reserved |= {*OutsideGame.__class_vars__, "autoreset_mode"}
    made: Any = create_model(
        f"Outside{name}",
        __base__=_Base,
        __module__=__name__,
        __doc__=f"The game {recipe.env_id}.",
        **recipe.option_fields(reserved),
    )
    made.recipe, made.surveys = recipe, {}
    made.scripts, made.mixtures = tuple(recipe.opponents), recipe.mixtures
    made.default_opponent = recipe.default_opponent
    return made


class _Base(OutsideGame, metaclass=_Registered):
    pass


def _made_again(recipe: bytes) -> type[OutsideGame]:
    return game_class(cloudpickle.loads(recipe))


def _reduced(made: Any) -> Any:
    return _made_again, (cloudpickle.dumps(made.recipe),)


copyreg.pickle(_Registered, _reduced)
