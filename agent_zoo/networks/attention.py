"""Causal linear attention, whose memory of a whole match has a fixed size."""

import torch
from torch import Tensor, nn

from agent_zoo.networks.linear import Linear

_SHORTEST, _LONGEST = 32, 2048  # The steps over which the first head forgets, and the last.


class LinearAttention(nn.Module):
    """Each head sorts steps softly into cells by their keys, and sums their values in each.

    A query reads the cells' mean value, shrunk towards zero while it rests on few steps, and how
    far it has left that prior behind.
    """

    decays: Tensor

    def __init__(self, inputs: int, heads: int, cells: int, values: int) -> None:
        super().__init__()
        self._shape = heads, cells, values + 1
        self.output_size, self.memory_size = heads * (values + 1), heads * cells * (values + 1)
        self.projection = Linear(inputs, heads * (2 * cells + values))
        spans = _SHORTEST * (_LONGEST / _SHORTEST) ** torch.linspace(0, 1, heads)
        self.register_buffer("decays", 1 - 1 / spans, persistent=False)

    def _projected(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return queries, keys and values as (head, column, row). The last value counts steps."""
        heads, cells, width = self._shape
        columns = self.projection(tokens).T.contiguous().view(heads, 2 * cells + width - 1, -1)
        queries, keys, values = columns.split([cells, cells, width - 1], 1)
        values = torch.cat([values, torch.ones_like(values[:, :1])], 1)
        return queries.softmax(1), keys.softmax(1), values

    @staticmethod
    def _shrunk(sums: Tensor) -> Tensor:
        return sums / (sums[..., -1:] + 1)

    def forward(self, tokens: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Take one step of each row, and return its outputs and its memory."""
        queries, keys, values = (
            each.permute(2, 0, 1).contiguous() for each in self._projected(tokens)
        )
        cells = memory.unflatten(1, self._shape) * self.decays[:, None, None]
        cells = cells.addcmul_(keys[..., None], values[:, :, None])
        return self._shrunk((queries[:, :, None] @ cells)[:, :, 0]).flatten(1), cells.flatten(1)

    def along(self, tokens: Tensor, memory: Tensor, recalled: Tensor, inherits: Tensor) -> Tensor:
        """Return the outputs along whole sequences, given `earlier_steps` of their ends."""
        sequences, steps = inherits.shape
        queries, keys, values = (
            each.unflatten(2, (steps, sequences)).permute(3, 0, 2, 1).contiguous()
            for each in self._projected(tokens)
        )
        clock, decays = torch.arange(steps, device=tokens.device), self.decays[:, None, None]
        faded = recalled[:, None] * decays ** (clock[:, None] - clock).clamp(0)
        kept = inherits[:, None, :, None] * decays ** (clock[:, None] + 1)
        sums = (queries @ keys.mT * faded) @ values
        sums = sums + kept * (queries @ memory.unflatten(1, self._shape))
        return self._shrunk(sums).permute(2, 0, 1, 3).flatten(0, 1).flatten(1)
