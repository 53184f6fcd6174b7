"""What a league gains from a game's solver, where it has one."""

from contextlib import suppress
from typing import Any

from agent_zoo.evaluation.responses import responses_in
from agent_zoo.runs.config import RunConfig
from agent_zoo.runs.training import build_model
from opponent_envs.toolkit import Game, NotSolvableError, find


def _plain_game(run: RunConfig) -> Game:
    setup = find(run.game).setup(**run.test_options)
    if not setup.is_plain:
        raise NotSolvableError("no solver allows for fog or max_cycles")
    return setup.game


def exploitability(run: RunConfig, player: Any) -> tuple[float | None, bool]:
    """Return it where a solver can tell, and whether that is only an upper bound."""
    found: dict[str, Any] = {}
    with suppress(ValueError):  # As for a player with a memory, or too large a pitch.
        found = responses_in(_plain_game(run), player)
    bound = found.get("exploitability_at_most")
    return found.get("exploitability", bound), bound is not None


def new_exploiter(run: RunConfig) -> Any:
    return _plain_game(run).exploiter()


def why_no_exploiter(run: RunConfig) -> str | None:
    """Say why no exact exploiter can follow this run's agent, if none can."""
    try:
        exploiter, model = new_exploiter(run), build_model(run)
        model.deterministic = False  # An untrained greedy agent may hide what it reads.
        exploiter.follow(model)
    except NotSolvableError as error:
        return str(error)
    return None
