"""The game that an agent trained on, which it carries so that it can be scored on the same."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from agent_zoo.common.reader import own_game
from opponent_envs.toolkit import NO_SWITCHES, REGISTRY, RIGHT, find


@dataclass(frozen=True)
class TrainingGame:
    """An env's id, its game's class by name, and the options that shaped the agent."""

    env_id: str | None
    game: str
    options: Mapping[str, Any]

    @classmethod
    def of(cls, env: Any) -> Self | None:
        """Read it off a VecEnv, if that plays one of the registered games."""
        if (game := own_game(env)) is None:
            return None
        batch = game.batch
        options = batch.game.model_dump(mode="json")
        for group in (batch.episode, batch.fog, batch.opposition):
            options |= group.model_dump(exclude_defaults=True)
        options["opponent"] = batch.seats[RIGHT].given
        return cls(game.env_id, type(batch.game).__name__, options).portable()

    @cached_property
    def needs_sampling(self) -> bool:
        """Whether it is known to be a game of chance, in which good play is random."""
        return self.env_id in REGISTRY and find(self.env_id).game_class.needs_sampling

    def portable(self) -> Self:
        """Keep the opponent only if it is scripts: a function or a path would not travel."""
        if _is_scripts(self.options.get("opponent")):
            return self
        return type(self)(self.env_id, self.game, _without_opponent(self.options))

    def options_for(self, env_id: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """Fill in the options that a caller left out, but for shaping and curriculum."""
        entry, options = find(env_id), dict(self.options)
        rules = entry.game_class
        if rules.__name__ != self.game:
            # Only what both games take carries over, as from football to the real engine.
            alike = options.get("scenario") in rules.scenarios
            options = {k: v for k, v in options.items() if alike and k in rules.model_fields}
        if env_id != self.env_id:  # What comes with an id, such as its fog, stays with it.
            own = REGISTRY[self.env_id].defaults if self.env_id in REGISTRY else {}
            options = {k: v for k, v in options.items() if k not in own | entry.defaults}
            if self.env_id in REGISTRY and rules.default_opponent != (
                usual := find(self.env_id).game_class.default_opponent
            ):
                options = (
                    _without_opponent(options) if options.get("opponent") == usual else options
                )
        if given.get("opponent", options.get("opponent")) != options.get("opponent"):
            options = _without_opponent(options)
        elif int(given.get("match_length", 2)) == 1:
            options |= {"switch_per_game": 0, "adaptive": False}
        kept = {k: v for k, v in options.items() if k not in rules.evaluation_options}
        return kept | dict(given)


def training_game_of(agent: Any) -> TrainingGame | None:
    """Return where one of our agents trained, or another SB3 model that still has its env."""
    if hasattr(agent, "training_game"):
        return agent.training_game
    return TrainingGame.of(agent.get_env()) if hasattr(agent, "get_env") else None


def _is_scripts(opponent: Any) -> bool:
    if isinstance(opponent, Mapping):
        return all(map(_is_scripts, opponent))
    return isinstance(opponent, str) and not opponent.startswith("zoo:")


def _without_opponent(options: Mapping[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in options.items() if k not in ("opponent", *NO_SWITCHES)}
