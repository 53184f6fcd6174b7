"""Trains the eight team agents on three seeds of each task. Run it again to finish what is left.

Usage: python -m benchmarks.teams.sweeps RUNS [TASK ...]
"""

import subprocess
import sys
from pathlib import Path

from opponent_envs.battle.game import Battle
from opponent_envs.football.game import Football

_ON_SOCCER = "dqn,decouple-dual-moe,mappo,imax-inq,qmix"
TASKS = {
    **{
        scenario: ["opponent_envs/Battle-v0", "--scenario", scenario]
        for scenario in Battle.scenarios
    },
    **{
        f"goldminer_{bots}": ["goldminer", "--opponent", bots]
        for bots in ("easy", "medium", "hard")
    },
    **{
        name: ["football", "--scenario", name, "--preset", preset, "--steps=2000000"]
        for name, preset in zip(Football.scenarios, ("default", "counterattack", "counterattack"))
    },
    "partialsoccer": ["partialsoccer", f"--agents={_ON_SOCCER}", "--steps=4000000"],
}

if __name__ == "__main__":
    runs, *chosen = sys.argv[1:]
    if unknown := set(chosen) - set(TASKS):
        sys.exit(f"unknown tasks {sorted(unknown)}; the tasks are {', '.join(TASKS)}")
    for task in chosen or TASKS:
        command = ["-m", "agent_zoo", "sweep", *TASKS[task], "--out", Path(runs) / task]
        subprocess.run([sys.executable, *command], check=True)
