from tests.conformance.case import Case


def mirror(records):
    records["cards"] = records["cards"][:, ::-1].copy()
    for name in ("first", "mover"):
        records[name] = 1 - records[name]


CASES = [
    Case(
        f"opponent_envs/{name}-v0",
        variants=[{"seat": "first"}, {"seat": "second", "match_length": 50}],
        mirror=mirror,
    )
    for name in ("Kuhn", "Leduc")
]
