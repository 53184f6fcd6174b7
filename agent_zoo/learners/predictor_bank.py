"""A learner for rock-paper-scissors: it predicts the next throw, and plays what beats it."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from agent_zoo.common.reader import Observations, Step
from agent_zoo.common.schedules import Decay
from agent_zoo.common.soap import Soap
from agent_zoo.common.tracing import Function
from agent_zoo.learners.base import Learner
from agent_zoo.learners.settings import Settings, setting
from agent_zoo.networks import predictors
from agent_zoo.networks.linear import Linear
from agent_zoo.networks.predictors import ANONYMOUS, MOVES, STATE, VOTES
from agent_zoo.networks.team_policy import Memory
from opponent_envs.toolkit import layout_of

_LAST_THROW = [f"{who}_0_{m}" for who in ("own", "opponent") for m in ("rock", "paper", "scissors")]
_ANONYMOUS_WIDTH = 24
_TRUST_DECAY = 0.99
# After the bank's state: how much likelier the familiar network has found the game so far than the
# anonymous one, in nats, and what each next move would add to that.
_TRUST = 1 + MOVES


class PredictorBankSettings(Settings):
    n_steps: int = setting(4, "steps of each game between updates.", ge=1, le=1_000_000)
    width: int = setting(96, "units in each hidden layer, for each move.", ge=1, le=4096)
    batch_size: int = setting(1024, "throws in each update.", ge=1, le=1_000_000)
    buffer_size: int = setting(100_000, "throws kept to train on: 3 KB each.", ge=1, le=5_000_000)
    sharpness: float = setting(60, "it samples a softmax of its payoffs times this.", gt=0, le=1e6)


class VoteCounter(nn.Module):
    """Turns the last `inputs` of (row, move, vote) into logits, treating all moves alike."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.first, self.second = Linear(inputs, width), Linear(MOVES * width, width)
        self.head = Linear(width, 1)

    def forward(self, votes: Tensor) -> Tensor:
        rows = votes.flatten(0, 1)[:, -self.first.in_features :].contiguous()
        hidden = self.first(rows).relu_().unflatten(0, (-1, MOVES))
        beside = torch.cat([hidden, hidden.roll(1, 1), hidden.roll(2, 1)], 2)
        return self.head(self.second(beside.flatten(0, 1)).relu_()).view(-1, MOVES)


class Forecasters(nn.Module):
    """One network knows which predictor cast each vote, and so learns its opponents' habits.

    The other does not, so all that it learns holds for strangers too.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.familiar = VoteCounter(VOTES, width)
        self.anonymous = VoteCounter(ANONYMOUS, _ANONYMOUS_WIDTH)

    def forward(self, votes: Tensor) -> Tensor:
        """Return the logits of the opponent's move, as (network, move, row)."""
        return torch.stack([self.familiar(votes).T, self.anonymous(votes).T])


class PredictorBank(Learner):
    """Weighs 112 simple predictors of either player's next move by how well each has done.

    Two networks turn their votes into the opponent's next move, and it trusts the one that has
    lately done better. They learn from the throws that follow, with neither labels nor rewards.
    """

    settings_class: ClassVar[type[Any]] = PredictorBankSettings
    family = "PredictorBank"
    default_rate = Decay(5e-3, 1000)
    _scores_in_torch = False
    features_read = _LAST_THROW
    memory_size = STATE.itemsize // 4 + _TRUST
    settings: PredictorBankSettings
    _buffer: tuple[Tensor, Tensor] | None = None
    _stored = 0

    def make_policy(self) -> nn.Module:
        layout = layout_of(self.observation_space)
        if layout is None or not {*_LAST_THROW} <= {*layout.names}:
            raise ValueError("PredictorBank plays rock-paper-scissors, on the game's own features")
        self._columns = [layout.index(name) for name in _LAST_THROW]
        return Forecasters(self.settings.width)

    def _make_optimizer(self, weights: list[nn.Parameter]) -> torch.optim.Optimizer:
        return Soap(weights, self.lr_schedule(1))

    def _last_throws(self, features: Tensor) -> Tensor:
        """Return (row, player), with -1 before a game's first throw."""
        strongest, moves = features[:, self._columns].view(-1, 2, MOVES).max(2)
        return moves.masked_fill(strongest <= 0, -1)

    def scores(self, features: Tensor, masks: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """The memory is the bank's state, and is updated in place."""
        state, votes = memory.hidden.cpu(), np.empty((len(features), MOVES, VOTES), np.float32)
        throws, floats = self._last_throws(features).cpu().numpy(), state.numpy()
        predictors.observe(floats[:, :-_TRUST].view(STATE)[:, 0], throws, votes)
        self._votes = torch.as_tensor(votes, device=self.device)
        familiar, anonymous = self.policy(self._votes).log_softmax(1)
        lead, gains, moves = floats[:, -_TRUST], floats[:, -MOVES:], throws[:, 1]
        lead[:] = _TRUST_DECAY * lead + gains[np.arange(len(moves)), moves] * (moves >= 0)
        gains[:] = (familiar - anonymous).T.detach().cpu().numpy()
        trust = torch.as_tensor(lead.copy(), device=self.device).sigmoid()
        probs = anonymous.exp().lerp(familiar.exp(), trust).T
        payoffs = probs.roll(1, 1) - probs.roll(-1, 1)
        return (self.settings.sharpness * payoffs).where(masks, -torch.inf), state.to(self.device)

    def _scored(self, features: Tensor, masks: Tensor, *memory: Tensor) -> tuple[Tensor, ...]:
        if not memory:
            return self.scores(features, masks, self.blank_memory(len(masks)))
        hidden = memory[0].cpu().numpy().copy()  # NumPy's is several times as fast as torch's.
        hidden[memory[2].cpu().numpy()] = 0
        return self.scores(features, masks, Memory(torch.from_numpy(hidden), memory[1]))

    def _decided(self, decide: Function, *arrays: np.ndarray) -> list[np.ndarray]:
        return self._called(decide, arrays)  # A trace would not see the bank's kernel.

    def store(self, observations: Observations, actions: Any, step: Step) -> None:
        size = self.settings.buffer_size
        if self._buffer is None:
            votes = torch.empty(size, MOVES, VOTES, dtype=torch.float16, device=self.device)
            self._buffer = votes, torch.empty(size, dtype=torch.int64, device=self.device)
        moves = self._last_throws(step.observations.features)[:, 1]
        rows = (moves >= 0).nonzero()[:size, 0]
        # Once it is full, in a random place: the games keep step, and older throws must last.
        room = size - len(rows)
        first = self._stored if self._stored <= room else int(self.rng.integers(room + 1))
        for kept, new in zip(self._buffer, (self._votes, moves)):
            kept[first : first + len(rows)] = new.index_select(0, rows)
        self._stored = max(self._stored, first + len(rows))

    def train(self) -> None:
        if self._buffer is None or not self._stored:
            return
        (index,) = self._tensors(self.rng.integers(self._stored, size=self.settings.batch_size))
        votes, moves = (kept.index_select(0, index) for kept in self._buffer)
        logits = self.policy(votes.float())
        loss = self.optimizer_step(functional.cross_entropy(logits, moves.expand(2, -1)))
        self.logger.record_mean("train/cross_entropy", loss)
