from tests.conformance.case import Case
from tests.conformance.cases.soccer import mirror

CASES = [
    Case(
        "opponent_envs/PartialSoccer-v0",
        variants=[{"width": 4, "height": 2, "sight": 0}, {"noise": 1e6, "fog_opponent": False}],
        mirror=mirror,
        mirror_options={"width": 7, "height": 5},
        short_sight=4,
    )
]
