"""Trains one run, epoch by epoch, from wherever it last stopped."""

import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

import opponent_envs
from agent_zoo.common.encoding import decode
from agent_zoo.common.seeds import Purpose, env_seed
from agent_zoo.evaluation.scores import play_games, score_games, seated
from agent_zoo.learners.base import Learner
from agent_zoo.learners.scheduled import Budget
from agent_zoo.populations.drills import Drills
from agent_zoo.populations.self_play import SelfPlay
from agent_zoo.populations.variations import with_variations
from agent_zoo.registry import find_agent
from agent_zoo.runs.config import RunConfig
from agent_zoo.runs.folder import Result, RunFolder
from agent_zoo.runs.loading import training_game
from agent_zoo.runs.metrics import Epoch
from opponent_envs.toolkit import signature_of

_NO_STEP_LIMIT = 10**15
_SNAPSHOTS = 32  # Taken in the course of a self-play run.
_SET_BY_THE_RUN = {"policy", "env", "seed", "device"}
_VALIDATION_GAMES = 1000  # At most, each way, to choose how the final agent plays.


def build_model(config: RunConfig, device: str = "cpu", opponent: Any = None) -> Any:
    """Make the untrained model on its env, against the config's opponent unless given one."""
    algorithm = find_agent(config.agent).algorithm_class
    arguments = {name: decode(value, name) for name, value in config.arguments.items()}
    opponent = config.opponent_with({}) if opponent is None else opponent
    if count := config.variations:
        opponent = with_variations(config.game, opponent, count, config.seed, **config.env_options)
    options = {"opponent": opponent, **config.env_options}
    if algorithm.needs_labels(arguments):
        options["labels"] = True
    env = opponent_envs.make_vec_env(config.game, config.n_envs, per_agent=True, **options)
    derived = algorithm.run_arguments(env.num_envs, config.update_interval)
    _check_names(algorithm, arguments, {*_SET_BY_THE_RUN, *derived})
    policy = decode(config.policy, "policy")
    try:
        return algorithm(policy, env, seed=config.seed, device=device, **arguments, **derived)
    except TypeError as error:
        if not _is_ours(error):
            raise
        raise ValueError(f"a setting does not fit {config.algorithm}: {error}") from None


def _curriculum(config: RunConfig) -> list[BaseCallback]:
    return [Drills(config.drills, config.seed)] if config.drills else []


def train_in_memory(model: Any, config: RunConfig, callbacks: Sequence[BaseCallback] = ()) -> Any:
    """Give a new model the config's budget in steps, with no folder, log or tests."""
    assert config.steps
    check_budget(config, model)
    model.budget = Budget(steps := config.steps * model.timesteps_per_step)
    model.env.seed(env_seed(Purpose.TRAINING, config.seed))
    model.set_logger(Logger(None, []))
    return model.learn(steps, [*callbacks, *_curriculum(config)], log_interval=None)


def _is_ours(error: Exception) -> bool:
    """Tell whether no user's code had a part in an error, so that no traceback would help."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    libraries = ("agent_zoo.", "opponent_envs.", "torch.", "stable_baselines3.")
    return all(frame.f_globals.get("__name__", "").startswith(libraries) for frame in frames)


def _check_names(algorithm: Any, arguments: dict[str, Any], reserved: set[str]) -> None:
    parameters = signature_of(algorithm.__init__).parameters
    open_ended = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    allowed = sorted(n for n in parameters.keys() - {"self", *reserved} if not n.startswith("_"))
    for name in arguments:
        if name in reserved or not (open_ended or name in allowed):
            raise ValueError(
                f"{algorithm.__name__} has no setting {name!r}; it has {', '.join(allowed)}"
            )


def check_budget(config: RunConfig, model: Any) -> None:
    needed = model.timesteps_before_learning // model.timesteps_per_step
    if config.steps and config.steps <= needed:
        raise ValueError(
            f"{config.agent} would make no update in {config.steps:,} steps: its first comes "
            f"after {needed:,}. Give more --steps, or --set a smaller n_envs"
        )


class _Epochs(BaseCallback):
    """Ends an epoch each time its share of the budget is spent, and the run after the last."""

    model: Learner

    def __init__(
        self,
        config: RunConfig,
        folder: RunFolder,
        metrics: list[Epoch],
        on_epoch: Callable[[Epoch], None],
        sharing: int,
    ) -> None:
        super().__init__()
        self._config, self._folder, self._sharing = config, folder, sharing
        self._metrics, self._on_epoch = metrics, on_epoch
        self._started = time.monotonic() - (metrics[-1].seconds if metrics else 0)
        self._cpu_started = time.process_time() / sharing - (
            metrics[-1].cpu_seconds if metrics else 0
        )

    def _on_step(self) -> bool:
        config, model = self._config, self.model
        counts = model.timesteps_per_step
        steps, games = model.num_timesteps // counts, model._episode_num // counts
        spent = steps / config.steps if config.steps else games / (config.games or 1)
        while (
            len(self._metrics) < config.epochs and spent >= (len(self._metrics) + 1) / config.epochs
        ):
            self._end_epoch(steps, games)
        return len(self._metrics) < config.epochs

    def _end_epoch(self, steps: int, games: int) -> None:
        config, model, number = self._config, self.model, len(self._metrics) + 1
        if (last := number == config.epochs) and not model._n_updates and config.games:
            raise ValueError(f"{config.agent} made no update in {config.games:,} games: give more")
        model.training_game = training_game(config)
        model.choose_way_of_playing(
            min(config.final_games, _VALIDATION_GAMES) if last else config.test_games
        )
        seed = env_seed(Purpose.EPOCH_TEST, config.seed, number)
        played = play_games(model, config.game, config.test_games, seed, **config.test_options)
        epoch = Epoch(
            epoch=number,
            steps=steps,
            games=games,
            updates=model._n_updates,
            seconds=round(time.monotonic() - self._started, 2),
            cpu_seconds=round(time.process_time() / self._sharing - self._cpu_started, 2),
            mean_reward=round(float(played.rewards.mean()), 5),
            win_rate=round(float(np.mean(played.outcomes == 1)), 5),
        )
        self._metrics.append(epoch)
        self._folder.save_checkpoint(model.snapshot(), self._metrics)
        self._on_epoch(epoch)


def _pool(config: RunConfig, folder: RunFolder) -> SelfPlay | None:
    if not config.plays_itself:
        return None
    if config.steps is None:
        raise ValueError("self-play needs a budget in steps")
    return SelfPlay(folder=folder.pool)


def _prepared(config: RunConfig, folder: RunFolder, device: str) -> tuple[Any, SelfPlay | None]:
    """Return the untrained model and its pool, or raise if a setting is bad."""
    pool = _pool(config, folder)
    model = build_model(config, device, pool and config.opponent_with(pool.opponent))
    with warnings.catch_warnings(action="ignore"):  # Training has given its opponent's.
        seated(model, config.game, 1, **config.test_options)
    if not folder.weights_file.exists():
        check_budget(config, model)
    if pool and config.steps:
        pool.interval = max(config.steps * model.timesteps_per_step // _SNAPSHOTS, 1)
    return model, pool


def train(
    config: RunConfig,
    out: Path,
    resume: bool = False,
    device: str = "cpu",
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
) -> Result:
    """Train a run in `out`, or finish the one that is there, and return its final score."""
    with opened(config, out, resume, device, on_epoch) as (model, learning):
        if learning:
            model.learn(**learning)
    return RunFolder(out).result()


@contextmanager
def opened(
    config: RunConfig,
    out: Path,
    resume: bool,
    device: str,
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    sharing: int = 1,
) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Hold a run's folder, yield its model and `learn`'s arguments, if any are left, and score it.

    :param sharing: how many runs this process trains at once, and so divides its time among.
    """
    folder = RunFolder(out)
    folder.check_free_for(config, resume)
    # First, so that a bad setting fails at once.
    model, pool = _prepared(before := folder.playable(config), folder, device)
    with folder.claimed(config, resume):
        if folder.finished:
            folder.checkpoint()  # Raises if the weights are damaged.
            yield model, {}
            return
        if (config := folder.playable(config)) != before:
            model, pool = _prepared(config, folder, device)
        metrics: list[Epoch] = []
        counts = model.timesteps_per_step
        if folder.weights_file.exists():
            logging = {name: getattr(model, name) for name in ("tensorboard_log", "verbose")}
            snapshot, source = folder.checkpoint(), folder.weights_file
            model = model.from_snapshot(snapshot, model.env, source, device=model.device, **logging)
            metrics = [row for row in folder.metrics() if row.steps * counts <= model.num_timesteps]
        learning: dict[str, Any] = {}
        if len(metrics) < config.epochs:
            # A resumed run plays new games, not those of its first epoch again.
            model.env.seed(env_seed(Purpose.TRAINING, config.seed, len(metrics)))
            if not (model.tensorboard_log or model.verbose):
                model.set_logger(Logger(None, []))
            model.budget = Budget(*(n and n * counts for n in (config.steps, config.games)))
            left = (config.steps or _NO_STEP_LIMIT) * counts - model.num_timesteps
            epochs = _Epochs(config, folder, metrics, on_epoch, sharing)
            learning = {"total_timesteps": max(left, 1), "reset_num_timesteps": False}
            learning["callback"] = [*filter(None, [pool]), *_curriculum(config), epochs]
        yield model, learning
        seed = env_seed(Purpose.EVALUATION, 0)
        score = score_games(model, config.game, config.final_games, seed, **config.test_options)
        folder.save_result(
            mean_reward=score.mean_reward,
            interval=score.interval,
            win_rate=score.win_rate,
            games=score.games,
            match_length=score.match_length,
            deterministic=model.deterministic,
            parameters=model.weight_count(),
            diagnostics=model.diagnostics,
        )
