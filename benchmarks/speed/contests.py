"""Who races whom to which score. No seed here was used in tuning."""

SEEDS = range(5)
_WINS = {"measure": "wins", "episodes": 1000, "every": 100_000}
_TASKS = ("soccer-keepers-v0", "battle-hunters-v0", "quizbowl-switch-v0", "soccer-duel-v0")
_TASKS += ("quizbowl-buzzers-v0",)


def _races(workers, case, rivals, patience, **race):
    """A rival may train `patience` times as long as we needed."""
    for seed in SEEDS:
        row = {"case": case, "seed": seed}
        row["ours"] = workers.ours("to_score", library="ours", seed=seed, limit=90, **race)
        row["limit"] = limit = round(patience * (row["ours"]["seconds"] or 30), 1)
        for rival in rivals:
            worker = {"0.1.0": workers.released, "sbx": workers.peers}.get(rival, workers.ours)
            library = "ours" if rival == "0.1.0" else rival
            row[rival] = worker("to_score", library=library, seed=seed, limit=limit, **race)
        yield row


def race_protoss(workers):
    race = {"game": "opponent_envs/Battle-v0", "agent": "mappo", "goal": 0.4, **_WINS}
    return _races(workers, "mappo, protoss 5v5, 40% wins", ("0.1.0", "MaskablePPO"), 5, **race)


def race_terran(workers):
    race = {
        "game": "opponent_envs/Battle-v0",
        "agent": "mappo",
        "goal": 0.2,
        **_WINS,
        "episodes": 500,
    }
    race["options"] = {"scenario": "terran_10_vs_10"}
    return _races(workers, "mappo, terran 10v10, 20% wins", ("0.1.0",), 2.5, **race)


def race_football(workers):
    race = {"game": "football", "agent": "mappo", "goal": 0.7, **_WINS, "episodes": 500}
    return _races(workers, "mappo, football 3v1, 70% goals", ("0.1.0",), 3, **race)


def race_soccer(workers):
    race = {"game": "soccer", "agent": "decouple-dual-moe", "goal": 0.9, **_WINS}
    race |= {"measure": "reward", "every": 200_000}
    return _races(workers, "decouple-dual-moe, soccer, 0.9", ("0.1.0", "sb3", "sbx"), 4, **race)


def race_keepers(workers):
    race = {"game": "soccer-keepers-v0", "agent": "recurrent-ppo", "goal": 0.85}
    race |= {"measure": "reward", "episodes": 100, "every": 50_000}
    case = "recurrent-ppo, soccer-keepers-v0, 0.85"
    return _races(workers, case, ("0.1.0", "RecurrentPPO"), 5, **race)


def unaided(workers):
    for case, game, goal, measure, options in (
        ("Soccer-v0, 0.95", "Soccer", 0.95, "reward", {}),
        ('Soccer-v0 with features="paper", 0.95', "Soccer", 0.95, "reward", {"features": "paper"}),
        ("PartialSoccer-v0, 70% wins", "PartialSoccer", 0.7, "wins", {}),
    ):
        race = {"game": f"opponent_envs/{game}-v0", "goal": goal, "measure": measure}
        for seed in SEEDS:
            ours = workers.ours("unaided", seed=seed, limit=120, options=options, **race)
            yield {"case": case, "seed": seed, "ours": ours, "limit": 120}


def equal_time(workers):
    for race in ("protoss", "terran", "zerg"):
        for seed in SEEDS:
            run = {"game": "opponent_envs/Battle-v0", "options": {"scenario": f"{race}_5_vs_5"}}
            run |= {"seed": seed, "seconds": 15}
            agents = ("mappo", "qmix", "qplex")
            yield run | {agent: workers.ours("in_time", agent=agent, **run) for agent in agents}


def third_of_the_time(workers):
    for task in _TASKS:
        for agent in ("recurrent-ppo", "liam", "scout"):
            whole = workers.released("budget_seconds", game=task, agent=agent)
            run = {"game": task, "agent": agent, "seconds": round(whole / 3, 1)}
            yield run | {"runs": [workers.ours("in_time", seed=seed, **run) for seed in SEEDS]}


def stacked_seeds(workers):
    quick = ["--agents=decouple-dual-moe", "--jobs=1", "--set=epochs=2", "--set=test_games=500"]
    for preset, steps in (("paper", 2_000_000), ("default", 1_000_000)):
        words = ["sweep", "soccer", f"--preset={preset}", f"--steps={steps}", *quick]
        one, five = (
            workers.ours("command_seconds", words=[*words, f"--seeds={n}"]) for n in (1, 5)
        )
        yield {"preset": preset, "steps": steps, "one": one, "five": five}


def both_cores(workers):
    for words in (
        ["soccer"],
        ["opponent_envs/Battle-v0"],
        ["opponent_envs/Battle-v0", "--scenario=protoss_20_vs_20"],
    ):
        steps = {1: 1_000_000, 2: 150_000}[len(words)]
        command = ["train", *words, f"--steps={steps}", "--set=epochs=1", "--set=final_games=200"]
        one, two = (
            workers.unpinned("command_seconds", words=[*command, f"--threads={n}"]) for n in (1, 2)
        )
        yield {"case": " ".join([*words, f"--steps={steps}"]), "one": one, "two": two}


_RACES = (race_protoss, race_terran, race_football, race_soccer, race_keepers)
_OTHERS = (unaided, equal_time, third_of_the_time, stacked_seeds, both_cores)
CONTESTS = {each.__name__: each for each in (*_RACES, *_OTHERS)}
