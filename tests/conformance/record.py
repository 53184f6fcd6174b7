"""Pins a game's behaviour: `python -m tests.conformance.record opponent_envs/Soccer-v0`."""

import json
import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

from opponent_envs.registry import find
from opponent_envs.testing.play import through_gym

# Where two default episodes would show too little, or too much.
OPTIONS = {
    "opponent_envs/Kuhn-v0": {"match_length": 15},
    "opponent_envs/Leduc-v0": {"match_length": 15},
    "opponent_envs/RockPaperScissors-v0": {"throws": 50},
}


def path_of(env_id):
    return Path(__file__).parent / "recorded" / f"{env_id.partition('/')[2]}.json"


def playable_opponents(env_id, **options):
    names = []
    for name in find(env_id).parallel_env(**options).game.opponent_names():
        try:
            find(env_id).parallel_env(opponent=name, **options)
        except ValueError:
            continue
        names.append(name)
    return names


def summary(env_id, opponent):
    """Two episodes, with each observation and mask reduced to one weighted sum."""
    played = through_gym(env_id, 2027, 2, opponent=opponent, **OPTIONS.get(env_id, {}))
    seen = np.hstack([played["observations"], played["masks"]])
    return {
        "seen": (seen @ np.cos(np.arange(seen.shape[1]))).round(4).tolist(),
        "rewards": played["rewards"].astype(float).round(4).tolist(),
        "endings": played["endings"].tolist(),
    }


def assert_same_summary(actual, expected):
    assert actual["endings"] == expected["endings"]
    for key in ("seen", "rewards"):
        assert_allclose(actual[key], expected[key], atol=2e-3)


if __name__ == "__main__":
    env_id = sys.argv[1]
    # What is pinned stays so: a change of behaviour needs a new version.
    pinned = json.loads(path_of(env_id).read_text()) if path_of(env_id).exists() else {}
    new = {name: summary(env_id, name) for name in playable_opponents(env_id) if name not in pinned}
    path_of(env_id).write_text(json.dumps(pinned | new, separators=(",", ":")))
