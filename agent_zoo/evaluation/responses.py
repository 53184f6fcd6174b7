"""Exact best responses and equilibria, of the games that have a solver."""

from typing import Any

from opponent_envs.toolkit import Game, NotSolvableError, find

_INSTEAD = "--train DIR trains a best response instead, which gives a lower bound"


def _solvable(env_id: str, options: dict[str, Any], instead: str) -> Game:
    options = find(env_id).defaults | options
    game = find(env_id).setup(**options).game
    if game.solvable_options is None:
        raise ValueError(f"{type(game).__name__} cannot be solved exactly: {instead}")
    for name in options.keys() - game.solvable_options:
        allowed = ", ".join(game.solvable_options) or "the opponent"
        raise ValueError(f"an exact value takes no {name}, only {allowed}: {instead}")
    return game


def equilibrium(env_id: str, options: dict[str, Any]) -> dict[str, Any]:
    """Return one game's `value`, that `by_seat`, and the `strategy` if it can be listed."""
    instead = "name the --opponent to respond to"
    try:
        found = _solvable(env_id, options, instead).equilibrium()
    except NotSolvableError as error:
        raise ValueError(f"{error}: {instead}") from None
    by_seat = {seat: _rounded(value) for seat, value in found.by_seat.items()}
    return {"value": _rounded(found.value), "by_seat": by_seat, "strategy": found.strategy}


def _rounded(value: float) -> float:
    return round(value, 10) + 0.0  # Never -0.0.


def exact_response(env_id: str, opponent: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Return one game's `value`, or for a mixture the `upper_bound` of a player told the type."""
    game = _solvable(env_id, options, _INSTEAD)
    try:
        return responses_in(game, opponent)
    except NotSolvableError as error:
        raise ValueError(f"{error}: {_INSTEAD}") from None


def responses_in(game: Game, opponent: Any) -> dict[str, Any]:
    """Return the same for a game that is made, or raise NotSolvableError."""
    responses = game.best_responses(opponent)
    total = _rounded(sum(each.weight * each.value for each in responses))
    found: dict[str, Any] = {"value": total}
    earned, measure = total, "exploitability"
    if len(responses) > 1:
        found = {"upper_bound": total, "types": [each._asdict() for each in responses]}
        if (fixed := game.best_fixed_value(opponent)) is None:
            measure = "exploitability_at_most"
        else:
            earned = found["best_fixed"] = _rounded(fixed)
    conceded = game.equilibrium_value()
    return found if conceded is None else found | {measure: _rounded(earned - conceded)}
