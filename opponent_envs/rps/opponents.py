"""Our own scripts. With the chance `noise`, each throws at random instead."""

import numpy as np
from pydantic import Field

from opponent_envs.core.jit import rule
from opponent_envs.core.options import Options
from opponent_envs.core.record import Record, Tables
from opponent_envs.core.streams import uniform
from opponent_envs.rps.rules import AFTER_OWN, IN_ALL, NO_MOVE, payoff


class Noisy(Options):
    noise: float = Field(0.2, ge=0, le=1)


class Favourite(Noisy):
    move: int = Field(0, ge=0, le=2)


class Shifted(Noisy):
    """A shift of 1 is the move that beats the one it starts from."""

    shift: int = Field(1, ge=0, le=2)


STYLES = {
    "biased": Favourite(noise=0.5),
    "cycler": Shifted(),
    "copycat": Shifted(),
    "win_stay": Shifted(),
    "counter": Noisy(),
    "markov": Noisy(),
}
BIASED, CYCLER, COPYCAT, WIN_STAY, COUNTER, MARKOV = range(len(STYLES))
_NOISE, _PARAMETER = range(2)


@rule
def _best_reply(counts: np.ndarray) -> int:
    """Return the move that earns most against these counts, or NO_MOVE if none stands out."""
    rock, paper, scissors = counts[2] - counts[1], counts[0] - counts[2], counts[1] - counts[0]
    best = 0 if rock >= max(paper, scissors) else 1 if paper >= scissors else 2
    return NO_MOVE if rock == paper == scissors else best


@rule
def script(g: Record, tables: Tables, side: int) -> None:
    player, parameter = g["player"][side], int(g["style"][side, _PARAMETER])
    own, other = g["last"][side], g["last"][1 - side]
    if player == BIASED:
        move = parameter
    elif player >= COUNTER:
        row = IN_ALL if player == COUNTER else AFTER_OWN + other
        move = _best_reply(g["counts"][1 - side, row])
    elif own == NO_MOVE:
        move = NO_MOVE
    else:
        stays = player == WIN_STAY and payoff(own, other) > 0
        move = ((other if player == COPYCAT else own) + parameter * (not stays)) % 3
    noise, draw = 1.0 if move == NO_MOVE else g["style"][side, _NOISE], uniform(g, side)
    g["actions"][side, 0] = int(3 * draw / noise) if draw < noise else move
