"""What the guesser remembers: how many of each answer's questions hold each clue."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent_zoo.quizbowl.features import Features, Kind

# A clue shared by more answers says little, and would make the cost grow with their number.
MAX_ANSWERS_PER_CLUE = 400


class ClueIndex(NamedTuple):
    """A sparse clue-by-answer table of counts. Row `r` is `starts[r]:starts[r + 1]`."""

    keys: NDArray[np.uint64]
    starts: NDArray[np.int32]
    totals: NDArray[np.int32]
    answers: NDArray[np.int32]
    counts: NDArray[np.int32]
    answer_sizes: NDArray[np.int32]

    @classmethod
    def build(
        cls, questions: Sequence[Features], labels: NDArray[np.int32], titles: Sequence[Features]
    ) -> ClueIndex:
        """Count the clues of `questions`, and the tokens of each answer's name in `titles`."""
        documents = [question.keys[question.kinds != Kind.TITLE] for question in questions]
        documents += [title.keys[title.kinds == Kind.TITLE] for title in titles]
        owners = np.concatenate([labels, np.arange(len(titles), dtype=np.int32)])
        by_owner = np.argsort(owners, kind="stable")
        keys = np.concatenate([documents[document] for document in by_owner])
        answers = np.repeat(owners[by_owner], [len(documents[document]) for document in by_owner])
        order = np.argsort(keys, kind="stable")
        keys, answers = keys[order], answers[order]

        new_key = np.concatenate([[True], keys[1:] != keys[:-1]])
        cells = np.flatnonzero(new_key | (np.diff(answers, prepend=-1) != 0))
        counts = np.diff(cells, append=len(keys)).astype(np.int32)
        rows = np.flatnonzero(new_key[cells])
        widths = np.diff(rows, append=len(cells))
        kept = widths <= MAX_ANSWERS_PER_CLUE
        kept_cells = np.repeat(kept, widths)
        return cls(
            keys=keys[cells[rows[kept]]],
            starts=np.concatenate([[0], np.cumsum(widths[kept])]).astype(np.int32),
            totals=np.add.reduceat(counts, rows)[kept].astype(np.int32),
            answers=answers[cells[kept_cells]],
            counts=counts[kept_cells],
            answer_sizes=np.bincount(labels, minlength=len(titles)).astype(np.int32),
        )

    def check(self, answer_count: int) -> None:
        """Raise ValueError unless the kernel, which checks no bounds, can follow every row."""
        cells = len(self.answers)
        if not (
            len(self.keys) == len(self.totals) == len(self.starts) - 1
            and (len(self.counts), len(self.answer_sizes)) == (cells, answer_count)
            and 0 <= self.starts.min() <= self.starts.max() <= cells
            and 0 <= self.answers.min() <= self.answers.max() < answer_count
            and self.counts.min() >= 1
        ):
            raise ValueError("the clue index is inconsistent")

    def find(self, text: Features, *, indexed: bool) -> NDArray[np.int32]:
        """Return (row, kind, position, questions holding it) for each known clue of `text`.

        An `indexed` text is left out of the totals, so that it looks like one never seen.
        """
        rows, known = look_up(self.keys, text.keys)
        totals = self.totals[rows] - (indexed & (text.kinds != Kind.TITLE))
        found = np.stack([rows, text.kinds, text.positions, totals], axis=1, dtype=np.int32)
        return found[known & (totals > 0)]


def look_up(
    sorted_keys: NDArray[np.uint64], keys: NDArray[np.uint64]
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Return the place of each key in `sorted_keys`, and whether it is there."""
    places = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return places, sorted_keys[places] == keys
