from tests.conformance.case import Case

CASES = [
    Case(
        "opponent_envs/RockPaperScissors-v0",
        variants=[{"throws": 1}, {"throws": 70, "recall": 32}, {"throws": 9, "history": False}],
        mirror=lambda records: None,  # Both sides start alike.
        mirror_options={"throws": 50, "recall": 3},
        longest_game=1000,
    )
]
