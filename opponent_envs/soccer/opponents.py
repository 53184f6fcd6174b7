"""The scripts. Each states its chance of every action, so that a best response can be exact."""

import numpy as np

from opponent_envs.core.jit import rule
from opponent_envs.core.players import is_new
from opponent_envs.core.record import Field, Record, Tables
from opponent_envs.core.streams import uniform
from opponent_envs.soccer import duellists, equilibrium, history
from opponent_envs.soccer.heuristics import favourite_actions, spread
from opponent_envs.soccer.rules import ACTION_COUNT

SCRIPTS = ("offensive", "defensive", "keeper", "feinter", "minimax", "biased")
OFFENSIVE, DEFENSIVE, KEEPER, FEINTER, MINIMAX, BIASED = range(len(SCRIPTS))
STYLES = {
    "keeper": duellists.Duellist(guesses=True),
    "feinter": duellists.Duellist(dashes=True),
    "biased": equilibrium.Bias(),
}
NEED_MINIMAX = frozenset(SCRIPTS[MINIMAX:])  # These also read the clock.

FIELDS: list[Field] = [
    ("phase", "i4", (2,)),  # What a script remembers within a game.
    # What a keeper that learns remembers within a match. North is 1, and south -1.
    ("habit", "f8", (2,)),
    ("last_row", "i4", (2,)),
    ("watched_row", "i4", (2,)),  # Its rival's row + 1, during the step of a guess.
    ("probs", "f8", (ACTION_COUNT,)),  # Scratch.
]


def phase_count(script: str) -> int:
    return duellists.PHASES if script in ("keeper", "feinter") else 1


@rule
def state_probs(g: Record, tables: Tables, side: int, row: np.ndarray) -> None:
    """Write a weight for each action, in proportion to its chance."""
    player = g["player"][side]
    if player <= DEFENSIVE:
        spread(favourite_actions(g, side, player == OFFENSIVE), row)
    elif player <= FEINTER:
        duellists.state_probs(g, side, row)
    else:
        equilibrium.state_probs(g, tables, side, player == BIASED, row)


@rule
def next_phase(g: Record, side: int) -> int:
    """Return what the script will remember after this step."""
    return duellists.next_phase(g, side) if KEEPER <= g["player"][side] <= FEINTER else 0


@rule
def script(g: Record, tables: Tables, side: int) -> None:
    if g["steps"] == 0 or is_new(g, side):
        g["phase"][side] = 0
    if is_new(g, side):
        g["habit"][side] = g["last_row"][side] = 0
    if KEEPER <= g["player"][side] <= FEINTER:
        duellists.watch(g, side)
    weights, total, choice = g["probs"][:], 0.0, 0
    state_probs(g, tables, side, weights)
    for action in range(ACTION_COUNT):
        weights[action] = total = total + weights[action]
    draw = uniform(g, side) * total
    for action in range(ACTION_COUNT - 1):
        choice += draw >= weights[action]
    g["actions"][side, 0], g["phase"][side] = choice, next_phase(g, side)


@rule
def remember(g: Record, tables: Tables) -> None:
    history.remember(g, tables)
    for side in range(2):
        if g["watched_row"][side]:
            duellists.learn(g, side)
