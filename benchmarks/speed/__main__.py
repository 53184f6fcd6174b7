"""Times us beside the peers on one core: `make bench`, or `make bench ONLY="soccer startup"`."""

import argparse
import io
import json
import os
import platform
import subprocess
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace

from benchmarks import RESULTS
from benchmarks.speed.contests import CONTESTS
from benchmarks.speed.sections import SECTIONS

ROOT = Path(__file__).parents[2]
RELEASED = "9b10451"


class Worker:
    """A process that measures cases on request, so that both sides run back to back."""

    def __init__(self, python, module, folder=ROOT):
        self._process = subprocess.Popen(
            [python, "-m", f"benchmarks.speed.{module}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=folder,
            env=os.environ | {"OMP_NUM_THREADS": "1", "JAX_PLATFORMS": "cpu"},
        )

    def __call__(self, case, **arguments):
        print(json.dumps([case, arguments]), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            sys.exit(f"{case} {arguments} failed")
        return json.loads(answer)


def _released():
    """Return a folder with release 0.1.0's packages, and today's benchmarks."""
    folder = ROOT / "build" / "0.1.0"
    if not folder.exists():
        archive = ["git", "archive", RELEASED, "agent_zoo", "opponent_envs"]
        with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(archive, cwd=ROOT))) as files:
            files.extractall(folder, filter="data")
        (folder / "benchmarks").symlink_to(ROOT / "benchmarks")
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python of the peers' venv")
    parser.add_argument("--gfootball", required=True, help="the Python of the real engine's venv")
    known = [*SECTIONS, *CONTESTS]
    parser.add_argument("sections", nargs="*", help=f"some of {', '.join(known)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(known):
        parser.error(f"unknown sections {sorted(unknown)}")
    unpinned = Worker(sys.executable, "ours")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    ours, peers = Worker(sys.executable, "ours"), Worker(arguments.peers, "peers")
    released = Worker(sys.executable, "races", _released())
    workers = SimpleNamespace(ours=ours, peers=peers, released=released, unpinned=unpinned)
    for name in arguments.sections or known:
        if name == "football" and not Path(arguments.gfootball).exists():
            print("football is left as it was: `make test-grf` builds its peer")
            continue
        if name in CONTESTS:
            measured = CONTESTS[name](workers)
        else:
            beside = Worker(arguments.gfootball, "peers") if name == "football" else peers
            measured = SECTIONS[name](unpinned if name == "threads" else ours, beside)
        rows, machine = [], f"{platform.machine()}, Python {platform.python_version()}"
        for row in measured:
            print(name, row, flush=True)
            rows.append(row)
            results = json.dumps({"machine": machine, "rows": rows}, indent=1)
            (RESULTS / "speed" / f"{name}.json").write_text(results + "\n")


main()
