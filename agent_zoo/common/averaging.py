"""A running average of the weights, which plays better than the latest ones at any moment."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor


class AveragedWeights:
    """The networks hold the latest weights while they train, and the average at all other times."""

    def __init__(self, weights: Sequence[Tensor]) -> None:
        self._weights = weights
        self.average = [each.detach().clone() for each in weights]
        self.latest = [each.detach().clone() for each in weights]
        self.training = False

    @torch.no_grad()
    def update(self, share: float) -> None:
        """Move the average this share of the way to the latest weights."""
        torch._foreach_lerp_(self.average, list(self._weights), share)

    @torch.no_grad()
    def restart(self) -> None:
        """Forget the past, since other weights have been loaded."""
        torch._foreach_copy_(self.average, list(self._weights))
        torch._foreach_copy_(self.latest, list(self._weights))

    def catch_up(self) -> None:
        """Restart if someone has changed the weights since training stopped."""
        if not self.training and not all(map(torch.equal, self._weights, self.average)):
            self.restart()

    @torch.no_grad()
    def _switch(self, training: bool) -> None:
        if not training:
            torch._foreach_copy_(self.latest, list(self._weights))
        torch._foreach_copy_(list(self._weights), self.latest if training else self.average)
        self.training = training

    @contextmanager
    def holding(self, training: bool) -> Iterator[None]:
        """Put the latest weights in the networks for a while, or the average."""
        if training == self.training:
            yield
            return
        self.catch_up()
        self._switch(training)
        try:
            yield
        finally:
            self._switch(not training)
