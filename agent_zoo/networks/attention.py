"""Causal linear attention, whose memory of a whole match has a fixed size."""

import torch
from torch import Tensor, nn

from agent_zoo.networks.linear import Linear

_FASTEST, _SLOWEST = 0.6, 0.005  # The share of a cell that a step replaces, by head.
MAX_STEPS = 64  # Of a sequence. Over more, the share that a cell keeps could underflow.


class LinearAttention(nn.Module):
    """Each head sorts steps softly into cells by their keys, and keeps a running sum in each.

    A cell fades only as it is written to, so a rare situation is remembered for long.

    A query reads the cells' mean value, shrunk towards zero while it rests on few steps, and how
    far it has left that prior behind.
    """

    rates: Tensor

    def __init__(self, inputs: int, heads: int, cells: int, values: int) -> None:
        super().__init__()
        self._shape = heads, cells, values + 1
        self.output_size, self.memory_size = heads * (values + 1), heads * cells * (values + 1)
        self.projection = Linear(inputs, heads * (2 * cells + values))
        rates = _FASTEST * (_SLOWEST / _FASTEST) ** torch.linspace(0, 1, heads)
        self.register_buffer("rates", rates[:, None], persistent=False)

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
        cells = memory.unflatten(1, self._shape) * (1 - self.rates * keys)[..., None]
        cells = cells.addcmul_(keys[..., None], values[:, :, None])
        return self._shrunk((queries[:, :, None] @ cells)[:, :, 0]).flatten(1), cells.flatten(1)

    def along(self, tokens: Tensor, memory: Tensor, recalled: Tensor, inherits: Tensor) -> Tensor:
        """Return the outputs along whole sequences, given `earlier_steps` of their ends."""
        sequences, steps = inherits.shape
        queries, keys, values = (
            each.unflatten(2, (steps, sequences)).permute(3, 0, 2, 1).contiguous()
            for each in self._projected(tokens)
        )
        # As logs, since a quotient's gradient would square the share that is kept, and underflow.
        log_kept = (keys * -self.rates[:, None]).log1p().cumsum(2)
        queries = queries * log_kept.exp()
        sums = (queries @ (keys * (-log_kept).exp()).mT * recalled[:, None]) @ values
        sums = sums + inherits[:, None, :, None] * (queries @ memory.unflatten(1, self._shape))
        return self._shrunk(sums).permute(2, 0, 1, 3).flatten(0, 1).flatten(1)
