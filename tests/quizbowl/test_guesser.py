import shutil

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import agent_zoo
from agent_zoo.quizbowl.evidence import COUNT_EDGES, SIZE_EDGES, TOTAL_EDGES, SumEvidence
from agent_zoo.quizbowl.features import Kind, featurize, tokens
from agent_zoo.quizbowl.index import ClueIndex
from tests.quizbowl import invented

WORDS = [*invented.questions()[0]["text"].split(), "—", "Owl's", "far-off.", "\x00", "1848"]


@pytest.fixture(scope="module")
def guesser(prepared):
    return agent_zoo.load_guesser(str(prepared[0]))


def test_answers_new_questions_once_the_clues_come(guesser):
    rows = invented.questions(5, seed=1)
    assert guesser.guess([row["text"] for row in rows]) == [row["answer"] for row in rows]
    filler = guesser.rank([" ".join(row["text"].split()[:8]) for row in rows])
    assert filler.probabilities[:, 0].mean() < 0.6


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(*[st.lists(st.sampled_from(WORDS), min_size=1, max_size=12)] * 2)
def test_no_output_depends_on_a_later_word_or_another_text(guesser, start, rest):
    (alone,) = guesser.trace([" ".join(start)])
    _, longer = guesser.trace([" ".join(rest), " ".join(start + rest)])
    np.testing.assert_allclose(longer.probabilities[: len(start)], alone.probabilities, atol=1e-5)


def test_odd_texts(guesser):
    assert guesser.guess([]) == []
    assert set(guesser.guess(["", "  ", "?!"])) <= set(invented.ANSWERS)
    with pytest.raises(TypeError, match="list of strings"):
        guesser.guess("one text")
    with pytest.raises(ValueError, match="at most 1,000 words"):
        guesser.guess(["w " * 1001])


def test_tokens_ignore_case_accents_and_possessives():
    assert tokens("Mélusar\u2019s far-off OWL.") == ["melusar", "far", "off", "owl"]


def test_evidence_and_its_gradients_by_hand():
    texts = [featurize(text) for text in ("owl", "owl", "owl", "hen")]
    index = ClueIndex.build(texts, np.array([0, 0, 1, 1]), [featurize("a"), featurize("b")])
    ((row, kind, _, total),) = index.find(texts[0], indexed=True)
    assert (kind, total) == (Kind.TOKEN, 2)
    assert len(index.find(texts[3], indexed=True)) == 0  # Only that question holds "hen".

    table = torch.zeros(len(Kind), len(TOTAL_EDGES), len(COUNT_EDGES), len(SIZE_EDGES))
    table[0, 0, :2, 0] = torch.tensor([10.0, 100.0])  # The weights of counts 1 and 2.
    gates = torch.tensor([2.0, 3.0, 5.0], requires_grad=True)
    clues = np.array([[row, 0, 0, slot, own] for slot, own in enumerate([-1, 0, 1])], np.int32)
    sums = SumEvidence.apply(gates, table.requires_grad_(), clues, index, 3)
    assert sums.tolist() == [[200, 20], [30, 30], [500, 0]]
    (sums * torch.tensor([1.0, -2.0])).sum().backward()
    assert gates.grad.tolist() == [80, -10, 100]
    assert table.grad[0, 0, :2, 0].tolist() == [-4 + 3 - 6, 2 + 5]


def test_damaged_files_are_refused(prepared, tmp_path):
    folder = shutil.copytree(prepared[0], tmp_path / "copy")
    weights, config = folder / "guesser.safetensors", folder / "guesser.json"
    arrays = safetensors.numpy.load(weights.read_bytes())
    arrays["index.answers"] = arrays["index.answers"] + 1
    for content in (safetensors.numpy.save(arrays), b"cut"):
        weights.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            agent_zoo.load_guesser(folder)
    config.write_text(config.read_text("utf-8").replace('"version":1', '"version":2'), "utf-8")
    with pytest.raises(ValueError, match="version"):
        agent_zoo.load_guesser(folder)
    with pytest.raises(FileNotFoundError, match="prepare"):
        agent_zoo.load_guesser(tmp_path)
