"""Compiles every native game's loops to PTX, with a thread for each game: `make test-cuda`.

It needs no GPU, and runs nothing. It is a script, since it must see each rule being declared.
"""

import sys
from types import SimpleNamespace

import numba
import numpy as np
from numba import cuda, extending
from numba.cuda import compiler, dispatcher
from numba.cuda import extending as cuda_extending

CAPABILITY = (8, 0)
for_the_cpu = extending.register_jitable


def for_both(**options):
    return lambda rule: cuda_extending.register_jitable(for_the_cpu(**options)(rule))


extending.register_jitable = for_both
for module in (compiler, dispatcher):
    module.get_current_device = lambda: SimpleNamespace(compute_capability=CAPABILITY)

from opponent_envs.core import jit, kernels  # noqa: E402
from opponent_envs.toolkit import REGISTRY  # noqa: E402


# On the CPU these two are calls of memcpy.
@cuda_extending.overload(jit.copy_record)
def copy_record(target, source):
    return lambda target, source: memcpy(target, source)


@cuda_extending.intrinsic
def memcpy(typing_context, target, source):
    return jit._memcpy._defn(typing_context, target, source)


@cuda_extending.overload(jit.copy_start)
def copy_start(target, source, count):
    def copy(target, source, count):
        for index in range(count):
            target[index] = source[index]

    return copy


def loops_of(batch):
    """Yield each loop's name, a kernel that gives it one game, and the kernel's arguments."""
    loops = kernels.build_kernels(batch.game.rules, batch.records.dtype)
    restart, step, observe, state = (
        cuda_extending.register_jitable(getattr(loops, name).py_func)
        for name in ("restart", "step", "observe", "state")
    )

    def play(kept, records, tables, lineups, actions):
        k = cuda.grid(1)
        step(kept, records[k : k + 1], tables, lineups, actions[:, k : k + 1], kernels.SKIP)

    def start(records, tables, lineups, games):
        k = cuda.grid(1)
        restart(records, tables, lineups, games[k : k + 1])

    def show(records, tables, games, observations, masks, states):
        k = cuda.grid(1)
        observe(records, tables, games[k : k + 1], 0, observations[k], masks[k])
        state(records, tables, games[k : k + 1], 0, states[k])

    shared, lineups, games = (batch.records, batch._tables), batch._seating.lineups, np.arange(1)
    rows = np.zeros((1, 1, 1), np.float32)
    yield "step", play, (batch.kept, *shared, lineups, batch.actions)
    yield "restart", start, (*shared, lineups, games)
    yield "observe", show, (*shared, games, rows, rows.astype(np.int8), rows[0, None])


def main(names):
    games = {each.game_class.__name__: each for each in reversed(REGISTRY.values())}
    for name in names or sorted(games.keys() - {"GRFootball"}):
        for loop, kernel, arguments in loops_of(games[name].setup().batch(1)):
            ptx, _ = cuda.compile_ptx(kernel, tuple(map(numba.typeof, arguments)), cc=CAPABILITY)
            assert ".visible .entry" in ptx and "st.global" in ptx, f"{name}'s {loop} does nothing"
            print(f"{name}, {loop}: {ptx.count(';'):,} instructions", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
