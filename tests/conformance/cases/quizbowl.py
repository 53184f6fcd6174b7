from tests.conformance.case import Case


def mirror(records):
    records["guesser"] = records["guesser"][:, ::-1].copy()
    records["quicker"] = 1 - records["quicker"]


CASES = [
    Case(
        "opponent_envs/QuizBowl-v0",
        variants=[{"top_k": 1, "split": "test"}, {"split": "validation", "reward_scale": 0.1}],
        mirror=mirror,
    )
]
