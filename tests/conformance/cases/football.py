from tests.conformance.case import Case


def same_surroundings(records, twins):
    # Everyone sees the ball, whoever has touched it.
    return (records["ball"] == twins["ball"]) & (records["owner"] == twins["owner"])


CASES = [
    Case(
        "opponent_envs/Football-v0",
        variants=[
            {"scenario": "counterattack_easy", "variation": 0.5, "noise": 1e6},
            {"scenario": "counterattack_hard", "rewards": "scoring", "sight": 0},
            {"variation": 0.5, "physics": {"shot_speed": 70, "shot_lift": 0.22, "keeper_dive": 0}},
            {"variation": 0.5, "physics": {"sprint_speed": 15, "run_speed": 0, "poke_speed": 19}},
        ],
        short_sight=3,
        same_surroundings=same_surroundings,
    )
]
