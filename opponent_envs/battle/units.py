"""The nine units. Lengths are in map cells and times in game-seconds."""

from typing import NamedTuple

import numpy as np

from opponent_envs.core.record import interned

DIRECT, MISSILE, BLADES, BEAMS, BLAST, HEALING = range(6)  # Weapons.
GROUND, STILTS, AIR = range(3)  # Only bodies on the same level collide.
NEITHER, LIGHT, ARMOURED = range(3)  # Builds, which bonus damage looks for.


class UnitType(NamedTuple):
    health: float
    shield: float
    armour: float
    build: int
    level: int
    radius: float
    speed: float
    sight: float
    mask_range: float  # Centre to centre, as is sight.
    weapon: int
    weapon_range: float  # Edge to edge.
    damage: float  # Of one blow. Blades and beams deal two.
    bonus: float
    bonus_against: int
    hits_air: int
    cooldown: float
    wind_up: float
    cooldown_scale: float  # What the state divides the cooldown, or a medivac's energy, by.
    regeneration: float


# fmt: off
UNITS = {
    #                      hp  shd arm build     level   radius speed  sight mask
    #                      weapon   range dmg bonus against  air cooldown wind-up scale regen
    "stalker":   UnitType( 80,  80, 1, ARMOURED, GROUND, 0.625,  2.9531, 10, 6,
                           MISSILE, 6,    10,  4, ARMOURED, 1,  1.44,    0.167,  35,  0),
    "zealot":    UnitType(100,  50, 1, LIGHT,    GROUND, 0.5,    2.25,    9, 2,
                           BLADES,  0.1,   8,  0, NEITHER,  0,  1.2,     0,      22,  0),
    "colossus":  UnitType(200, 150, 1, ARMOURED, STILTS, 1,      2.25,   10, 7,
                           BEAMS,   6,    20,  0, NEITHER,  0,  2.2,     0.083,  24,  0),
    "marine":    UnitType( 45,   0, 0, LIGHT,    GROUND, 0.375,  2.25,    9, 5,
                           DIRECT,  5,     6,  0, NEITHER,  1,  0.8608,  0.05,   15,  0),
    "marauder":  UnitType(125,   0, 1, ARMOURED, GROUND, 0.5625, 2.25,   10, 6,
                           MISSILE, 6,    10, 10, ARMOURED, 0,  1.5,     0,      25,  0),
    "medivac":   UnitType(150,   0, 1, ARMOURED, AIR,    0.75,   2.75,   11, 4,
                           HEALING, 4,     0,  0, NEITHER,  0,  0,       0,     200,  0),
    "zergling":  UnitType( 35,   0, 0, LIGHT,    GROUND, 0.375,  2.9531,  8, 2,
                           DIRECT,  0.1,   5,  0, NEITHER,  0,  0.696,   0.167,  11,  0.2734),
    "hydralisk": UnitType( 80,   0, 0, LIGHT,    GROUND, 0.625,  2.25,    9, 5,
                           MISSILE, 5,    12,  0, NEITHER,  1,  0.83,    0.208,  10,  0.2734),
    "baneling":  UnitType( 30,   0, 0, NEITHER,  GROUND, 0.375,  2.5,     8, 2,
                           BLAST,   0.25, 20, 15, LIGHT,    0,  0,       0,       1,  0.2734),
}
# fmt: on

# In the order of the observation's type flags.
RACES = {
    "protoss": ("stalker", "zealot", "colossus"),
    "terran": ("marine", "marauder", "medivac"),
    "zerg": ("zergling", "hydralisk", "baneling"),
}

COOLDOWN_NOISE = (-0.0625, 0.125)
MIN_DAMAGE = 0.5
MISSILE_SPEED = 18.75
SECOND_BLADE_DELAY = 0.28
BEAM_DELAY = 0.175  # The beams cross the target half-way through their sweep.
BEAM_LENGTH, BEAM_WIDTH = 2.8, 0.3
BLAST_RADIUS = 2.2
SHIELD_DELAY, SHIELD_RATE = 10.0, 2.0
HEAL_RATE, ENERGY_PER_HEALTH = 9.0, 0.33
START_ENERGY, MAX_ENERGY, ENERGY_RATE = 50.0, 200.0, 0.5625
FLYER_ACCELERATION = 2.3125

_COLUMNS = [
    (name, "f8" if kind is float else "u1") for name, kind in UnitType.__annotations__.items()
]
_ROW = interned(np.dtype([*_COLUMNS, ("rank", "u1")], align=True))


def race_table(race: str, use_unit_ranges: bool) -> np.ndarray:
    """Return a row for each of the race's three types. `rank` is its place in the alphabet."""
    names = RACES[race]
    table = np.array([(*UNITS[name], sorted(names).index(name)) for name in names], _ROW)
    if not use_unit_ranges:
        table["sight"], table["mask_range"] = 9, 6
    return table
