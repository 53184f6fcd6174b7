import numpy as np

from tests.conformance.case import Case

SWAP = [2, 3, 0, 1]


def mirror(records):
    # At the start all four stand on one cell, and differ only in their luck in forests.
    records["luck"] = records["luck"][:, SWAP]


def same_surroundings(records, twins):
    x, y = np.divmod(np.arange(records["cells"].shape[-1]), records["height"][0])
    dx, dy = x - records["x"][:, -1, :2, None], y - records["y"][:, -1, :2, None]
    in_sight = (np.hypot(dx, dy) <= records["sight"][0]).any(axis=1)
    return ~(in_sight & (records["cells"][:, -1] != twins["cells"][:, -1])).any(axis=1)


def scattered(width, height):
    return np.random.default_rng(0).choice([0, -1, -2, -3, 70, 30_000], (height, width))


CASES = [
    Case(
        "opponent_envs/GoldMiner-v0",
        variants=[
            {"maps": [[120]], "keep_gold": True, "fatal_moves": True, "sight": 0},
            {"maps": [[0, -3, -3, 50, -1]], "mask": "guiding", "features": "paper"},
            {"maps": np.ones((16, 16)), "features": "nearby", "detection": 0.5, "noise": 1e6},
            {"fatal_moves": True, "mask": "guiding", "sight": 2, "noise": 1},
            {"maps": scattered(128, 128), "keep_gold": True, "sight": 1e9},
        ],
        mirror=mirror,
        mirror_options={"mask": "guiding"},
        short_sight=1.5,
        same_surroundings=same_surroundings,
    )
]
