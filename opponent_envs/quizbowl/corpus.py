"""The files of a prepared corpus: traces, words and guesses, and recorded buzzes.

Each is a compressed NumPy archive with a `version` entry. None holds a pickle.
"""

import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

VERSION = 1
SPLITS = ("train", "validation", "test")
GUESSERS = 2
MAX_WORDS = 1000
MAX_TOP_K = 50

TRACES_FILE = "traces.npz"
TEXTS_FILE = "texts.npz"
BUZZES_FILE = "buzzes.npz"
SHIPPED = Path(__file__).parent / "data"

# A probability is stored as one byte on a square-root scale, which keeps small ones apart.
PROBABILITIES = ((np.arange(256) / 255) ** 2).astype(np.float32)

RECORDED_BUZZ = np.dtype(
    [
        ("question", np.int32),
        ("player", np.int32),
        ("position", np.int32),  # words heard
        ("correct", np.bool_),
        ("earlier_answers", np.int32),  # this and the next two: the player's record until then
        ("earlier_words", np.int64),
        ("earlier_misses", np.int32),
    ]
)


def encode_probabilities(probabilities: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Return the nearest entries of `PROBABILITIES`."""
    return np.rint(np.sqrt(probabilities) * 255).astype(np.uint8)


@dataclass(frozen=True)
class Traces:
    """Two guessers' confidence after every word, with the questions laid end to end."""

    lengths: NDArray[np.int32]
    splits: NDArray[np.uint8]  # per question, an index into SPLITS
    codes: NDArray[np.uint8]  # (guesser, word, rank), indices into PROBABILITIES
    correct: NDArray[np.bool_]  # (guesser, word)

    @property
    def starts(self) -> NDArray[np.int64]:
        """Where each question's first word lies."""
        return np.cumsum(self.lengths, dtype=np.int64) - self.lengths

    def save(self, folder: Path) -> None:
        # Word-to-word changes, wrapping around, compress far better than the codes.
        changes = np.diff(self.codes.transpose(0, 2, 1), prepend=np.uint8(0))
        _write(
            folder / TRACES_FILE,
            lengths=self.lengths,
            splits=self.splits,
            changes=np.ascontiguousarray(changes),
            correct=self.correct,
        )

    @classmethod
    def load(cls, folder: Path) -> Traces:
        path = folder / TRACES_FILE
        lengths, splits, changes, correct = _read(
            path, lengths=(np.int32, 1), splits=(np.uint8, 1), changes=(np.uint8, 3),
            correct=(np.bool_, 2),
        )  # fmt: skip
        _require(path, bool(np.all((lengths >= 1) & (lengths <= MAX_WORDS))))
        _require(path, len(splits) == len(lengths) and set(splits) == set(range(len(SPLITS))))
        _require(path, changes.shape[::2] == correct.shape == (GUESSERS, lengths.sum()))
        codes = np.cumsum(changes, axis=-1, dtype=np.uint8).transpose(0, 2, 1)
        return cls(lengths, splits, np.ascontiguousarray(codes), correct)


class Question(NamedTuple):
    id: str
    text: str
    answer: str


@dataclass(frozen=True)
class Texts:
    """The questions behind the traces, and what each guesser would answer after every word."""

    questions: list[Question]
    answers: list[str]
    guesses: NDArray[np.int32]  # (guesser, word), indices into `answers`

    def save(self, folder: Path) -> None:
        document = json.dumps({"questions": self.questions, "answers": self.answers})
        _write(
            folder / TEXTS_FILE,
            json=np.frombuffer(document.encode(), np.uint8),
            guesses=self.guesses,
        )

    @classmethod
    def load(cls, folder: Path, traces: Traces) -> Texts:
        path = folder / TEXTS_FILE
        encoded, guesses = _read(path, json=(np.uint8, 1), guesses=(np.int32, 2))
        document = json.loads(encoded.tobytes())
        questions = [Question(*question) for question in document["questions"]]
        _require(path, guesses.shape == traces.correct.shape)
        _require(path, len(questions) == len(traces.lengths))
        return cls(questions, document["answers"], guesses)


def save_buzzes(folder: Path, buzzes: NDArray[np.void]) -> None:
    """Write an array of `RECORDED_BUZZ`."""
    _write(folder / BUZZES_FILE, buzzes=buzzes)


def load_buzzes(folder: Path, traces: Traces) -> NDArray[np.void]:
    """Read the recorded buzzes; a corpus prepared without any has none."""
    path = folder / BUZZES_FILE
    if not path.exists():
        return np.zeros(0, RECORDED_BUZZ)
    (buzzes,) = _read(path, buzzes=(RECORDED_BUZZ, 1))
    question, position = buzzes["question"], buzzes["position"]
    _require(path, bool(np.all((question >= 0) & (question < len(traces.lengths)))))
    _require(path, bool(np.all((position >= 1) & (position <= traces.lengths[question]))))
    return buzzes


def _write(path: Path, **arrays: Any) -> None:
    np.savez_compressed(path, version=VERSION, **arrays)


def _read(path: Path, **types_and_ranks: tuple[Any, int]) -> list[NDArray[Any]]:
    if not path.is_file():
        raise FileNotFoundError(
            f"{path.parent} is not a prepared corpus: it has no {path.name}. "
            "Make one with `agent-zoo quizbowl prepare`."
        )
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            version = int(archive["version"])
            arrays = [archive[name] for name in types_and_ranks] if version == VERSION else []
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
        raise ValueError(f"{path} is damaged ({error}). Prepare the corpus again.") from error
    if version != VERSION:
        raise ValueError(f"{path} has format version {version}; this release reads {VERSION}.")
    _require(path, [(a.dtype, a.ndim) for a in arrays] == list(types_and_ranks.values()))
    return arrays


def _require(path: Path, holds: bool) -> None:
    if not holds:
        raise ValueError(f"{path} is damaged (its arrays disagree). Prepare the corpus again.")
