"""One split of a corpus, arranged for the rules to look up."""

from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from opponent_envs.core.record import Tables, interned
from opponent_envs.quizbowl import corpus
from opponent_envs.quizbowl.populations import POPULATIONS, pool

# The tables, in the order of `Split.tables`.
WORDS = 0  # (guesser, word, column): whether its guess is right, then its probabilities' codes
QUESTIONS = 1  # (question, column): its first word, its length, its number in the corpus
BUZZES = 2  # REPLAYED records, grouped by player
POOLS = 3  # (population, player, column)

RIGHT_COLUMN, FIRST_CODE = 0, 1
START, LENGTH, NUMBER = range(3)
REPLAYED = np.dtype(
    [*corpus.RECORDED_BUZZ.descr, ("players_first", "i4"), ("players_last", "i4")], align=True
)


class Split:
    """The tables of one split. Its questions are numbered from 0."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._traces = folder, corpus.Traces.load(folder)
        traces = self._traces
        self.top_k = traces.codes.shape[-1]
        chosen = traces.splits == corpus.SPLITS.index(name)
        numbers, lengths = np.flatnonzero(chosen), traces.lengths[chosen]
        words = np.concatenate([traces.correct[..., None], traces.codes], axis=-1)
        rng = np.random.default_rng(corpus.SPLITS.index(name))  # Each split has its own players.
        self.tables: Tables = (
            words.compress(np.repeat(chosen, traces.lengths), axis=1),
            np.stack([np.cumsum(lengths) - lengths, lengths, numbers], axis=1, dtype=np.int64),
            _replayed(corpus.load_buzzes(folder, traces), numbers),
            np.stack([pool(population, lengths, rng) for population in POPULATIONS]),
        )

    @cached_property
    def texts(self) -> corpus.Texts:
        return corpus.Texts.load(self._folder, self._traces)

    def guess(self, question: int, guesser: int, word: int) -> str:
        """Return what a guesser would answer after `word` words."""
        start = self._traces.starts[self.tables[QUESTIONS][question, NUMBER]]
        return self.texts.answers[self.texts.guesses[guesser, start + word - 1]]

    def question(self, question: int) -> corpus.Question:
        return self.texts.questions[self.tables[QUESTIONS][question, NUMBER]]


def load_split(folder: Path, name: str) -> Split:
    """Return a split, which all envs of a process share until its file is written again."""
    file = folder / corpus.TRACES_FILE
    return _load_split(folder.resolve(), name, file.stat().st_mtime_ns if file.exists() else 0)


@lru_cache(maxsize=6)
def _load_split(folder: Path, name: str, written: int) -> Split:
    return Split(folder, name)


def _replayed(buzzes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    buzzes = buzzes[np.isin(buzzes["question"], numbers)]
    buzzes = buzzes[np.argsort(buzzes["player"], kind="stable")]
    replayed = np.zeros(len(buzzes), interned(REPLAYED))
    replayed[list(buzzes.dtype.names or ())] = buzzes
    replayed["question"] = np.searchsorted(numbers, buzzes["question"])
    players = buzzes["player"]
    replayed["players_first"] = np.searchsorted(players, players)
    replayed["players_last"] = np.searchsorted(players, players, side="right") - 1
    return replayed
