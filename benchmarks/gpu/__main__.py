"""Measures docs/gpu.md on a CUDA GPU, with JAX for that GPU installed beside torch.

Usage: python -m benchmarks.gpu [SECTION ...]
"""

import json
import sys
from importlib.metadata import version

import torch

from benchmarks import RESULTS
from benchmarks.gpu import cases, turns
from benchmarks.speed.sections import JAXMARL_SHAPE

OURS, PEERS = "benchmarks.gpu.cases", "benchmarks.speed.peers"
DEFAULTS = (
    *(("battle", agent) for agent in ("mappo", "qmix", "imax-inq")),
    ("soccer-duel-v1", "reader"),
    ("soccer", "decouple-dual-moe"),
)


def _measured(rows):
    """Each row is (case, side, games, function, arguments)."""
    for (case, side, games, *_), rate in zip(rows, turns.rates([row[3:] for row in rows])):
        yield {"case": case, "side": side, "games": games, "rate": rate}


def simulation():
    rows = []
    for units, ours, theirs in (
        (5, (4096, 65536, 524288), (4096, 65536, 262144)),
        (20, (16384, 131072), (4096, 32768)),
    ):
        case, scenario = f"{units} units a side", f"protoss_{units}_vs_{units}"
        rows += [
            (case, "ours", n, f"{OURS}:simulation", {"size": n, "scenario": scenario}) for n in ours
        ]
        rows += [
            (case, "JaxMARL", n, f"{PEERS}:smax_steps", {"units": units, "size": n, "length": 8})
            for n in theirs
        ]
    return _measured(rows)


def training():
    rows = []
    for n in (1024, 4096):
        rows.append(("mappo", "JaxMARL", n, f"{PEERS}:jax_mappo_round", {"games": n}))
        for side, more in (("ours", {}), ("ours, bfloat16", {"bfloat16": True})):
            rows.append(
                ("mappo", side, n, f"{OURS}:training", JAXMARL_SHAPE | more | {"n_envs": n})
            )
    return _measured(rows)


def defaults():
    return _measured(
        [
            (
                f"{agent}, {game}",
                side,
                None,
                f"{OURS}:training",
                {"agent": agent, "game": game, "device": side},
            )
            for game, agent in DEFAULTS
            for side in ("cpu", "cuda")
        ]
    )


def race():
    cases.training()  # So that the games are compiled.
    return (cases.race(game, seed, 0.6) for game in ("battle-v0", "battle-v1") for seed in range(3))


SECTIONS = {each.__name__: each for each in (simulation, training, defaults, race)}

if __name__ == "__main__":
    torch.set_num_threads(1)
    (RESULTS / "gpu").mkdir(exist_ok=True)
    for name in sys.argv[1:] or SECTIONS:
        rows = list(SECTIONS[name]())
        releases = {each: version(each) for each in ("torch", "numba-cuda", "jax", "jaxmarl")}
        result = {"card": torch.cuda.get_device_name(), "releases": releases, "rows": rows}
        (RESULTS / "gpu" / f"{name}.json").write_text(json.dumps(result, indent=1) + "\n")
        print(name, *rows, sep="\n", flush=True)
