"""What is compared with what. Each section yields the rows of its table."""

from agent_zoo.registry import AGENTS, DRON_AGENTS
from opponent_envs.football.pitch import SCENARIOS

# Each game's odds of each action, or None for even odds among those allowed.
GAMES = {
    "Soccer": [1] * 5,
    "QuizBowl": [63, 1],
    "Battle": None,
    "GoldMiner": None,
    "Football": [1] * 19,
    "RockPaperScissors": [1] * 3,
    "Kuhn": [1] * 2,
    "Leduc": None,
}
_FOGGY = ("Soccer", "Battle", "GoldMiner", "Football")
_OPENSPIEL = {
    "RockPaperScissors": "repeated_game(stage_game=matrix_rps(),num_repetitions=1000,recall=1)",
    "Kuhn": "kuhn_poker",
    "Leduc": "leduc_poker",
}
JAXMARL_SHAPE = {"agent": "mappo", "policy": "GruPolicy", "critic": "both", "width": 128}
JAXMARL_SHAPE |= {"n_steps": 128, "chunk_length": 128, "n_epochs": 4, "n_minibatches": 4}
JAXMARL_SHAPE |= {"n_envs": 128, "optimizer": "adam", "standardize": False}


def _row(case, ours, peer, theirs):
    return {"case": case, "ours": round(ours), "peer": peer, "theirs": round(theirs)}


def _duel(ours, peers, **game):
    raw, wrapped = "OpenSpiel", "OpenSpiel through shimmy"
    for size in (64, 1024, 16384):
        rate = ours("vector", size=size, **game)
        yield _row(f"make_vec, {size:,} games", rate, raw, peers("openspiel"))
    for size in (256, 1024):
        rate = ours("sb3", size=size, **game)
        yield _row(f"SB3 VecEnv, {size:,} games", rate, raw, peers("openspiel"))
    yield _row("gym.make", ours("single", **game), wrapped, peers("shimmy"))
    yield _row("PettingZoo parallel", ours("parallel", **game), wrapped, peers("shimmy"))


def soccer(ours, peers):
    return _duel(ours, peers, game="Soccer", odds=[1] * 5)


def quizbowl(ours, peers):
    return _duel(ours, peers, game="QuizBowl", odds=[63, 1])


def quizbowl_coin(ours, peers):
    return _duel(ours, peers, game="QuizBowl", odds=[1, 1])


def classic(ours, peers):
    for game, spec in _OPENSPIEL.items():
        options = {"game": game, "odds": GAMES[game], "opponent": "random"}
        options |= {"history": False} if game == "RockPaperScissors" else {"match_length": 100}
        cases = [("make_batch", "arrays", size) for size in (64, 1024, 16384)]
        for name, case, size in (*cases, ("make_vec", "vector", 1024), ("SB3 VecEnv", "sb3", 1024)):
            rate, theirs = ours(case, size=size, **options), peers("openspiel_decisions", spec=spec)
            yield _row(f"{game}, {name}, {size:,}", rate, "OpenSpiel", theirs)


def teams(ours, peers):
    for units in (20, 10, 5):
        alone = peers("smax", units=units, sizes=[1])
        best, name = max(alone, peers("smax", units=units, sizes=[16, 64])), f"SMAX, {units} units"
        for race in ("protoss", "terran", "zerg"):
            battle = {"game": "Battle", "scenario": f"{race}_{units}_vs_{units}", "state": True}
            rate = ours("vector", size=64, **battle)
            yield _row(f"{battle['scenario']}, make_vec", rate, f"{name}, best batch", best)
            if race == "protoss":
                rate = ours("parallel", **battle)
                yield _row(f"{battle['scenario']}, PettingZoo", rate, f"{name}, batch 1", alone)
    for bots in ("easy", "medium", "hard"):
        rate = ours("vector", game="GoldMiner", size=64, state=True, opponent=bots)
        yield _row(f"Gold Miner v {bots}, make_vec", rate, f"{name}, best batch", best)


def scaling(ours, peers):
    for units, size in ((5, 256), (10, 128), (20, 32), (100, 8)):
        battle = {"game": "Battle", "scenario": f"protoss_{units}_vs_{units}"}
        record, observed = ours("sizes", **battle)
        rate = round(ours("vector", size=size, state=True, **battle))
        yield {"units": units, "size": size, "rate": rate, "record": record, "observed": observed}


def fog(ours, peers):
    for game, size in (("Soccer", 1024), ("GoldMiner", 64), ("Battle", 64)):
        for options in ({"sight": 4}, {"noise": 0.5}, {"sight": 6, "detection": 0.8, "noise": 0.5}):
            case = f"{game}, " + ", ".join(f"{name}={value}" for name, value in options.items())
            rate = ours("vector", game=game, size=size, **options)
            yield _row(case, rate, "no fog", ours("vector", game=game, size=size))


def interfaces(ours, peers):
    batched = {
        "the kernels alone": ("kernel", {}),
        "make_vec": ("vector", {}),
        "make_vec, with fog": ("vector", {"sight": 6}),
        "make_vec, against a network": ("against_network", {}),
        "SB3 VecEnv": ("sb3", {}),
        "SuperSuit": ("supersuit_vector", {}),
    }
    alone = {"gym.make": "single", "parallel": "parallel", "AEC": "aec", "SMAC API": "smac"}
    cases = [(name, *case, size) for name, case in batched.items() for size in (1, 64, 4096)]
    cases += [(name, case, {}, None) for name, case in (alone | {"rendering": "render"}).items()]
    for name, case, options, size in cases:
        sized, rates = options | ({"size": size} if size else {}), {}
        for game, odds in GAMES.items():
            if not (
                ("sight" in options and game not in _FOGGY) or (case == "smac" and game != "Battle")
            ):
                rates[game] = round(ours(case, game=game, odds=odds, **sized))
        yield {"case": name, "size": size or 1, "rates": rates}


def arrays(ours, peers):
    for game, odds in GAMES.items():
        for size in (1, 64, 4096):
            # In turns, so that a busy spell of the machine falls on both.
            cases = ["arrays", "kernel"] * 3
            rates = [ours(case, game=game, odds=odds, size=size) for case in cases]
            yield _row(f"{game}, {size:,}", max(rates[::2]), "the kernels alone", max(rates[1::2]))


def threads(ours, peers):
    for game, odds in GAMES.items():
        one, two = (ours("vector", game=game, odds=odds, size=4096, threads=n) for n in (1, 2))
        yield _row(f"{game}, threads=2", two, "one thread", one)


def commands(ours, peers):
    for word in ("--help", "list"):
        yield {"case": f"agent-zoo {word}", "seconds": round(ours("command", word=word), 2)}


def updates(ours, peers):
    for batch_size, per_call in ((64, 1), (64, 32), (256, 1)):
        case = f"batch {batch_size}, {per_call} per call of train"
        settings = {"batch_size": batch_size, "per_call": per_call}
        for worker, library, name in ((ours, "sb3", "SB3 DQN"), (peers, "sbx", "sbx DQN")):
            rate = ours("updates", library="ours", **settings)
            yield _row(case, rate, name, worker("updates", library=library, **settings))


def _bank_rates(ours):
    run = {"agent": "predictor-bank", "game": "rps"}
    return [round(ours("team_rate", opponent=each, **run)) for each in ("mixed", "roshambo")]


def learners(ours, peers):
    small, large = {"width": 9, "height": 6}, {"scenario": "protoss_20_vs_20"}
    yield {"case": "predictor-bank", "game": "rps", "rates": _bank_rates(ours)}
    for agent in (name for name in AGENTS if name != "predictor-bank"):
        game, sizes = (
            ("soccer", (small, {}))
            if agent in DRON_AGENTS
            else ("opponent_envs/Battle-v0", ({}, large))
        )
        rates = [round(ours("team_rate", agent=agent, game=game, options=each)) for each in sizes]
        yield {"case": agent, "game": game, "rates": rates}


def team_peer(ours, peers):
    peer = "JaxMARL's MAPPO, stand-in", peers("jax_mappo")
    yield _row("mappo, default", ours("team_rate", agent="mappo"), *peer)
    yield _row("mappo, JaxMARL's shape", ours("team_rate", **JAXMARL_SHAPE), *peer)
    rate = ours("team_rate", **JAXMARL_SHAPE, bfloat16=True)
    yield _row("mappo, JaxMARL's shape, bfloat16=True", rate, *peer)


def team_memory(ours, peers):
    for preset in ("default", "replay"):
        run = {"agent": "qmix", "scenario": "protoss_20_vs_23", "preset": preset}
        yield run | {"bytes": ours("peak_memory", **run)}


def football(ours, peers):
    for scenario in SCENARIOS:
        real = "gfootball", peers("gfootball", scenario=scenario)
        game = {"game": "Football", "scenario": scenario, "odds": [1] * 19}
        for size in (64, 1024):
            yield _row(f"{scenario}, make_vec, {size:,}", ours("vector", size=size, **game), *real)
        yield _row(f"{scenario}, SB3 VecEnv, 256", ours("sb3", size=256, **game), *real)
        yield _row(f"{scenario}, gym.make", ours("single", **game), *real)
        yield _row(f"{scenario}, PettingZoo", ours("parallel", **game), *real)


def startup(ours, peers):
    for game in GAMES:
        cold, warm = (round(ours("startup", game=game, cold=cold), 2) for cold in (True, False))
        yield {"game": game, "cold": cold, "warm": warm}


_SIMULATION = (soccer, quizbowl, quizbowl_coin, classic, teams, football, scaling, fog, startup)
_TRAINING = (updates, learners, team_peer, team_memory)
_USE = (interfaces, arrays, threads, commands)
SECTIONS = {part.__name__: part for part in (*_SIMULATION, *_USE, *_TRAINING)}
