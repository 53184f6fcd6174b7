"""The rounds of a team learner whose games are on its device. It is read only between them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import isfunction
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from torch import Tensor
from torch.utils._pytree import tree_leaves

from agent_zoo.common.on_device import DeviceDraws
from agent_zoo.common.optimizers import finite_loss
from agent_zoo.common.soap import Soap
from agent_zoo.common.tensor_team import TensorReader, TensorTeam
from opponent_envs.toolkit import LEFT

if TYPE_CHECKING:
    from agent_zoo.learners.team import TeamLearner

_LOSS = "loss"  # Among the figures: the mean of all, only to see that it is finite.


class Resident:
    """Serves one call of `learn`. Neither a rollout nor an update reads from the device."""

    def __init__(self, learner: TeamLearner, team: TensorTeam) -> None:
        self._learner, self._games, self._device = learner, team.tensors.games, team.tensors.device
        replaced = any(isfunction(getattr(type(learner), name, None)) for name in vars(learner))
        ours = type(learner).__module__.startswith("agent_zoo.") and not replaced
        by_game = getattr(learner.settings, "per_game_returns", False)
        self.reader = TensorReader(team, by_game, dense=ours)
        self.draws = DeviceDraws(learner.rng, self._device)
        self._varying: dict[str, tuple[Callable[[], float], Tensor]] = {}
        self._figures: dict[tuple[str, bool], list[Tensor]] = defaultdict(list)

    def varying(self, name: str, value: Callable[[], float]) -> Tensor:
        """Return a tensor that holds `value()`, as it is at the start of each rollout or update."""
        if name not in self._varying:
            self._varying[name] = value, torch.full((), float(value()), device=self._device)
        return self._varying[name][1]

    def note(self, name: str, figure: Tensor, is_diagnostic: bool = False) -> None:
        """Keep a figure, to be read with the others once the update is over."""
        self._figures[name, is_diagnostic].append(figure.detach().float())

    def note_loss(self, loss: Tensor) -> Tensor:
        self.note(_LOSS, loss)
        return loss.detach()

    def _run(self, work: Callable[[], Any]) -> Any:
        for value, tensor in self._varying.values():
            tensor.fill_(value())
        return work()

    def collect(self, callback: BaseCallback) -> bool:
        """Play a whole rollout, and then tell the callback of each of its steps."""
        learner, games = self._learner, self._games.size
        learner._note_progress()
        callback.on_rollout_start()
        endings, narrowed = self._run(self._play)
        self._note_episodes(endings, narrowed)
        agents = learner.shape.agents
        for dones in learner._per_row(endings[:, 0].view(-1, games) > 0).cpu().numpy():
            learner._episode_num += int(np.count_nonzero(dones)) // agents
            learner._count(games)
            callback.update_locals({"games": games, "dones": dones})
            if not callback.on_step():
                return False
        callback.on_rollout_end()
        return True

    @torch.no_grad()
    def _play(self) -> tuple[Tensor, Tensor]:
        """Return each step's endings, and whether the masks have narrowed a choice."""
        learner, endings, masks = self._learner, list[Tensor](), []
        for _ in range(learner.settings.n_steps):
            observations = learner._observations
            actions = learner.act(observations)
            bonus = learner.reward_bonus and self._bonus(learner.reward_bonus, actions)
            read = self.reader.step(*(results := self.reader.play(actions)))
            if bonus is not None:
                read = read._replace(rewards=read.rewards + bonus)
            learner.store(observations, actions, step := learner._step_as_inputs(read))
            learner._observations = step.observations
            learner._memory = learner._memory.wiped(learner._per_row(step.dones))
            played, outcomes = self._games.played, results[3][LEFT]
            endings += played.ended, played.returns[:, LEFT], played.lengths, outcomes
            masks.append(observations.masks)
        allowed = torch.stack(masks).sum(2)
        columns = torch.stack([torch.cat(endings[k::4]).double() for k in range(4)], 1)
        return columns, ((allowed > 1) & (allowed < learner.shape.actions)).any()

    def _bonus(self, bonus: Callable[..., Any], actions: Tensor) -> Tensor:
        arrays = (each.cpu().numpy() for each in (*self.reader.observe()[:2], actions))
        return torch.as_tensor(bonus(*arrays), device=self._device)

    def _note_episodes(self, endings: Tensor, narrowed: Tensor) -> None:
        learner, ended = self._learner, endings[endings[:, 0] > 0]
        learner.needs_masks = learner.needs_masks or bool(narrowed)
        assert learner.ep_info_buffer is not None and learner.ep_success_buffer is not None
        for _, reward, length, outcome in ended[-learner._stats_window_size :].tolist():
            learner.ep_info_buffer.append({"r": reward, "l": int(length)})
            learner.ep_success_buffer.append(outcome == 1)

    def update(self) -> None:
        """Train on the rollout. If a loss is not finite, the whole update is taken back."""
        learner, optimizer = self._learner, self._learner.policy.optimizer
        updates, stepped = learner._n_updates, set(optimizer.state)
        changing = [*learner.policy.parameters(), *learner.policy.buffers()]
        changing += tree_leaves([*optimizer.state.values()])
        with torch.no_grad():
            before = torch._foreach_mul(floats := [t for t in changing if t.is_floating_point()], 1)
        with self._without_reads(optimizer):
            names, figures, count = self._run(self._train)
        figures = dict(zip(names, figures.tolist()))
        try:
            finite_loss(torch.tensor(figures.pop((_LOSS, False), 0.0)), learner.num_timesteps)
        except FloatingPointError:
            with torch.no_grad():
                torch._foreach_copy_(floats, before)
            for weights in optimizer.state.keys() - stepped:
                del optimizer.state[weights]
            raise
        learner._n_updates = updates + count
        for (name, is_diagnostic), figure in figures.items():
            learner._publish(name, figure, is_diagnostic)
        if isinstance(optimizer, Soap):
            optimizer.change_due_bases(updates, learner._n_updates)

    @contextmanager
    def _without_reads(self, optimizer: torch.optim.Optimizer) -> Iterator[None]:
        self._rate = (group := optimizer.param_groups[0])["lr"]
        rate = self.varying("learning_rate", lambda: self._rate)
        group.update(lr=rate, capturable=isinstance(optimizer, Soap))
        try:
            yield
        finally:
            group.update(lr=self._rate, capturable=False)

    def _train(self) -> tuple[list[tuple[str, bool]], Tensor, int]:
        """Return the figures' names and means, and the number of updates."""
        learner, updates = self._learner, self._learner._n_updates
        learner.train()
        figures, self._figures = self._figures, defaultdict(list)
        means = [torch.stack(each).mean() for each in figures.values()]
        return (
            [*figures],
            torch.stack(means) if means else torch.zeros(0),
            learner._n_updates - updates,
        )
