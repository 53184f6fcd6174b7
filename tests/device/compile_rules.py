"""Compiles every native game's threads to PTX: `make test-cuda`. It needs no GPU."""

import sys
from types import SimpleNamespace

import numba
import torch
from llvmlite import ir
from numba import cuda
from numba.cuda import cgutils, compiler, dispatcher, extending

from opponent_envs import make_batch
from opponent_envs.core import jit
from opponent_envs.device import launching
from opponent_envs.toolkit import REGISTRY, runs_on_devices

CAPABILITY = (8, 0)
for module in (compiler, dispatcher):
    module.get_current_device = lambda: SimpleNamespace(compute_capability=CAPABILITY)
compiled = set()


@extending.intrinsic
def _copy_words(typing_context, target, source):
    def generate(context, builder, signature, arguments):
        word = ir.IntType(64)
        to, origin = (builder.bitcast(each, word.as_pointer()) for each in arguments)
        with cgutils.for_range(builder, word(source.size // 8)) as loop:
            index = [loop.index]
            builder.store(builder.load(builder.gep(origin, index)), builder.gep(to, index))
        return context.get_dummy_value()

    return cuda.types.none(target, source), generate


# NVVM would turn a memcpy into a loop over bytes.
@extending.overload(jit.copy_record, strict=False)
def _copy_record(target, source):
    return lambda target, source: _copy_words(target, source)


@extending.overload(jit.copy_start, strict=False)
def _copy_start(target, source, count):
    def copy(target, source, count):
        for index in range(count):
            target[index] = source[index]

    return copy


def grid_of(thread):
    while jit.DECLARED:
        extending.register_jitable(forceinline=True)(jit.DECLARED.pop())

    def grid(records, members, rest):
        game, member = divmod(cuda.grid(1), members)
        if game < len(records):
            thread(records[game], game, member, *rest)

    return grid


def compile_instead(launcher, thread, digest, records, members, *rest):
    if thread not in compiled:
        compiled.add(thread)
        signature = tuple(map(numba.typeof, (records, members, launcher._viewed(rest))))
        ptx, _ = cuda.compile_ptx(grid_of(thread), signature, cc=CAPABILITY)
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
