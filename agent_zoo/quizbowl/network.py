"""The content model: a GRU that reads word by word, beside a cumulative bag of clues."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from agent_zoo.quizbowl.evidence import TOTAL_EDGES, ClueWeights, SumEvidence, bin_of
from agent_zoo.quizbowl.features import WORD_SHAPES, Features, Kind
from agent_zoo.quizbowl.index import ClueIndex, look_up


class GuesserSettings(BaseModel):
    """The guesser's sizes and training schedule."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    bag_of_words: bool = True  # False leaves the bare GRU
    vocabulary: int = Field(300, ge=1, le=200_000)  # with more, the GRU memorises questions
    embedding: int = Field(64, ge=1, le=1024)
    hidden: int = Field(128, ge=1, le=1024)
    dropout: float = Field(0.1, ge=0, lt=1)
    epochs: int = Field(2, ge=1, le=1000)
    max_updates: int = Field(2500, ge=1)  # beyond this, more questions only enlarge the index
    batch_size: int = Field(32, ge=1)
    learning_rate: float = Field(5e-3, gt=0)
    weight_decay: float = Field(0.05, ge=0)


class Reading(NamedTuple):
    """A text as the network takes it."""

    words: NDArray[np.int32]  # per word: vocabulary entry, shape, rarity
    clues: NDArray[np.int32]  # see ClueIndex.find
    own_answer: int  # the answer under which the index holds this very text, or -1


class GuesserNetwork(nn.Module):
    """Scores every answer after any word.

    The GRU sees common words and the shape and rarity of all of them. It decides how much each
    word's clues count and how far to trust their sum so far, and adds its own answer scores.
    """

    def __init__(
        self, settings: GuesserSettings, vocabulary: NDArray[np.uint64], index: ClueIndex
    ) -> None:
        super().__init__()
        self.settings, self.vocabulary, self.index = settings, vocabulary, index
        self.words = nn.Embedding(len(vocabulary) + 1, settings.embedding)
        self.shapes = nn.Embedding(WORD_SHAPES, settings.embedding)
        self.rarities = nn.Embedding(len(TOTAL_EDGES) + 1, settings.embedding)
        self.gru = nn.GRU(settings.embedding, settings.hidden, batch_first=True)
        self.dropout = nn.Dropout(settings.dropout)
        self.answers = nn.Linear(settings.hidden, len(index.answer_sizes))
        self.clue_weights = ClueWeights()
        self.gates = nn.Linear(settings.hidden, len(Kind))
        self.trust = nn.Linear(settings.hidden + 1, 3)
        # Fitted after training: the inverse temperature, and the weight of the GRU's own scores.
        self.calibration = nn.Parameter(torch.ones(2), requires_grad=False)
        for embedding in (self.words, self.shapes, self.rarities):
            nn.init.normal_(embedding.weight, std=0.2)
        for head in (self.gates, self.trust):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)

    def read(self, text: Features, own_answer: int = -1) -> Reading:
        """Look up a text's words and clues. Give `own_answer` for a text that is in the index."""
        clues = self.index.find(text, indexed=own_answer >= 0)
        clues[:, 3] = bin_of(TOTAL_EDGES, clues[:, 3])
        entries, known = look_up(self.vocabulary, text.words)
        rarities = np.zeros(len(text.words), np.int32)
        token_clues = clues[clues[:, 1] == Kind.TOKEN]
        rarities[token_clues[:, 2]] = token_clues[:, 3] + 1
        words = np.stack([(entries + 1) * known, text.shapes, rarities], axis=1, dtype=np.int32)
        return Reading(words, clues, own_answer)

    def forward(self, readings: Sequence[Reading], stops: NDArray[np.int64]) -> Tensor:
        """Return logits (text, stop, answer) after the words `stops`: ascending, counted from 0."""
        clue_scores, gru_scores = self.scores(readings, stops)
        return self.calibration[0] * clue_scores + self.calibration[1] * gru_scores

    def scores(
        self, readings: Sequence[Reading], stops: NDArray[np.int64]
    ) -> tuple[Tensor, Tensor]:
        """Return the two paths' shares of the logits, before calibration."""
        texts = [torch.from_numpy(reading.words) for reading in readings]
        words, shapes, rarities = nn.utils.rnn.pad_sequence(texts, batch_first=True).unbind(-1)
        inputs = self.words(words) + self.shapes(shapes) + self.rarities(rarities)
        states, _ = self.gru(inputs)
        at_stops = states[torch.arange(len(readings))[:, None], torch.from_numpy(stops)]
        gru_scores = self.answers(self.dropout(at_stops))
        if not self.settings.bag_of_words:
            return torch.zeros_like(gru_scores), gru_scores

        evidence = self._evidence(readings, stops, self.gates(states).sigmoid() * 2)
        progress = torch.from_numpy(np.log((stops[..., None] + 1) / 50, dtype=np.float32))
        linear, concave, size = self.trust(torch.cat([at_stops, progress], -1)).split(1, -1)
        log_sizes = torch.from_numpy(np.log1p(self.index.answer_sizes, dtype=np.float32))
        slope = 0.5 * linear.exp() + (1 + concave) * (1 + evidence.abs()).rsqrt()
        return slope * evidence + size * log_sizes, gru_scores

    def _evidence(
        self, readings: Sequence[Reading], stops: NDArray[np.int64], gates: Tensor
    ) -> Tensor:
        sizes = [len(reading.clues) for reading in readings]
        text = np.repeat(np.arange(len(readings)), sizes)
        own_answer = np.repeat([reading.own_answer for reading in readings], sizes)
        row, kind, position, total_bin = np.concatenate([r.clues for r in readings]).T
        # A clue belongs to the first stop at or after its word; later ones get it by the cumsum.
        length = gates.shape[1]
        flat_stops = (stops + length * np.arange(len(readings))[:, None]).ravel()
        word = text * length + position
        slot = np.searchsorted(flat_stops, word)
        heard = position <= stops[text, -1]
        clues = np.stack([row, kind, total_bin, slot, own_answer], axis=1, dtype=np.int32)[heard]
        clue_gates = gates.flatten().index_select(
            0, torch.from_numpy((word * len(Kind) + kind)[heard])
        )
        sums = SumEvidence.apply(clue_gates, self.clue_weights(), clues, self.index, stops.size)
        return sums.view(*stops.shape, -1).cumsum(1)
