"""The softmax of each row, for rows of a few columns."""

from torch import Tensor


def row_softmax(logits: Tensor) -> Tensor:
    """Take it on the transpose: along a few columns, torch's is several times as slow."""
    return logits.mT.softmax(-2).mT
