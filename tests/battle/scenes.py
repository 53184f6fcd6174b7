"""Sets up small battles with chosen units on chosen spots."""

from opponent_envs import battle_v1
from opponent_envs.battle.history import remember
from opponent_envs.battle.starts import enlist

NO_OP, STOP, NORTH, SOUTH, EAST, WEST, ATTACK = range(7)
TYPES = {
    "protoss": ["stalker", "zealot", "colossus"],
    "terran": ["marine", "marauder", "medivac"],
    "zerg": ["zergling", "hydralisk", "baneling"],
}


class Scene:
    """Units are (type, x, y), measured from the south-west corner. Both sides are open."""

    def __init__(self, left, right, seed=0, opponent=None, **options):
        race = next(race for race, names in TYPES.items() if left[0][0] in names)
        scenario = f"{race}_{len(left)}_vs_{len(right)}"
        self.env = battle_v1.parallel_env(scenario=scenario, opponent=opponent, **options)
        self.env.reset(seed=seed)
        self.g, kinds = self.env.batch.record(0), self.env.game.tables()
        units = self.g["units"]
        self.left, self.right = units[: len(left)], units[len(left) : len(left) + len(right)]
        for side, (team, wanted) in enumerate(((self.left, left), (self.right, right))):
            for unit, (name, x, y) in zip(team, wanted):
                unit["kind"] = TYPES[race].index(name)
                enlist(unit, kinds[unit["kind"]], side, x - 16, y - 16)
        if options.get("history"):
            remember(self.g, kinds)

    def step(self, left=(), right=(), times=1):
        """Play these actions, the right side's in its own view. Other units stop."""
        for _ in range(times):
            actions = dict.fromkeys(self.env.agents, STOP)
            actions |= {f"left_{member}": action for member, action in enumerate(left)}
            actions |= {f"right_{member}": action for member, action in enumerate(right)}
            _, rewards, terminated, truncated, infos = self.env.step(actions)
        self.rewards = rewards["left_0"], rewards.get("right_0")
        self.terminated, self.truncated = terminated["left_0"], truncated["left_0"]
        self.outcome = infos["left_0"].get("outcome")
        return self

    def observation(self, side=0, member=0):
        return self.env.batch.observe(side)[0][member]

    def mask(self, side=0, member=0):
        return self.env.batch.observe(side)[1][member].tolist()

    def features(self, block="situation", side=0, member=0):
        """Return a block's features that are not zero, by name."""
        layout, values = self.env.batch.spaces[side].layout, self.observation(side, member)
        return {layout.names[at]: float(values[at]) for at in layout[block] if values[at]}


def spot(unit):
    return unit["x"] + 16, unit["y"] + 16


def life(units):
    return (units["health"] + units["shield"]).tolist()
