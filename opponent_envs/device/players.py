"""Asks the seated policies of games on a device: there if they can play there, else on the host.

An agent that can has `tensor_policy(device, rows, deterministic)`. It returns None or a function
of a `Turn` of tensors and the rows that play, which gives an action for every row.
"""

from dataclasses import fields
from typing import Any

import torch
from torch import Tensor

from opponent_envs.core.batch import Batch
from opponent_envs.core.policies import Policy
from opponent_envs.core.record import LEFT, RIGHT
from opponent_envs.core.turn import Turn
from opponent_envs.core.waiting import plain_model_policy
from opponent_envs.device.records import Records


class Players:
    def __init__(self, batch: Batch, records: Records) -> None:
        self._batch, self._lineups = batch, records["lineup"]
        self._on_device: dict[int, tuple[Policy, Any]] = {}  # By the id of a seat's policy.

    def take_seating(self) -> None:
        """Find out where each policy plays. One that stays seated keeps its memory."""
        known, self._on_device = self._on_device, {}
        for number, seat in enumerate(self._batch.seating.seats):
            rows = len(self._lineups) * self._batch.team_sizes[min(number, RIGHT)]
            for kind, policy in seat.policies.items():
                if id(policy) not in self._on_device:
                    found = known.get(id(policy))
                    found = found or (policy, self._moved(policy, rows, kind in seat.opened))
                    self._on_device[id(policy)] = found

    def _moved(self, policy: Any, rows: int, is_ours: bool) -> Any:
        seated, device = plain_model_policy(policy), self._lineups.device
        if not (seated and hasattr(model := seated.model, "tensor_policy")):
            return None
        # A caller's own agent stays where it is: a copy would not follow its later changes.
        model = model.frozen_copy(device) if is_ours else model
        return model.tensor_policy(device, rows, seated.deterministic)

    @property
    def are_on_device(self) -> bool:
        return all(moved for _, moved in self._on_device.values())

    def actions(self, side: int, turn: Turn, types: Tensor) -> Tensor:
        """Return an action for each row, given its type: -1 where it does not act."""
        seats, found = self._batch.seating.seats, dict[int, tuple[int, Any]]()
        lineups = self._lineups.repeat_interleave(len(types) // len(self._lineups))
        for number in range(side, RIGHT if side == LEFT else len(seats)):
            for kind, policy in seats[number].policies.items():
                rows = (types == kind) & (lineups == number) if side else types == kind
                earlier = found.get(id(policy), (kind, False))[1]
                found[id(policy)] = kind, rows | earlier
        actions, on_host = torch.zeros_like(types), None
        for key, (kind, rows) in found.items():
            policy, moved = self._on_device[key]
            if moved:
                actions = moved(turn, rows).where(rows, actions)
            elif (playing := rows.cpu().numpy()).any():
                on_host = on_host or _on_host(turn)
                asked = self._batch.ask(side, kind, policy, on_host, playing)
                actions[rows] = actions.new_tensor(asked)
        return actions


def _on_host(turn: Turn) -> Turn:
    arrays = {each.name: getattr(turn, each.name).cpu().numpy() for each in fields(turn)}
    return Turn(**arrays | {"masks": arrays["masks"].view("i1")})
