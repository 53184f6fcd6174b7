"""An agent in a seat of games on its own device."""

from typing import TYPE_CHECKING, Any

from torch import Tensor

if TYPE_CHECKING:
    from agent_zoo.learners.playing import Player


class TensorSeat:
    """Acts for every row, so that no shape varies. Only the playing rows' memory moves on."""

    def __init__(self, agent: Player, rows: int, deterministic: bool) -> None:
        self._agent, self._deterministic = agent, deterministic
        self._memory = agent.blank_memory(rows) if agent._has_memory else None

    def __call__(self, turn: Any, playing: Tensor) -> Tensor:
        agent, seen = self._agent, (turn.observations, turn.masks)
        memory = (*self._memory, turn.match_start) if self._memory else ()
        with agent._playing_weights():
            if self._deterministic:
                actions, *hidden = agent._greedy(*seen, *memory)
            else:
                actions, *hidden = agent._sampled(*seen, turn.uniforms, *memory)
        if self._memory:
            kept, previous_actions = self._memory
            kept.copy_(hidden[0].where(playing[:, None], kept))
            previous_actions.copy_(actions.where(playing, previous_actions))
        return actions
