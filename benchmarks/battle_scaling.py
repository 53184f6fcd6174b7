"""Measures how cost and memory grow with the teams: `python -m benchmarks.battle_scaling`."""

from pathlib import Path

import gymnasium as gym
import pandas as pd

from benchmarks.speed.ours import vector

BATCH_SIZES = {5: 256, 10: 128, 20: 32, 100: 8}  # By team size.
OUT = Path(__file__).parent / "results" / "battle" / "scaling.csv"


def row(team_size: int, batch_size: int) -> dict[str, float]:
    scenario = f"protoss_{team_size}_vs_{team_size}"
    env = gym.make_vec("opponent_envs/Battle-v0", scenario=scenario)
    features = env.observation_space.shape[1]  # type: ignore[index]
    rate = vector("Battle", batch_size, state=True, scenario=scenario)
    return {
        "team_size": team_size,
        "batch_size": batch_size,
        "steps_per_second": round(rate),
        "team_features": features,
        "ns_per_feature": round(1e9 / rate / features, 2),
        "observation_bytes": 4 * features,
        "record_bytes": env.batch.records.itemsize,  # type: ignore[attr-defined]
    }


def main() -> None:
    table = pd.DataFrame(row(*sizes) for sizes in BATCH_SIZES.items())
    table.to_csv(OUT, index=False)
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
