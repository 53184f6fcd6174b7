"""The networks of QMIX and QPLEX: each agent's values, and the team's through a mixer."""

import copy
import math

from torch import Tensor, nn

from agent_zoo.common.chunks import Chunks, has_choice, round_size
from agent_zoo.networks.differences import Differences
from agent_zoo.networks.mixers import Mixer
from agent_zoo.networks.team_policy import TeamPolicy, TeamShape
from agent_zoo.networks.towers import Tower


class MixedValues(TeamPolicy):
    """With `targets` it has target networks. Without, it learns returns over their running std."""

    every_row = False  # Whether agents with no choice are computed too, so that no shape varies.

    def __init__(
        self,
        shape: TeamShape,
        width: int,
        recurrent: bool,
        mixer: type[Mixer],
        differences: Differences | None = None,
        targets: bool = True,
    ) -> None:
        super().__init__()
        head_gain = 1 if targets else 0.01
        self.actor = Tower(shape.features, shape.actions, width, recurrent, head_gain, differences)
        self.mixer = mixer(shape.states, shape.agents, shape.actions)
        self.track_returns(persistent=not targets)
        self.has_targets = targets
        if targets:
            self.target_actor = copy.deepcopy(self.actor).requires_grad_(False)
            self.target_mixer = copy.deepcopy(self.mixer).requires_grad_(False)

    def copy_to_targets(self) -> None:
        self.target_actor.load_state_dict(self.actor.state_dict())
        self.target_mixer.load_state_dict(self.mixer.state_dict())

    def played(self, chunks: Chunks) -> Tensor:
        """Return the team's scaled value of the actions played."""
        return self._mixed(chunks, *_agent_values(chunks, self.every_row, self.actor))[0]

    def _mixed(self, chunks: Chunks, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return that from the agents' values, with each one's best value and best action."""
        best, choices = values.detach().where(chunks.masks, -math.inf).max(-1)
        played = values.gather(-1, chunks.actions[..., None])[..., 0]
        mixed = (chunks.states, played, played.detach() - best, chunks.actions)
        team = self.mixer(*(part.flatten(0, 1) for part in mixed))
        return team.view_as(chunks.rewards), best, choices

    def greedy(self, states: Tensor, best: Tensor) -> Tensor:
        """Return the team's value in the rewards' units, given (step, game, agent) best values."""
        team = self.mixer.greedy(states.flatten(0, 1), best.flatten(0, 1))
        return self.unscaled(team.view(best.shape[:2]))

    def evaluate(self, chunks: Chunks) -> tuple[Tensor, Tensor]:
        """Return the team's value of the actions played, and that of the best ones as a target."""
        if not self.has_targets:
            team, best, _ = self._mixed(chunks, *_agent_values(chunks, self.every_row, self.actor))
            return self.unscaled(team), self.greedy(chunks.states, best)
        values, targets = _agent_values(chunks, self.every_row, self.actor, self.target_actor)
        team, _, choices = self._mixed(chunks, values)
        # Double Q: the online network picks each action, and the target values it.
        chosen = targets.gather(-1, choices[..., None])[..., 0]
        gaps = chosen - targets.where(chunks.masks, -math.inf).amax(-1)
        mixed = (chunks.states, chosen, gaps, choices)
        return team, self.target_mixer(*(part.flatten(0, 1) for part in mixed)).view_as(team)


def _agent_values(chunks: Chunks, every_row: bool, *towers: Tower) -> list[Tensor]:
    """An agent with one allowed action, such as a fallen one, adds nothing to the mix."""
    masks, hidden = chunks.masks, chunks.hidden[0].flatten(0, 1)
    choosing, features = has_choice(masks), chunks.features.flatten(0, 2)
    if towers[0].memory_size:
        dones = chunks.dones.repeat_interleave(masks.shape[2], 1)
        outputs = (
            tower(features, hidden, [len(hidden)] * len(dones), dones)[0] for tower in towers
        )
        return [each.view(masks.shape) * choosing[..., None] for each in outputs]
    if every_row:
        return [
            tower(features, hidden)[0].view(masks.shape) * choosing[..., None] for tower in towers
        ]
    rows = choosing.flatten().nonzero()[:, 0]
    padded = nn.functional.pad(rows, (0, round_size(len(rows)) - len(rows)))
    blank = features.new_zeros(len(features), masks.shape[-1])
    features = features.index_select(0, padded)
    outputs = (tower(features, hidden)[0][: len(rows)] for tower in towers)
    return [blank.index_copy(0, rows, each).view(masks.shape) for each in outputs]
