"""A benchmark's results as a DataFrame."""

import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from agent_zoo.benchmark.entries import Entry, Groups, find_entries
from agent_zoo.benchmark.ranking import told
from agent_zoo.benchmark.tables import adaptation
from agent_zoo.evaluation.predictions import Accuracy


def _rows(heading: str, label: str, entry: Entry) -> Iterator[dict[str, Any]]:
    for which in entry.record.sets:
        marks, predicted = entry.record.references.get(which), entry.predictions.get(which, {})
        yield {
            **{"task": heading, "agent": label, "seed": entry.seed, "set": which},
            **{"score": entry.score(which), "result": entry.reward(which)},
            **{k: getattr(marks, k, None) for k in ("floor", "ceiling", "attainable")},
            "games_to_adapt": adaptation([entry], which),
            **{
                f"{kind}_{name}": getattr(predicted.get(kind), name, math.nan)
                for kind in ("action", "type")
                for name in Accuracy.model_fields
            },
            "against_response": entry.against_response,
            **{"steps": entry.steps, "trials": entry.trials, "told": told([entry])},
            **{"version": entry.version, "release": entry.release},
        }


def frame_of(tasks: Mapping[str, Groups]) -> pd.DataFrame:
    rows = (
        row
        for heading, groups in tasks.items()
        for label, entries in groups.items()
        for entry in entries
        for row in _rows(heading, label, entry)
    )
    optional = ("floor", "ceiling", "attainable", "against_response")
    return pd.DataFrame(rows).astype(dict.fromkeys(optional, float) | {"steps": "Int64"})


def load_results(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Return a row for each task, agent, seed and set of opponents under a benchmark's folder.

    `score` is the share of the gap, and `result` is in the task's measure. What was not measured
    is NaN.
    """
    if not (tasks := find_entries(Path(folder))):
        raise ValueError(f"{folder} holds no results of agent-zoo benchmark")
    return frame_of(tasks)
