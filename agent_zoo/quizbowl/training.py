"""Train and calibrate a guesser's network."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from agent_zoo.quizbowl.features import Features, featurize
from agent_zoo.quizbowl.index import ClueIndex
from agent_zoo.quizbowl.network import GuesserNetwork, GuesserSettings, Reading
from agent_zoo.quizbowl.threads import one_thread

STOPS_PER_QUESTION = 8  # the loss is taken at this many random words: an unbiased, cheaper sum
CALIBRATION_SHARE = 0.06
MAX_CALIBRATION_QUESTIONS = 600


@one_thread()
def train_network(
    questions: Sequence[Features],
    labels: NDArray[np.int32],
    answers: Sequence[str],
    settings: GuesserSettings,
    seed: int,
    on_progress: Callable[[float], None] = lambda share_done: None,
) -> GuesserNetwork:
    """Index the questions, then learn to weigh clues with each question left out of the index."""
    rng = np.random.default_rng(seed)
    index = ClueIndex.build(questions, labels, [featurize(answer) for answer in answers])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = GuesserNetwork(settings, _commonest_words(questions, settings.vocabulary), index)
        readings = [network.read(questions[i], labels[i]) for i in rng.permutation(len(questions))]
        held_out = min(math.ceil(CALIBRATION_SHARE * len(readings)), MAX_CALIBRATION_QUESTIONS)
        _fit(network, readings[held_out:], rng, on_progress)
    _calibrate(network.eval(), readings[:held_out], rng)
    return network


def _commonest_words(questions: Sequence[Features], limit: int) -> NDArray[np.uint64]:
    words, counts = np.unique(np.concatenate([q.words for q in questions]), return_counts=True)
    return np.sort(words[np.argsort(-counts, kind="stable")[:limit]])


def _fit(
    network: GuesserNetwork,
    readings: Sequence[Reading],
    rng: np.random.Generator,
    on_progress: Callable[[float], None],
) -> None:
    settings = network.settings
    updates = settings.epochs * math.ceil(len(readings) / settings.batch_size)
    updates = min(updates, settings.max_updates)
    optimizer = torch.optim.AdamW(
        network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, updates)
    for batch in islice(_batches(readings, settings.batch_size, rng), updates):
        loss = _loss(network(batch, _random_stops(batch, rng)), batch)
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        on_progress(schedule.last_epoch / updates)


def _calibrate(
    network: GuesserNetwork, readings: Sequence[Reading], rng: np.random.Generator
) -> None:
    """Rescale both paths on questions that gave no gradient, as the GRU overrates its own."""
    with torch.no_grad():
        clue_scores, gru_scores = network.scores(readings, _random_stops(readings, rng))
    scales = torch.ones(2, requires_grad=True)
    optimizer = torch.optim.LBFGS([scales], max_iter=12, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimizer.zero_grad()
        # The prior keeps the scales finite when a few questions are all answered rightly.
        prior = (scales - 1).square().sum() / len(readings)
        loss = _loss(scales[0] * clue_scores + scales[1] * gru_scores, readings) + prior
        loss.backward()
        return loss

    optimizer.step(objective)
    network.calibration.copy_(scales.detach())


def _batches(
    readings: Sequence[Reading], size: int, rng: np.random.Generator
) -> Iterator[list[Reading]]:
    """Yield epoch after epoch, in batches of similar length that waste little on padding."""
    lengths = np.array([len(reading.words) for reading in readings])
    while True:
        order = np.argsort(lengths + rng.uniform(0, 10, len(lengths)))
        for start in rng.permutation(np.arange(0, len(order), size)):
            yield [readings[i] for i in order[start : start + size]]


def _random_stops(batch: Sequence[Reading], rng: np.random.Generator) -> NDArray[np.int64]:
    lengths = np.array([[len(reading.words)] for reading in batch])
    shares = np.arange(STOPS_PER_QUESTION) + rng.random((len(batch), STOPS_PER_QUESTION))
    return (shares / STOPS_PER_QUESTION * lengths).astype(np.int64)


def _loss(logits: Tensor, batch: Sequence[Reading]) -> Tensor:
    labels = torch.tensor([int(reading.own_answer) for reading in batch])
    return nn.functional.cross_entropy(
        logits.flatten(0, 1), labels.repeat_interleave(logits.shape[1])
    )
