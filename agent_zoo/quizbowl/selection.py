"""Choose the questions to keep, and divide them between the guesser and the buzzer."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from agent_zoo.quizbowl.features import tokens
from agent_zoo.quizbowl.readers import Question

SPLIT_SHARES = (0.6, 0.15, 0.25)  # of the buzzer's questions: train, validation, test
COPY_OVERLAP = 0.6  # questions on one answer that share this much of their word pairs are copies
COPY_MIN_PAIRS = 20  # fewer can be stock phrases alone


def answer_key(answer: str) -> str:
    """Return the form in which two spellings of one answer are equal."""
    return " ".join(answer.casefold().replace("_", " ").split())


def drop_copies(
    questions: Sequence[Question], buzz_counts: Mapping[str, int], skipped: Counter[str]
) -> list[Question]:
    """Keep one of each set of copies: the most buzzed on, or else the first.

    It inherits the ids of the copies whose text is the same, where buzz positions carry over.
    """
    copies = DisjointSet(range(len(questions)))
    first_with: dict[tuple[str, str], int] = {}
    by_answer = defaultdict(list)
    for number, question in enumerate(questions):
        copies.merge(number, first_with.setdefault(("text", question.text.casefold()), number))
        if question.copy_group:
            copies.merge(number, first_with.setdefault(("group", question.copy_group), number))
        by_answer[answer_key(question.answer)].append(number)
    for numbers in by_answer.values():
        for one, other in _reworded([questions[number].text for number in numbers]):
            copies.merge(numbers[one], numbers[other])

    kept = []
    for group in sorted(sorted(group) for group in copies.subsets()):
        members = [questions[number] for number in group]
        best = max(members, key=lambda q: sum(buzz_counts.get(name, 0) for name in q.ids))
        ids = (name for q in (best, *members) if q.text == best.text for name in q.ids)
        kept.append(best._replace(ids=tuple(dict.fromkeys(ids))))
    skipped += Counter({"copy of another question": len(questions) - len(kept)})
    return kept


def _reworded(texts: Sequence[str]) -> list[tuple[int, int]]:
    """Pair each text with the earlier one, if any, that was first to use most of its word pairs."""
    first_user: dict[tuple[str, str], int] = {}
    sizes, found = [], []
    for number, text in enumerate(texts):
        pairs = dict.fromkeys(pairwise(tokens(text)))
        sizes.append(len(pairs))
        users = Counter(first_user.setdefault(pair, number) for pair in pairs)
        found += [
            (number, other)
            for other, shared in users.items()
            if other != number
            and shared >= max(COPY_MIN_PAIRS, COPY_OVERLAP * min(len(pairs), sizes[other]))
        ]
    return found


def drop_rare_answers(
    questions: Sequence[Question], minimum: int, skipped: Counter[str]
) -> list[Question]:
    """Keep answers with at least `minimum` questions, each under its commonest spelling."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for question in questions:
        spellings[answer_key(question.answer)][question.answer] += 1
    names = {
        key: counts.most_common(1)[0][0]
        for key, counts in spellings.items()
        if counts.total() >= minimum
    }
    kept = [
        q._replace(answer=names[key]) for q in questions if (key := answer_key(q.answer)) in names
    ]
    skipped += Counter({f"answer has under {minimum} questions": len(questions) - len(kept)})
    return kept


def hold_out(
    labels: NDArray[np.int32], share: float, wanted: NDArray[np.bool_], rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Mark `share` of every answer's questions, the `wanted` ones first, but never all of them."""
    sizes = np.bincount(labels)
    # Rounding the running total keeps the overall share exact however small the answers are.
    quotas = np.diff(np.rint(share * np.cumsum(sizes)), prepend=0)
    order = np.lexsort((rng.random(len(labels)), ~wanted, labels))
    ranks = np.empty(len(labels), np.int64)
    ranks[order] = np.arange(len(labels)) - (np.cumsum(sizes) - sizes)[labels[order]]
    return ranks < np.minimum(quotas, sizes - 1)[labels]


def assign_splits(wanted: NDArray[np.bool_], rng: np.random.Generator) -> NDArray[np.uint8]:
    """Deal questions to the splits, the `wanted` ones and the others in the same proportions."""
    splits = np.zeros(len(wanted), np.uint8)
    for group in (np.flatnonzero(wanted), np.flatnonzero(~wanted)):
        places = (rng.permutation(len(group)) + 0.5) / max(len(group), 1)
        splits[group] = np.searchsorted(np.cumsum(SPLIT_SHARES), places)
    return splits
