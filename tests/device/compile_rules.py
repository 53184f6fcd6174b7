"""Compiles every native game's threads to PTX: `make test-cuda`. It needs no GPU."""

import sys
from types import SimpleNamespace

import numba
import torch
from numba import cuda
from numba.cuda import compiler, dispatcher

from opponent_envs import make_batch
from opponent_envs.device import launching
from opponent_envs.device.cuda import grid_of
from opponent_envs.toolkit import REGISTRY, runs_on_devices

CAPABILITY = (8, 0)
for module in (compiler, dispatcher):
    module.get_current_device = lambda: SimpleNamespace(compute_capability=CAPABILITY)
compiled = set()


def compile_instead(launcher, thread, digest, records, members, *rest):
    if thread not in compiled:
        compiled.add(thread)
        signature = tuple(map(numba.typeof, (records, members, launcher._viewed(rest))))
        ptx, _ = cuda.compile_ptx(grid_of(thread, records.dtype), signature, cc=CAPABILITY)
        assert ".visible .entry" in ptx and "st.global" in ptx, f"{thread.__name__} does nothing"
        print(f"  {thread.__name__}: {ptx.count(';'):,} instructions", flush=True)


def main(names):
    launching.Launcher.run = compile_instead
    games = {each.game_class: each.id for each in reversed(REGISTRY.values())}
    for game, env_id in games.items():
        if runs_on_devices(game) and game.__name__ in (names or [game.__name__]):
            print(env_id)
            batch = make_batch(env_id, 2, device="cpu")
            batch.step(torch.zeros_like(batch.reset().masks[0][..., 0]))
            batch.games._ask(0)


if __name__ == "__main__":
    main(sys.argv[1:])
