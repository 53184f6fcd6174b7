"""A bank of simple predictors for rock-paper-scissors, each with a record of how well it has done.

Some predict the opponent's next move and some the agent's own, which the opponent may be doing.
So each is scored as it stands and under both rotations.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from opponent_envs.toolkit import kernel, source_digest

MOVES = 3
_NONE = MOVES  # No prediction, or no move yet.
_OWN, _OPPONENT = range(2)  # A third series holds both moves.
_WINDOW = 1024  # The throws in which repeats are sought.
_REPEAT_CAPS = (1, 2, 3, 6, 30)
_LAGS = 4
_CONTEXTS = 9  # In which moves are counted. In the rest, changes of move are.
_CONTEXT_SIZES = (1, 3, 3, 9, 9, 9, 27, 27, 81, 3, 3, 9, 6)
_CONTEXT_STARTS = np.cumsum((0, *_CONTEXT_SIZES))
_COUNT_DECAYS = np.array([1.0, 0.97, 0.85], np.float32)  # At each visit to the context.
_SCORE_DECAYS = np.array([0.7, 0.92, 0.98, 0.998], np.float32)
_SCORE_SCALES = np.array([0.67, 0.4, 0.25, 0.15], np.float32)  # A long record has less noise.
_PREDICTORS = 112
_EXTRAS = 48
VOTES = len(_SCORE_DECAYS) * _PREDICTORS + _EXTRAS  # For each move.
ANONYMOUS = 23  # The last of those, which do not tell one predictor from another.

# A match starts from zeros. Rows are newest first.
STATE = np.dtype(
    [
        ("throws", "i4"),
        ("payoffs", "f4", (len(_SCORE_DECAYS),)),
        ("rows", "i4", (len(_CONTEXT_SIZES),)),  # Of the counts, for the throw to come.
        ("counts", "f4", (_CONTEXT_STARTS[-1], 2, len(_COUNT_DECAYS), MOVES)),
        ("scores", "f4", (len(_SCORE_DECAYS), MOVES, _PREDICTORS)),  # By rotation.
        ("predictions", "u1", (_PREDICTORS,)),
        ("past", "u1", (3, _WINDOW)),
        ("repeats", "u1", (3, _WINDOW)),  # By lag: for how long it has matched the present.
    ]
)
_compiled = register_jitable(_nrt=False, error_model="numpy")


@_compiled
def _score(state: Any, own: int, opponent: int) -> None:
    predictions = state["predictions"]
    for horizon, decay in enumerate(_SCORE_DECAYS):
        step = np.float32(1) - decay
        hit, miss = step * np.float32(2 / 3), step * np.float32(-1 / 3)
        state["payoffs"][horizon] += step * (
            (own - opponent + 4) % 3 - 1 - state["payoffs"][horizon]
        )
        for rotation in range(MOVES if state["throws"] else 0):
            scores, right = state["scores"][horizon, rotation], (opponent - rotation) % MOVES
            for each in range(_PREDICTORS):
                gain = hit if predictions[each] == right else miss
                scores[each] = decay * scores[each] + (predictions[each] != _NONE) * gain


@_compiled
def _count(state: Any, own: int, opponent: int) -> None:
    for context in range(len(_CONTEXT_SIZES) if state["throws"] else 0):
        for player, move in enumerate((own, opponent)):
            counted = (move - (context >= _CONTEXTS) * np.int64(state["past"][player, 0])) % MOVES
            for horizon, decay in enumerate(_COUNT_DECAYS):
                counts = state["counts"][state["rows"][context], player, horizon]
                for each in range(MOVES):
                    counts[each] = decay * counts[each] + (each == counted)


@_compiled
def _remember(state: Any, own: int, opponent: int) -> None:
    known, longest = min(state["throws"], _WINDOW - 1), np.uint8(_REPEAT_CAPS[-1])
    for series, symbol in enumerate((own, opponent, MOVES * own + opponent)):
        past, repeats, newest = state["past"][series], state["repeats"][series], np.uint8(symbol)
        for lag in range(known):
            longer = min(np.uint8(repeats[lag] + np.uint8(1)), longest)
            repeats[lag] = longer if past[lag] == newest else np.uint8(0)
        words = past.view(np.uint64)  # Eight at a time, little-endian.
        for word in range(known // 8, 0, -1):
            words[word] = words[word] << np.uint64(8) | words[word - 1] >> np.uint64(56)
        words[0] = words[0] << np.uint64(8) | np.uint64(symbol)
    state["throws"] += 1


@_compiled
def _find_contexts(state: Any) -> None:
    past = state["past"]
    a, b, c = np.int64(past[_OWN, 0]), np.int64(past[_OWN, 1]), np.int64(past[_OWN, 2])
    x, y, z = np.int64(past[1, 0]), np.int64(past[1, 1]), np.int64(past[1, 2])
    result, earlier = (a - x) % 3, (b - y) % 3
    by_moves = (0, a, x, 3 * a + x, 3 * a + b, 3 * x + y, 9 * a + 3 * b + c, 9 * x + 3 * y + z)
    by_both = (27 * a + 9 * x + 3 * b + y, result, (x - y) % 3, 3 * result + earlier)
    for context, value in enumerate((*by_moves, *by_both, np.int64(state["throws"]) % 6)):
        state["rows"][context] = _CONTEXT_STARTS[context] + value


@_compiled
def _largest(rock: float, paper: float, scissors: float) -> int:
    best = 0 if rock >= max(paper, scissors) else 1 if paper >= scissors else 2
    return _NONE if rock == paper == scissors else best


@_compiled
def _predict(state: Any) -> None:
    past, predictions, place = state["past"], state["predictions"], 0
    for series in range(3):  # What followed the latest of the longest repeats.
        repeats, longest, lag = state["repeats"][series], np.uint8(0), 0
        for each in range(_WINDOW):
            longest = max(longest, repeats[each])
        for cap in _REPEAT_CAPS:
            while repeats[lag] < min(cap, longest):
                lag += 1
            for player in range(2):
                predictions[place + player] = past[player, lag] if longest else _NONE
            place += 2
    for context, row in enumerate(state["rows"]):  # The commonest move in this context.
        for player in range(context >= _CONTEXTS, 2):
            for horizon in range(len(_COUNT_DECAYS)):
                counts = state["counts"][row, player, horizon]
                move = _largest(counts[0], counts[1], counts[2])
                moved = context >= _CONTEXTS and move != _NONE
                predictions[place] = (move + past[player, 0]) % MOVES if moved else move
                place += 1
    for player in range(2):
        for lag in range(_LAGS):
            predictions[place + lag] = past[player, lag]
        overall = state["counts"][0, player]
        predictions[place + _LAGS] = _largest(-overall[0, 0], -overall[0, 1], -overall[0, 2])
        for horizon in range(2):  # The best reply to the player's frequencies.
            rock, paper, scissors = overall[horizon, 0], overall[horizon, 1], overall[horizon, 2]
            best = _largest(scissors - paper, rock - scissors, paper - rock)
            predictions[place + _LAGS + 1 + horizon] = best
        place += _LAGS + 3
    predictions[place] = (past[_OWN, 0] + past[_OPPONENT, 0]) % MOVES
    predictions[place + 1] = 0  # Rotated, it stands for each fixed move.


@register_jitable(_nrt=False, error_model="numpy", fastmath=True)
def _pool(votes: np.ndarray, pooled: np.ndarray) -> None:
    most = least = cubes = np.float32(0)
    for each in range(_PREDICTORS):
        vote = votes[each]
        most, least = vote if vote > most else most, vote if vote < least else least
        cubes += vote * vote * vote
    pooled[0], pooled[1], pooled[2] = most, least, np.cbrt(cubes / _PREDICTORS)


@_compiled
def _vote(state: Any, move: int, votes: np.ndarray) -> None:
    predictions, throws = state["predictions"], state["throws"]
    first, second = np.uint8(move), np.uint8((move - 1) % MOVES)
    for horizon, scale in enumerate(_SCORE_SCALES):
        scores, part = state["scores"][horizon], votes[horizon * _PREDICTORS :]
        for each in range(_PREDICTORS):
            said, zero, one, two = (
                predictions[each],
                scores[0, each],
                scores[1, each],
                scores[2, each],
            )
            score = zero if said == first else one if said == second else two
            squashed = score / (np.float32(0.5) * abs(score) + scale)
            part[each] = np.float32(0) if said == _NONE else squashed
    extras = votes[VOTES - _EXTRAS :]
    for context, row in enumerate(state["rows"]):
        counts = state["counts"][row, _OPPONENT, 0]
        counted = (move - (context >= _CONTEXTS) * np.int64(state["past"][_OPPONENT, 0])) % MOVES
        extras[context] = (3 * counts[counted] + 1) / (counts[0] + counts[1] + counts[2] + 1) - 1
    extras = extras[len(_CONTEXT_SIZES) :]
    for place in range(12):  # Which move each player made, relative to this one.
        player, lag, rotation = place % 2, place // 2 % 3, place // 6
        extras[place] = lag < throws and (state["past"][player, lag] + rotation) % MOVES == move
    for horizon in range(len(_SCORE_DECAYS)):
        extras[12 + horizon] = state["payoffs"][horizon]
    for place, scale in enumerate((5, 50, 500)):
        extras[16 + place] = throws / (throws + scale)
    for horizon in range(len(_SCORE_DECAYS)):
        _pool(votes[horizon * _PREDICTORS :], extras[19 + 3 * horizon :])


@_compiled
def _follow_the_best(state: Any, votes: np.ndarray) -> None:
    """End each move's votes with the frequencies of the most telling predictor of each horizon."""
    for horizon in range(len(_SCORE_DECAYS)):
        scores, best, most = state["scores"][horizon], 0, np.float32(0)
        for each in range(_PREDICTORS):
            size = scores[0, each] ** 2 + scores[1, each] ** 2 + scores[2, each] ** 2
            if size > most and state["predictions"][each] != _NONE:
                best, most = each, size
        for move in range(MOVES):
            rotation = (move - np.int64(state["predictions"][best])) % MOVES
            votes[move, VOTES - 1 - horizon] = MOVES * scores[rotation, best]


def _observe(states: np.ndarray, throws: np.ndarray, votes: np.ndarray) -> None:
    """Take in each row's last (own, opponent) throw, or -1, and write (row, move, vote)."""
    for row in range(len(states)):
        state, own, opponent = states[row], throws[row, _OWN], throws[row, _OPPONENT]
        if own >= 0:
            _score(state, own, opponent)
            _count(state, own, opponent)
            _remember(state, own, opponent)
            _find_contexts(state)
            _predict(state)
        for move in range(MOVES):
            _vote(state, move, votes[row, move])
        _follow_the_best(state, votes[row])


observe = kernel(_observe, source_digest([_observe], "predictors"))
