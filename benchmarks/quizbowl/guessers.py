"""Score a prepared corpus's guessers beside TF-IDF and a bare GRU, trained on the same questions.

Usage: python -m benchmarks.quizbowl.guessers QUESTIONS CORPUS > guessers.json
"""

import json
import math
import sys
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from agent_zoo.quizbowl import Guesser
from agent_zoo.quizbowl.features import featurize
from agent_zoo.quizbowl.network import GuesserSettings
from agent_zoo.quizbowl.prepare import REPORT_FILE, Report, Selection, select
from agent_zoo.quizbowl.quality import QUARTERS
from agent_zoo.quizbowl.training import train_network

BARE_GRU = GuesserSettings(
    bag_of_words=False, vocabulary=20_000, epochs=8, dropout=0.3, learning_rate=0.01
)


def partial_questions(chosen: Selection, share: float) -> list[str]:
    texts = (chosen.questions[number].text.split() for number in chosen.traced)
    return [" ".join(words[: math.ceil(share * len(words))]) for words in texts]


def tf_idf(chosen: Selection) -> list[np.ndarray]:
    """Return the nearest answer by cosine, with one document of 1- and 2-grams per answer."""
    documents = [""] * len(chosen.answers)
    for number in chosen.training:
        documents[chosen.labels[number]] += f" {chosen.questions[number].text}"
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    answers = vectorizer.fit_transform(documents).T
    queries = (vectorizer.transform(partial_questions(chosen, share)) for share in QUARTERS)
    return [(query @ answers).toarray().argmax(axis=1) for query in queries]


def bare_gru(chosen: Selection) -> list[np.ndarray]:
    features = [featurize(chosen.questions[number].text) for number in chosen.training]
    network = train_network(features, chosen.labels[chosen.training], chosen.answers, BARE_GRU, 0)
    guesser = Guesser(network, chosen.answers)
    return [guesser.rank(partial_questions(chosen, share), 1).answers[:, 0] for share in QUARTERS]


def main(questions: str, corpus: str) -> None:
    report = Report.model_validate_json((Path(corpus) / REPORT_FILE).read_bytes())
    chosen = select([Path(questions)], [], report.settings)
    rows = {name: quality._asdict() for name, quality in report.guessers.items()}
    for name, baseline in {"TF-IDF": tf_idf, "bare GRU": bare_gru}.items():
        right = np.equal(baseline(chosen), chosen.labels[chosen.traced])
        rows[name] = {"accuracy": right.mean(axis=1).tolist()}
    print(json.dumps({"questions": len(chosen.traced), "guessers": rows}, indent=2))


if __name__ == "__main__":
    main(*sys.argv[1:])
