"""Copies finished runs into benchmarks/results: `python -m benchmarks.collect runs [--ship]`.

RUNS holds GAME/SWEEP/AGENT/seed-N. Weights stay behind, except that `--ship GAME/SWEEP` puts
that sweep's seed 0 in the package, and `--ship-as GAME/NAME RUN` one run.
"""

import argparse
import shutil
from pathlib import Path

from agent_zoo.benchmark.entries import FILE_NAME, read_entry
from agent_zoo.leagues import folder as leagues
from agent_zoo.registry import DRON_AGENTS, short_name
from agent_zoo.runs.folder import RunFolder
from agent_zoo.runs.grouping import find_runs
from agent_zoo.runs.sources import PRETRAINED
from benchmarks import RESULTS


def copy(run, target):
    target.mkdir(parents=True, exist_ok=True)
    for file in (run.config_file, run.metrics_file, run.result_file):
        shutil.copyfile(file, target / file.name)
    if run.provenance_file.exists():
        shutil.copyfile(run.provenance_file, target / run.provenance_file.name)


def ship(run, name=None):
    config, snapshot = run.config(), run.checkpoint()
    target = PRETRAINED / (name or f"{short_name(config.game)}/{config.agent}")
    copy(run, target)
    if run.kept_opponents.exists():
        shutil.copytree(run.kept_opponents, RunFolder(target).kept_opponents, dirs_exist_ok=True)
    RunFolder(target).save_weights(snapshot.for_playing())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--ship", action="append", default=[], metavar="GAME/SWEEP")
    parser.add_argument("--ship-as", action="append", default=[], nargs=2, metavar=("NAME", "RUN"))
    parser.add_argument("--into", default=".", help="the subfolder of the results")
    arguments = parser.parse_args()
    for run in find_runs(arguments.runs):
        if run.finished:
            copy(run, RESULTS / arguments.into / run.path.relative_to(arguments.runs))
    for file in arguments.runs.rglob(FILE_NAME):
        read_entry(file).save(RESULTS / arguments.into / file.parent.relative_to(arguments.runs))
    for file in arguments.runs.rglob(leagues.FILE_NAME):
        leagues.League.read(file).write(RESULTS / arguments.into / file.relative_to(arguments.runs))
    for sweep in arguments.ship:
        for agent in DRON_AGENTS:
            ship(RunFolder(arguments.runs / sweep / agent / "seed-0"))
    for name, run in arguments.ship_as:
        ship(RunFolder(arguments.runs / run), name)
