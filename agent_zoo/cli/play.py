"""The `play` command: a person against any opponent, in the terminal."""

import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from agent_zoo.cli.parsing import game_options, opponent_from
from agent_zoo.cli.training import Opponent

if TYPE_CHECKING:
    from opponent_envs.toolkit import Batch

# One key: an escape sequence, Alt with a key, a special key on Windows, or a plain character.
_KEY = re.compile(r"(?s)\x1b*\x1b(?:\[\[?|O)[0-?]*[ -/]*[@-~]?|\x1b+.?|[\x00\xe0].|.")
# An arrow is the same arrow with Shift, Control or Alt, which add numbers to its sequence.
_ARROW = re.compile(r"\x1b+[\[O][\d;:]*([A-Da-d])")
_ARROWS = dict(zip("ABDC", "↑↓←→"))
_KEYS = {
    **{lead + code: name for lead in "\x00\xe0" for code, name in zip("HPKM", "↑↓←→")},
    **{"\r": "Enter", "\n": "Enter", "\x1bOM": "Enter", " ": "Space"},
}


def _keys_in(typed: str) -> list[str]:
    """Name each key: one read may hold several, when a key is held down."""

    def name(key: str) -> str:
        arrow = _ARROW.fullmatch(key)
        return _ARROWS[arrow[1].upper()] if arrow else _KEYS.get(key, key.lower())

    return [name(key) for key in _KEY.findall(typed)]


def _keyboard() -> Iterator[str]:
    while typed := typer.getchar():
        yield from _keys_in(typed)


def _show(batch: Batch, total: float, games: int, prompt: str) -> None:
    from rich.console import Console

    Console().clear()
    view = batch.game.describe_to_player(batch.record(0))
    finished = f"{'matches' if batch.episode.match_length > 1 else 'games'} finished {games}"
    print(f"{view}\n\nyour total {total:+g}, {finished}\n{prompt}; q: quit", flush=True)


def _play_game(batch: Batch, keys: Iterator[str], total: float, games: int) -> bool:
    """Return whether the game was played to its end."""
    controls = batch.game.controls
    actions = {key: action for action, bound in enumerate(controls.values()) for key in bound}
    prompt = "; ".join(f"{' or '.join(bound)}: {name}" for name, bound in controls.items())
    while not batch.status.any():
        _show(batch, total + batch.returns[0], games, prompt)
        key = next((key for key in keys if key == "q" or key in actions), "q")
        if key == "q":
            return False
        batch.actions[0, 0, 0] = actions[key]
        batch.step()
    return True


def play(
    context: typer.Context,
    game: Annotated[str, typer.Argument(help="soccer, quizbowl, rps, kuhn, leduc, or a task.")],
    opponent: Opponent = None,
    seed: int | None = None,
) -> None:
    """Take on a script or an agent from the keyboard. Other options go to the game."""
    from agent_zoo.runs.config import game_and_options
    from opponent_envs.toolkit import find

    env_id, options = game_and_options(game)
    options |= game_options(context.args)
    if opponent:
        options["opponent"] = opponent_from(opponent)
    setup = find(env_id).setup(**options)
    if not setup.game.controls or setup.fog.active:
        raise ValueError("a person can play soccer, quizbowl, rps, kuhn and leduc, without fog")
    batch = setup.batch(1)
    if not (sys.stdin and sys.stdin.isatty()):
        raise ValueError("play reads keys from a terminal, and its input is not one")
    keys, total, games = _keyboard(), 0.0, 0
    batch.reset()
    batch.step()  # Compiles the game now, rather than while keys are being pressed and lost.
    batch.reset(seed)
    while _play_game(batch, keys, total, games):
        total, games = total + batch.returns[0], games + 1
        # Not a playing key, or holding one down would skip the result.
        _show(batch, total, games, "n: play again")
        if next((key for key in keys if key in ("n", "q")), "q") == "q":
            break
        batch.reset()
