"""Grows a league round by round: train new members, play them against all, solve the matrix."""

import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from agent_zoo.common.files import write_atomically
from agent_zoo.evaluation.seats import unlike_seats
from agent_zoo.leagues import picture
from agent_zoo.leagues.exact import exploitability, why_no_exploiter
from agent_zoo.leagues.folder import (
    FILE_NAME,
    MAX_MEMBERS,
    PICTURE_NAME,
    League,
    LeagueConfig,
    Round,
    member_name,
)
from agent_zoo.leagues.members import Lesson, payoffs_against, trained_member
from agent_zoo.populations.meta_solvers import META_SOLVERS, nash
from agent_zoo.runs.training import build_model, check_budget
from opponent_envs.toolkit import find

# Does each piece of work somewhere, and yields its outcome or why it failed.
Workers = Callable[[Mapping[Path, Callable[[], Any]]], Iterator[tuple[Path, Any]]]


def check(config: LeagueConfig, rounds: int) -> None:
    """Raise now if the league could not train."""
    run = config.run
    if reason := unlike_seats(find(run.game).setup(**run.env_options)):
        raise ValueError(f"a league's members must play both seats, and here {reason}")
    if rounds * config.members > MAX_MEMBERS:
        raise ValueError(f"a league has at most {MAX_MEMBERS:,} members")
    if run.steps is None:
        raise ValueError("a league needs a budget in steps")
    if find(run.game).setup(**run.env_options).opposition.changes:
        raise ValueError("a league's members play whole matches: leave out switches and adaptive")
    check_budget(run, model := build_model(run))
    if "types" in model.told and not config.fresh:
        raise ValueError(f"{run.agent} names types, and each round has others: give --fresh")
    if config.exploiter and (reason := why_no_exploiter(run)):
        raise ValueError(f"{reason}: leave out --exploiter")


def _resumed(config: LeagueConfig, out: Path) -> League:
    if not (out / FILE_NAME).exists():
        if any(not path.name.startswith(".") for path in out.iterdir()):
            raise ValueError(f"{out} holds other files than a league's: give another --out")
        return League(config=config)
    league = League.read(out / FILE_NAME)
    if changed := league.config.differences(config):
        raise ValueError(f"{out} holds a league with {changed}: give those, or another --out")
    return league


def _all_done(outcomes: Iterator[tuple[Path, Any]]) -> Iterator[tuple[Path, Any]]:
    """Yield the work that succeeded, and then raise if any failed."""
    failure = None
    for path, outcome in outcomes:
        if isinstance(outcome, str):
            failure = f"{path} failed: {outcome}"
        else:
            yield path, outcome
    if failure:
        raise ValueError(failure)


def _lessons(league: League, members: list[bytes]) -> Iterator[Lesson]:
    config, payoffs = league.config, np.array(league.payoffs)
    weights = META_SOLVERS[config.meta](payoffs).tolist() if members else []
    for number in range(len(members), len(members) + config.members):
        yield Lesson(
            config=config,
            seed=int(np.random.SeedSequence([config.run.seed, number]).generate_state(1)[0]),
            members=members,
            weights=weights,
            # Each goes on from the member that had its place in the last round.
            parent=number - config.members if members and not config.fresh else None,
        )


def _next_round(league: League, out: Path, workers: Workers) -> League:
    config, started, count = league.config, time.monotonic(), len(league.payoffs)
    files = [out / member_name(number) for number in range(count + config.members)]
    lessons = zip(files[count:], _lessons(league, [file.read_bytes() for file in files[:count]]))
    files[0].parent.mkdir(exist_ok=True)
    work = {file: partial(trained_member, lesson) for file, lesson in lessons if not file.exists()}
    for file, saved in _all_done(workers(work)):
        write_atomically(file, saved)

    members, payoffs = [file.read_bytes() for file in files], np.zeros((len(files), len(files)))
    payoffs[:count, :count] = league.payoffs
    matches = {
        files[new]: partial(payoffs_against, config, members[new], members[:new])
        for new in range(max(count, 1), len(files))
    }
    for file, row in _all_done(workers(matches)):
        new = files.index(file)
        payoffs[new, :new], payoffs[:new, new] = row, np.negative(row)

    gain = (payoffs[count:, :count] @ nash(payoffs[:count, :count])).max() if count else None
    mixture = {file: weight for file, weight in zip(files, nash(payoffs).tolist()) if weight}
    conceded, is_bound = exploitability(config.run, mixture)
    before = league.rounds[-1].seconds if league.rounds else 0
    latest = Round(
        members=len(files),
        seconds=round(before + time.monotonic() - started, 1),
        gain=gain,
        exploitability=conceded,
        is_bound=is_bound,
    )
    return League(config=config, payoffs=payoffs.tolist(), rounds=[*league.rounds, latest])


def grow(config: LeagueConfig, rounds: int, out: Path, workers: Workers) -> Iterator[League]:
    """Yield the league in `out` after each new round, until it has had so many."""
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", timeout=0):
            league = _resumed(config, out)
            league.save(out)
            while len(league.rounds) < rounds:
                league = _next_round(league, out, workers)
                write_atomically(out / PICTURE_NAME, picture.png(league))
                league.save(out)
                yield league
    except Timeout:
        raise ValueError(f"another process is growing {out}") from None
