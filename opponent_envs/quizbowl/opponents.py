"""The scripts. Each settles its buzz when a question starts, and comes with a past."""

from opponent_envs.core.jit import rule
from opponent_envs.core.record import Field, Record, Tables
from opponent_envs.core.streams import integer, uniform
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

SCRIPTS = ("impulsive", "conservative", "humans", "replay")  # POPULATIONS, then replay.
REPLAY = SCRIPTS.index("replay")

FIELDS: list[Field] = [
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
def is_script(g: Record, side: int) -> bool:
    """Tell whether this side answers by its own lights, with no guesser."""
    return 0 <= g["player"][side] < g["script_count"]


@rule
def add_to_past(g: Record, side: int, word: int, right: bool) -> None:
    g["past_answers"][side] += 1
    g["past_words"][side] += word
    g["past_misses"][side] += not right


@rule
def start_match(g: Record, tables: Tables) -> None:
    for side in range(2):
        g["past_answers"][side] = g["past_words"][side] = g["past_misses"][side] = 0
        if is_script(g, side) and g["player"][side] != REPLAY:
            drawn = tables[POOLS][g["player"][side], integer(g, side, 0, POOL_SIZE - 1)]
            g["pace"][side], g["skill"][side] = drawn[PACE], drawn[SKILL]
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
    population, pace, skill = POPULATIONS[g["player"][side]], g["pace"][side], g["skill"][side]
    word, difficulty = buzz_word(population, pace, g["length"], uniform(g, side)), uniform(g, side)
    g["planned_word"][side] = word
    g["right_as_planned"][side] = difficulty < accuracy(population, pace, skill, word / g["length"])
    g["right_at_end"][side] = difficulty < accuracy(population, pace, skill, 1.0)


@rule
def script(g: Record, tables: Tables, side: int) -> None:
    g["actions"][side, 0] = g["word"] == g["planned_word"][side]
