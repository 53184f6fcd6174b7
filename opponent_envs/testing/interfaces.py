"""Checks that one seed gives one trajectory, whatever carries it, and the libraries' own checks."""

import contextlib
import copy
import io
import pickle
from typing import Any

import numpy as np
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from opponent_envs.core.turn import Turn
from opponent_envs.testing import play
from opponent_envs.testing.subject import GameFault, NotApplicableError, Subject, require, under


def _require_equal(actual: Any, expected: Any, fault: str) -> None:
    try:
        np.testing.assert_equal(actual, expected)
    except AssertionError as difference:
        raise GameFault(fault) from difference


def _uniform_policy(turn: Turn) -> np.ndarray:
    return turn.draw(turn.masks)


def check_interfaces(subject: Subject) -> None:
    match = {"match_length": 2} | ({"sight": subject.short_sight} if subject.short_sight else {})
    function = {"opponent": {_uniform_policy: 1, "random": 1}, "max_cycles": 40}
    settings: list[dict[str, Any]] = [{}, {"max_cycles": 7}, match, function]
    for setting in (each for each in settings if subject.allows(**each)):
        with under(setting):
            options = {"opponent": subject.setup().opponent, **subject.options, **setting}
            _compare_interfaces(subject.env_id, options)


def _compare_interfaces(env_id: str, options: dict[str, Any]) -> None:
    run = env_id, 5, 2
    three = play.through_vector(*run, 3, AutoresetMode.NEXT_STEP, **options)
    others = {
        "gym.make": [play.through_gym(*run, **options)],
        "the parallel env": [play.through_parallel(*run, **options)],
        "the AEC env": [play.through_aec(*run, **options)],
        "same-step resets": play.through_vector(*run, 2, AutoresetMode.SAME_STEP, **options),
        "resets by hand": play.through_vector(*run, 2, AutoresetMode.DISABLED, **options),
        "make_vec_env": play.through_sb3(*run, 2, False, **options),
        "per_agent=True": play.through_sb3(*run, 4, True, **options)[:3],
        "make_batch": play.through_arrays(*run, 3, **options),
    }
    for name, games in others.items():
        _require_equal(
            games,
            three[: len(games)],
            f"one seed gives other episodes through {name} than in a gym.make_vec of three. Games "
            "must share nothing that changes: keep it in the record, not in the tables or a global",
        )


def check_copies(subject: Subject) -> None:
    """Envs survive deepcopy and pickle in mid-game, and never change what they have returned."""
    for kind in play.MAKERS:
        options = {**subject.options, "max_cycles": 9, "labels": True}
        env = play.MAKERS[kind](subject.env_id, dict_observations=kind != "arrays", **options)
        first = env.reset() if kind == "sb3" else env.reset(seed=0)
        kept = [(first, copy.deepcopy(first))]
        kept += [(result, copy.deepcopy(result)) for result in play.drive(kind, env, 5)]
        twins = [copy.deepcopy(env)]
        if _can_be_pickled(type(subject.game)):
            twins.append(pickle.loads(pickle.dumps(env)))
        later = [(result, copy.deepcopy(result)) for result in play.drive(kind, env, 25)]
        for result, as_returned in kept + later:
            _require_equal(result, as_returned, f"the {kind} env changed an array that it returned")
        for twin in twins:
            _require_equal(
                list(play.drive(kind, twin, 25)),
                [result for result, _ in later],
                f"a copy of the {kind} env plays on differently: keep all of a game in its record",
            )


def _can_be_pickled(game: type) -> bool:
    """Tell whether pickle can name the class, as it cannot one that a function has made."""
    try:
        pickle.dumps(game)
    except pickle.PicklingError, AttributeError:
        return False
    return True


def check_threads(subject: Subject) -> None:
    if not subject.is_native:
        raise NotApplicableError("only compiled rules run on threads")

    def played(threads: int) -> list[Any]:
        options = {**subject.options, "threads": threads, "max_cycles": 9}
        env = play.MAKERS["vector"](subject.env_id, **options)
        return [env.reset(seed=0), *play.drive("vector", copy.deepcopy(env), 25)]

    _require_equal(played(2), played(1), "threads change the games: rules must not write to tables")


def check_rendering(subject: Subject) -> None:
    for mode in ("ansi", "rgb_array"):
        env = play.MAKERS["gym"](subject.env_id, **{**subject.options, "render_mode": mode})
        env.reset(seed=0)
        try:
            frames = [env.render(), *(env.render() for _ in play.drive("gym", env, 10))]
        finally:
            env.close()
        if mode == "ansi":
            require(all(isinstance(text, str) for text in frames), "`describe` must return a str")
        else:
            shapes = {picture.shape for picture in frames}
            require(len(shapes) == 1, f"`draw` must keep one size, for videos; it gave {shapes}")


def check_libraries(subject: Subject) -> None:
    """Gymnasium's, SB3's and PettingZoo's own checkers."""
    from pettingzoo import test as pettingzoo_tests
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    def make(kind: str, **options: Any) -> Any:
        return play.MAKERS[kind](subject.env_id, **{**subject.options, **options})

    for as_dict in (False, True):
        options = {"dict_observations": as_dict, "labels": True}
        check_env(make("gym", **options).unwrapped, skip_render_check=True)
        sb3_check_env(make("gym", **options))
    both_open: dict[str, Any] = {"opponent": None, "dict_observations": True}
    with contextlib.redirect_stdout(io.StringIO()):  # They announce themselves.
        for each in ({}, both_open) if subject.allows(opponent=None) else ({},):
            pettingzoo_tests.api_test(make("aec", **each), num_cycles=250)
            pettingzoo_tests.parallel_api_test(make("parallel", **each), num_cycles=250)
    pettingzoo_tests.seed_test(lambda: make("aec"), num_cycles=50)
    pettingzoo_tests.parallel_seed_test(lambda: make("parallel"), num_cycles=50)
    pettingzoo_tests.state_test(make("aec"), make("parallel"))
