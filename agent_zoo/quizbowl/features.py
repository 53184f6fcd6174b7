"""Turn a question into hashed clues, each tied to the word that completes it."""

import hashlib
import re
import unicodedata
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

STEM_LETTERS = 5
CONTENT_LETTERS = 4  # shorter tokens are mostly function words, and form no pairs
PAIR_WINDOW = 3
WORD_SHAPES = 16

_TOKEN = re.compile(r"[^\W_]+")
_ACCENT_OR_POSSESSIVE = re.compile("[\u0300-\u036f]|['\u2019]s\\b")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Kind(IntEnum):
    """The kinds of clue."""

    TOKEN = 0
    STEM = 1
    ENDING = 2
    BIGRAM = 3
    PAIR = 4  # two nearby content stems, in either order
    TITLE = 5  # a token, looked up among the answers' own names


class Features(NamedTuple):
    """One text. `words` and `shapes` have an entry per word, the others one per distinct clue."""

    words: NDArray[np.uint64]
    shapes: NDArray[np.uint8]
    keys: NDArray[np.uint64]
    kinds: NDArray[np.uint8]
    positions: NDArray[np.int32]


def tokens(text: str) -> list[str]:
    """Split into runs of letters and digits, without case, accents or possessives."""
    plain = _ACCENT_OR_POSSESSIVE.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return _TOKEN.findall(plain)


def featurize(text: str) -> Features:
    """List the clues of a text. A clue that repeats counts at its first word only."""
    words = [_describe(word) for word in text.split()]
    rows = [row for word in words for row in word.tokens]
    token, stem, ending, content = np.array(rows, np.uint64).reshape(-1, 4).T
    position = np.repeat(np.arange(len(words)), [len(word.tokens) for word in words])
    is_content = content > 0
    content_stem, content_position = stem[is_content], position[is_content]

    clues = [
        (Kind.TOKEN, token, position),
        (Kind.TITLE, token, position),
        (Kind.STEM, content_stem, content_position),
        (Kind.ENDING, ending[ending > 0], position[ending > 0]),
        (Kind.BIGRAM, stem[:-1] * _MULTIPLIER + stem[1:], position[1:]),
    ]
    for gap in range(1, PAIR_WINDOW + 1):
        pairs = content_stem[:-gap] + content_stem[gap:]
        clues.append((Kind.PAIR, pairs, content_position[gap:]))

    kinds = np.repeat([clue[0] for clue in clues], [len(clue[1]) for clue in clues])
    keys = np.concatenate([clue[1] for clue in clues]) + kinds.astype(np.uint64)
    positions = np.concatenate([clue[2] for clue in clues])
    by_position = np.argsort(positions, kind="stable")
    first = by_position[np.sort(np.unique(keys[by_position], return_index=True)[1])]
    return Features(
        words=np.array([word.key for word in words], np.uint64),
        shapes=np.array([word.shape for word in words], np.uint8),
        keys=keys[first],
        kinds=kinds[first].astype(np.uint8),
        positions=positions[first].astype(np.int32),
    )


class _Word(NamedTuple):
    key: int
    shape: int
    tokens: tuple[tuple[int, int, int, int], ...]


@lru_cache(maxsize=1 << 18)
def _describe(word: str) -> _Word:
    parts = tokens(word)
    traits = (
        word.lstrip("\"'(\u201c\u2018")[:1].isupper(),
        word.rstrip("\"')\u201d\u2019").endswith((".", "?", "!")),
        any(mark in word for mark in '"\u201c\u201d'),
        any(letter.isdigit() for letter in word),
    )
    return _Word(
        key=_hash(parts[-1] if parts else ""),
        shape=sum(trait << bit for bit, trait in enumerate(traits)),
        tokens=tuple(
            (
                _hash(part),
                _hash(part[:STEM_LETTERS]),
                _hash(part[-STEM_LETTERS:]) if len(part) > STEM_LETTERS else 0,
                len(part) >= CONTENT_LETTERS,
            )
            for part in parts
        ),
    )


def _hash(token: str) -> int:
    return int.from_bytes(hashlib.blake2b(token.encode(), digest_size=8).digest(), "little")
