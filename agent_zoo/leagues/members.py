"""The work that a league hands out. Agents travel as saved files' bytes, so no disk is shared."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from stable_baselines3.common.callbacks import BaseCallback

from agent_zoo.common.seeds import Purpose, env_seed
from agent_zoo.common.storage import read_archive, write_archive
from agent_zoo.evaluation.scores import play_games
from agent_zoo.leagues.exact import exploitability, new_exploiter
from agent_zoo.leagues.folder import LeagueConfig
from agent_zoo.populations.diversity import DiversityBonus
from agent_zoo.populations.self_play import SelfPlay
from agent_zoo.runs.config import RunConfig
from agent_zoo.runs.loading import learner_class, training_game
from agent_zoo.runs.training import build_model, train_in_memory

_POOL_SIZE, _SNAPSHOTS = 2, 64  # A member meets its latest selves, of so many in its training.
_EXPLOITER_INTERVAL = 32_768  # Steps.


class Lesson(NamedTuple):
    """All that one new member trains from."""

    config: LeagueConfig
    seed: int
    members: Sequence[bytes]
    weights: Sequence[float]  # Of the members, as its opponents.
    parent: int | None  # The member whose weights it starts from.


def opened(saved: bytes) -> Any:
    snapshot = read_archive(io.BytesIO(saved))
    agent = learner_class(snapshot, Path("a member")).from_snapshot(snapshot)
    agent.play_as_trained()
    return agent


def _opponent(lesson: Lesson, pool: SelfPlay) -> dict[Any, float]:
    """The first members have only themselves to meet, or else random play."""
    share = lesson.config.self_play
    if not lesson.members:
        return dict.fromkeys(pool.snapshots, 1 / _POOL_SIZE) if share else {"random": 1.0}
    met = zip(lesson.members, lesson.weights)
    mixture = {opened(each): (1 - share) * weight for each, weight in met if weight and share < 1}
    return mixture | dict.fromkeys(pool.snapshots if share else (), share / _POOL_SIZE)


class _Exploiting(BaseCallback):
    """Keeps an exact exploiter up with the member."""

    def __init__(self, exploiter: Any) -> None:
        super().__init__()
        self._exploiter, self._due = exploiter, 0

    def _on_training_start(self) -> None:
        self._exploiter.follow(self.model)

    def _on_step(self) -> bool:
        if self.num_timesteps >= self._due:
            self._due = self.num_timesteps + _EXPLOITER_INTERVAL
            self._exploiter.update()
        return True


def _choose_way_of_playing(model: Any, run: RunConfig) -> None:
    """Play greedily only if a solver shows that to be no more exploitable."""
    values: list[Any] = []
    for greedy in (True, False):
        model.deterministic = greedy
        values.append(exploitability(run, model)[0])
    model.deterministic = None not in values and values[0] <= values[1]


def trained_member(lesson: Lesson) -> bytes:
    """Train a member, and return it without what only more training would need."""
    config, run = lesson.config, lesson.config.run.model_copy(update={"seed": lesson.seed})
    pool = SelfPlay(_POOL_SIZE)
    opponent = _opponent(lesson, pool)
    callbacks: list[BaseCallback] = [pool] if config.self_play else []
    if share := config.exploiter:
        exploiter = new_exploiter(run)
        opponent = {k: (1 - share) * w for k, w in opponent.items()} | {exploiter: share}
        callbacks.append(_Exploiting(exploiter))
    model = build_model(run, opponent=opponent)
    if lesson.parent is not None:
        model.set_parameters(io.BytesIO(lesson.members[lesson.parent]))
    if config.diversity and lesson.members:
        others = [opened(each) for each in lesson.members]
        model.reward_bonus = DiversityBonus(others, config.diversity, lesson.seed)
    assert run.steps
    model.deterministic = not model.may_sample
    pool.interval = max(run.steps * model.timesteps_per_step // _SNAPSHOTS, 1)
    train_in_memory(model, run, callbacks)
    if config.exploiter and model.may_sample:
        _choose_way_of_playing(model, run)
    model.training_game = training_game(run)
    saved = io.BytesIO()
    write_archive(model.snapshot().for_playing(), saved)
    return saved.getvalue()


def payoffs_against(config: LeagueConfig, member: bytes, others: Sequence[bytes]) -> list[float]:
    """Return half of what a member earns a game beyond each other one, over both seats."""
    run, own, margins = config.run, opened(member), []
    options, length = run.test_options, run.env_options.get("match_length", 1)
    # The same deals and starts for every pair, so that their luck cancels.
    seed = env_seed(Purpose.VALIDATION, run.seed)
    for other in map(opened, others):
        left, right = (
            play_games(one, run.game, config.games, seed, **options | {"opponent": two}).rewards
            for one, two in ((own, other), (other, own))
        )
        margins.append(float(left.mean() - right.mean()) / (2 * length))
    return margins
