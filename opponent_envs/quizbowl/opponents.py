"""The scripts. Each settles its buzz when a question starts, and comes with a past."""

import math

import numpy as np
from pydantic import Field

from opponent_envs.core import record
from opponent_envs.core.jit import rule
from opponent_envs.core.options import Options
from opponent_envs.core.players import is_new
from opponent_envs.core.record import Record, Tables
from opponent_envs.core.streams import integer, uniform
from opponent_envs.core.styles import POPULATION_SIZE, grid, population
from opponent_envs.quizbowl.populations import (
    PACE,
    PAST_ANSWERS,
    PAST_MISSES,
    PAST_WORDS,
    POOL_SIZE,
    POPULATIONS,
    SKILL,
    accuracy,
    buzz_word,
)
from opponent_envs.quizbowl.tables import BUZZES, POOLS

SCRIPTS = ("impulsive", "conservative", "humans", "replay", "buzzer")  # POPULATIONS come first.
REPLAY, BUZZER = SCRIPTS.index("replay"), SCRIPTS.index("buzzer")


class Buzzer(Options):
    """A player of a set speed and accuracy, who comes with no past."""

    heard: float = Field(0.5, ge=0, le=1)  # The share of a question after which it buzzes,
    spread: float = Field(0.05, ge=0, le=1)  # give or take this much.
    accuracy: float = Field(0.7, ge=0, le=1)


_HEARD, _SPREAD, _ACCURACY = range(len(Buzzer.model_fields))
_draws = np.random.RandomState(0)  # NumPy never changes this generator's streams.
_BUZZERS = population(
    "buzzers-v1",
    "buzzer",
    heard=_draws.uniform(0.1, 0.7, POPULATION_SIZE),
    spread=_draws.uniform(0.02, 0.08, POPULATION_SIZE),
    accuracy=abs(np.resize([0, 1], POPULATION_SIZE) - _draws.uniform(0, 0.1, POPULATION_SIZE)),
)
# A versioned mixture never changes: other members make a new version.
MIXTURES = {
    "mixed": {"impulsive": 0.5, "conservative": 0.5},
    "buzzers-v0/train": grid("buzzer", heard=(0.15, 0.3, 0.45, 0.6), accuracy=(0.05, 0.95)),
    "buzzers-v0/held-out": grid("buzzer", heard=(0.1, 0.22, 0.38, 0.7), accuracy=(0, 1)),
    "extremes-v0/train": grid("buzzer", heard=(0.2, 0.5), accuracy=(0, 1)),
    "extremes-v0/held-out": grid("buzzer", heard=(0.25, 0.4), accuracy=(0.05, 0.95)),
    **_BUZZERS,
    "buzzers-v1/new-kinds": {
        **grid("buzzer", heard=(0.3, 0.45, 0.6), spread=(0.2, 0.3), accuracy=(0.02, 0.98)),
        **grid("buzzer", heard=(0.05, 0.8, 0.95), spread=[0.03], accuracy=(0.02, 0.98)),
        **grid("buzzer", heard=(0.2, 0.4, 0.6), accuracy=(0.35, 0.65)),
        **dict.fromkeys(SCRIPTS[: len(POPULATIONS)], 1.0),
    },
}

FIELDS: list[record.Field] = [
    # These last a match. A side's past is what its rival knows of it.
    ("pace", "f8", (2,)),
    ("skill", "f8", (2,)),
    ("past_answers", "i8", (2,)),
    ("past_words", "i8", (2,)),
    ("past_misses", "i8", (2,)),
    ("replayed", "i4"),
    # These last a game.
    ("planned_word", "i4", (2,)),
    ("right_as_planned", "u1", (2,)),
    ("right_at_end", "u1", (2,)),
]


@rule
def add_to_past(g: Record, side: int, word: int, right: bool) -> None:
    g["past_answers"][side] += 1
    g["past_words"][side] += word
    g["past_misses"][side] += not right


@rule
def start_match(g: Record, tables: Tables) -> None:
    for side in range(2):
        g["past_answers"][side] = g["past_words"][side] = g["past_misses"][side] = 0


@rule
def _draw_person(g: Record, tables: Tables, side: int) -> None:
    drawn = tables[POOLS][g["player"][side], integer(g, side, 0, POOL_SIZE - 1)]
    g["pace"][side], g["skill"][side] = drawn[PACE], drawn[SKILL]
    if g["match_steps"] == 0:  # A switch is not announced by a new past.
        g["past_answers"][side] = drawn[PAST_ANSWERS]
        g["past_words"][side] = drawn[PAST_WORDS]
        g["past_misses"][side] = drawn[PAST_MISSES]


@rule
def draw_replayed(g: Record, tables: Tables, stream: int) -> int:
    """Pick a recorded buzz, by the same person throughout a match, and return its question."""
    buzzes = tables[BUZZES]
    first, last = 0, len(buzzes) - 1
    if g["games_played"] > 0:
        previous = buzzes[g["replayed"]]
        first, last = previous["players_first"], previous["players_last"]
    g["replayed"] = integer(g, stream, first, last)
    return buzzes[g["replayed"]]["question"]


@rule
def plan(g: Record, tables: Tables, side: int) -> None:
    if g["player"][side] == REPLAY:
        buzz = tables[BUZZES][g["replayed"]]
        g["planned_word"][side] = buzz["position"]
        g["right_as_planned"][side] = g["right_at_end"][side] = buzz["correct"]
        g["past_answers"][side] = buzz["earlier_answers"]
        g["past_words"][side] = buzz["earlier_words"]
        g["past_misses"][side] = buzz["earlier_misses"]
        return
    if g["player"][side] == BUZZER:
        style = g["style"][side]
        share = style[_HEARD] + style[_SPREAD] * (2 * uniform(g, side) - 1)
        g["planned_word"][side] = min(max(math.ceil(share * g["length"]), 1), g["length"])
        g["right_as_planned"][side] = g["right_at_end"][side] = uniform(g, side) < style[_ACCURACY]
        return
    if is_new(g, side):
        _draw_person(g, tables, side)
    people, pace, skill = POPULATIONS[g["player"][side]], g["pace"][side], g["skill"][side]
    word, difficulty = (
        buzz_word(people, pace, g["length"], uniform(g, side), math),
        uniform(g, side),
    )
    g["planned_word"][side] = word
    g["right_as_planned"][side] = difficulty < accuracy(
        people, pace, skill, word / g["length"], math
    )
    g["right_at_end"][side] = difficulty < accuracy(people, pace, skill, 1.0, math)


@rule
def script(g: Record, tables: Tables, side: int) -> None:
    if g["steps"] > 0 and is_new(g, side):  # One that takes over late buzzes at once.
        plan(g, tables, side)
        g["planned_word"][side] = max(g["planned_word"][side], g["word"])
    g["actions"][side, 0] = g["word"] == g["planned_word"][side]
