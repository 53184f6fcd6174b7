"""Trains several DQNs at once, with their small updates done as one over stacked networks."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor

from agent_zoo.common.tracing import Traces
from agent_zoo.learners.dqn import OpponentDQN


class _Stack:
    """A stand-in learner whose weights and optimiser's state have a row for each member.

    The members' own are views of those rows, so each still acts, saves and is scored by itself.
    """

    def __init__(self, members: Sequence[OpponentDQN]) -> None:
        self._members = members
        self._whole = whole = members[0].frozen_copy()
        for name in ("_flat", "_target_flat"):
            flats = [getattr(member, name) for member in members]
            rows = torch.stack([flat.vector.data for flat in flats])
            getattr(whole, name).move_to(rows)
            for flat, row in zip(flats, rows):
                flat.move_to(row)
        for model in (whole, *members):
            model._traces = Traces()  # Earlier ones read the weights where they lay.
        for shared, states in zip(_states(whole), zip(*map(_states, members))):
            for name, value in states[0].items():
                shared[name] = (
                    torch.stack([s[name] for s in states]) if value.ndim else value.clone()
                )
                for row, state in enumerate(states if value.ndim else ()):
                    state[name] = shared[name][row]
        self._counters = [state["step"] for m in members for state in _states(m) if "step" in state]

    def update(self) -> None:
        whole, first = self._whole, self._members[0]
        count, size = first._updates_due, first.batch_size
        whole.num_timesteps = first.num_timesteps
        _group(whole)["lr"] = _group(first)["lr"]
        samples = zip(*(member._samples(count, size) for member in self._members))
        losses = whole._optimize(([*map(np.stack, zip(*each))] for each in samples), size)
        for member, loss in zip(self._members, losses):
            member._note_updates(count, loss)
        for counter in self._counters:
            counter += count


def _group(model: OpponentDQN) -> dict[str, Any]:
    return model.policy.optimizer.param_groups[0]


def _states(model: OpponentDQN) -> list[dict[str, Tensor]]:
    return [model.policy.optimizer.state[weights] for weights in _group(model)["params"]]


def _phase(model: Any) -> Hashable:
    """Return what is equal among the learners that can now take one update together."""
    elementwise = ("Adam", "AdamW", "Adagrad", "RMSprop", "CentredRMSprop")
    if type(model) is not OpponentDQN or type(model.policy.optimizer).__name__ not in elementwise:
        return id(model)
    # Its first update makes the optimiser's state.
    ready = model._traces and model._n_updates and model._updates_due and model._can_sample
    return (model._n_updates, model._updates_due, _group(model)["lr"]) if ready else id(model)


class Stacker:
    """Updates learners that differ only in their seeds."""

    def __init__(self) -> None:
        self._stacks: dict[tuple[int, ...], _Stack] = {}

    def update(self, models: Sequence[Any]) -> None:
        """Take the update that each is due: together, those that are equally far on."""
        with ExitStack() as contexts:
            groups, stacks = defaultdict(list), {}
            for model in models:
                contexts.enter_context(model._updating())
                groups[_phase(model)].append(model)
            for members in groups.values():
                if len(members) == 1:
                    members[0]._update()
                    continue
                key = tuple(map(id, members))
                stacks[key] = self._stacks.get(key) or _Stack(members)
                stacks[key].update()
            self._stacks = stacks
