import numpy as np

from tests.conformance.case import Case


def mirror(records):
    size = records["team_size"][0, 0]
    units = records["units"][:, : 2 * size]
    units[:] = np.roll(units, size, axis=1)
    units["x"], units["side"] = -units["x"], 1 - units["side"]
    for name in ("history", "life_was", "seen_at", "spotter", "informed"):
        records[name] = records[name][:, ::-1].copy()


CASES = [
    Case(
        "opponent_envs/Battle-v0",
        variants=[
            {"scenario": "zerg_1_vs_1", "reward": "sparse", "use_unit_ranges": False},
            {"scenario": "terran_24_vs_24", "starts": "surrounded", "history": True},
            {"scenario": "terran_7_vs_2", "action_mask": False, "prob_obs_enemy": 0.5, "sight": 3},
            {"scenario": "zerg_2_vs_24", "pad": True, "history": True, "noise": 1e6},
            {"scenario": "terran_2_vs_6", "unit_weights": (0, 1, 9), "surround_either": True},
        ],
        mirror=mirror,
        mirror_options={"scenario": "zerg_8_vs_8", "history": True, "prob_obs_enemy": 0.5},
        # Past the longest range at which an attack is allowed, so that no unseen enemy shoots.
        short_sight=7.5,
    ),
    Case(
        "opponent_envs/Battle-v1",
        variants=[{"scenario": "terran_6_vs_9", "opponent": "engine(initiative=0.5,lapse=0.2)"}],
        mirror=mirror,
        mirror_options={"scenario": "zerg_4_vs_4"},
        short_sight=7.5,
    ),
]
