"""Plays an agent on fresh games and scores it."""

import math
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from agent_zoo.common.seeds import Purpose, env_seed
from agent_zoo.common.training_game import TrainingGame, training_game_of
from opponent_envs.toolkit import LEFT, REGISTRY, RUNNING, Batch, Playing, Unstated, find, loaded

MAX_GAMES = 10**7
_GAMES_AT_ONCE = 1024
ExpectedRewards = Callable[[np.ndarray], np.ndarray]


class Played(NamedTuple):
    rewards: np.ndarray
    outcomes: np.ndarray
    steps: np.ndarray
    game_rewards: np.ndarray  # (episode, game), or no columns for a game without a data set.
    items: np.ndarray  # The item of the data set that each of those games played.


@dataclass(frozen=True)
class Score:
    """How an agent did. Each figure is for an episode: a match, if `match_length` is over 1."""

    mean_reward: float
    interval: tuple[float, float]  # 95%, for the mean reward.
    win_rate: float
    tie_rate: float
    loss_rate: float
    mean_steps: float
    games: int  # The episodes played.
    match_length: int = 1

    @property
    def reward_per_game(self) -> float:
        return self.mean_reward / self.match_length


def margin(values: ArrayLike) -> float:
    """Return the half-width of Student's 95% interval for the mean; NaN for a single value."""
    sample = np.asarray(values, float)
    if len(sample) < 2:
        return math.nan
    return float(stdtrit(len(sample) - 1, 0.975) * sample.std(ddof=1) / math.sqrt(len(sample)))


def reward_margin(played: Played) -> float:
    """Return the half-width of the 95% interval for the mean reward.

    Games that replay one item of a data set, such as a question, are not independent evidence.
    The errors are then clustered both by episode and by item (Cameron, Gelbach and Miller, 2011).
    """
    if not played.items.size:
        return margin(played.rewards)
    errors = played.game_rewards - played.game_rewards.mean()
    items = np.unique(played.items, return_inverse=True)[1].reshape(errors.shape)
    episodes = np.indices(errors.shape)[0]
    both = np.unique(episodes * (items.max() + 1) + items, return_inverse=True)[1]
    by_episode, by_item, by_both = (
        np.square(np.bincount(clusters.ravel(), errors.ravel())).sum()
        for clusters in (episodes, items, both)
    )
    if (count := min(len(errors), int(items.max()) + 1)) < 2:
        return margin(played.rewards)
    variance = max(by_episode + by_item - by_both, by_episode) * count / (count - 1)
    return float(stdtrit(count - 1, 0.975) * math.sqrt(variance) / len(errors))


def seated(
    agent: Any, env_id: str, size: int, deterministic: bool | None = None, **options: Any
) -> Batch:
    """Return a batch with the agent on the left, under the game's evaluation options."""
    entry = find(env_id)
    setup = entry.setup(**dict(entry.game_class.evaluation_options) | options)
    if agent is None or setup.opponent is None:
        raise ValueError("an evaluation needs both an agent and an opponent")
    itself = setup.opponent is agent
    if not hasattr(agent := loaded(agent), "predict"):
        return setup.batch(size, agent)
    way = unstated_way(env_id) if deterministic is None else bool(deterministic)
    # Two models that state no way of playing must meet on equal terms.
    if itself or (_states_no_way(agent) and _states_no_way(setup.opponent)):
        setup = replace(setup, opponent=Playing(agent if itself else setup.opponent, way))
    return setup.batch(size, Playing(agent, way))


def unstated_way(env_id: str) -> Unstated:
    """Return how an agent that states no way of playing is scored: greedily, in most games."""
    return Unstated(not find(env_id).game_class.needs_sampling)


def _states_no_way(player: Any) -> bool:
    stated = hasattr(type(player), "deterministic") or hasattr(player, "deterministic")
    return hasattr(player, "predict") and not stated


def rounds(agent: Any, env_id: str, games: int, seed: int, **options: Any) -> Iterator[Batch]:
    """Yield one batch, reset anew each time, until it has held at least `games` games."""
    if not 2 <= games <= MAX_GAMES:
        raise ValueError(f"play 2 to {MAX_GAMES:,} games, not {games}")
    at_once = min(_GAMES_AT_ONCE, find(env_id).game_class.max_games)
    count = math.ceil(games / at_once)
    batch = seated(agent, env_id, math.ceil(games / count), **options)
    for number in range(count):
        batch.reset(None if number else seed)
        yield batch


def play_games(agent: Any, env_id: str, games: int, seed: int, **options: Any) -> Played:
    """Play one episode in each of `games` slots, so that short games are not favoured."""
    columns = []
    for batch in rounds(agent, env_id, games, seed, **options):
        totals, *by_game = _play_out(batch)
        columns.append((totals, batch.outcomes(LEFT), batch.lengths.copy(), *by_game))
    return Played(*(np.concatenate(column)[:games] for column in zip(*columns)))


def scored_step(batch: Batch, live: np.ndarray, expected: ExpectedRewards | None) -> np.ndarray:
    """Step the running games, and return what each of those `live` earns in it."""
    credits = expected and expected(batch.records[live])
    batch.step_running()
    if credits is None:
        return batch.rewards[live, LEFT]
    return credits[np.arange(len(live)), batch.records["actions"][live, LEFT, 0]]


def _play_out(batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Finish every episode. Return its reward, and each game's with its item if it has one."""
    has_items = batch.game.data_items(batch.records) is not None
    expected, totals = batch.game.expected_rewards(batch), np.zeros(batch.size)
    rewards = np.zeros((batch.size, batch.episode.match_length * has_items))
    items = np.zeros(rewards.shape, np.int64)
    if not (has_items or expected):
        batch.play_out()
        return batch.returns.copy(), rewards, items
    while len(live := np.flatnonzero(batch.status == RUNNING)):
        games = batch.records["games_played"][live]
        if has_items:
            items[live, games] = np.asarray(batch.game.data_items(batch.records))[live]
        totals[live] += (earned := scored_step(batch, live, expected))
        if has_items:
            rewards[live, games] += earned
    return totals, rewards, items


def score_games(agent: Any, env_id: str, games: int, seed: int, **options: Any) -> Score:
    """Score an agent on the games of an env's seed, under exactly these options."""
    played = play_games(agent, env_id, games, seed, **options)
    mean, half = float(played.rewards.mean()), reward_margin(played)
    wins, ties, losses = (float(np.mean(played.outcomes == k)) for k in (1, 0, -1))
    return Score(
        mean_reward=mean,
        interval=(mean - half, mean + half),
        win_rate=wins,
        tie_rate=ties,
        loss_rate=losses,
        mean_steps=float(played.steps.mean()),
        games=int(games),
        match_length=int((find(env_id).defaults | options).get("match_length", 1)),
    )


def representative(opened: Any) -> Any:
    """Return an opened agent, or a population's first member, whose training stands for all."""
    return loaded(next(iter(opened))) if isinstance(opened, Mapping) else opened


def with_training_options(agent: Any, env_id: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Fill in what `options` leave out from the agent's training, but for its shaping."""
    game = training_game_of(agent)
    return game.options_for(env_id, options) if game else dict(options)


def validation_options(
    game: TrainingGame | None, env_id: str, options: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the options of a test that may guide training, and so leaves the test data alone."""
    inherited = game.options_for(env_id, options) if game else {}
    return {**inherited, **find(env_id).game_class.validation_options, **options}


def plays_better_greedily(agent: Any, game: TrainingGame, games: int) -> bool:
    """Tell whether to play greedily: yes, unless sampling is a standard error better."""
    if game.env_id not in REGISTRY or game.needs_sampling:
        return False
    options = validation_options(game, game.env_id, {})
    episodes = min(games, max(games // options.get("match_length", 1), 50))
    seed = env_seed(Purpose.VALIDATION, 0)
    with warnings.catch_warnings(action="ignore"):  # Training has given its opponent's.
        greedy, sampling = (
            play_games(agent, game.env_id, episodes, seed, deterministic=way, **options).rewards
            for way in (True, False)
        )
    gains = sampling - greedy
    return bool(gains.mean() <= gains.std(ddof=1) / math.sqrt(episodes))


def evaluate(
    agent: Any,
    env_id: str,
    games: int = 5000,
    seed: int = 0,
    deterministic: bool | None = None,
    **options: Any,
) -> Score:
    """Score an agent on games that no training run sees, with shaping and curriculum off.

    :param agent: anything that `opponent=` takes.
    :param games: how many episodes to play: matches, if there is a `match_length`.
    :param seed: picks other games.
    :param deterministic: whether the agent plays greedily. By default it plays its own way, or
        if it states none, greedily unless the game `needs_sampling`.
    :param options: the env's options, `opponent` among them. Those that are left out are the ones
        that the agent trained with, or else the game's defaults.
    """
    player = loaded(agent)
    if isinstance(agent, str | os.PathLike) and options.get("opponent") == agent:
        options["opponent"] = player
    options = with_training_options(
        player if player is agent else representative(player), env_id, options
    )
    games_seed = env_seed(Purpose.EVALUATION, seed)
    return score_games(player, env_id, games, games_seed, deterministic=deterministic, **options)
