"""The tables and the plot of docs/results/rps.md and docs/results/poker.md."""

import json
from functools import cache

import numpy as np
from matplotlib.figure import Figure

from agent_zoo.benchmark.entries import find_entries
from agent_zoo.benchmark.tables import ranked
from agent_zoo.evaluation.scores import margin
from agent_zoo.registry import find_task
from agent_zoo.runs.report import markdown_table
from benchmarks import RESULTS
from benchmarks.classic import poker, roshambo

_entries = cache(lambda: find_entries(RESULTS / "classic"))
_Z = 1.96


def _read(name):
    return json.loads((RESULTS / "classic" / f"{name}.json").read_text())


def _over_seeds(values, digits):
    mean = f"{np.mean(values):.{digits}f}"
    return f"{mean} ± {margin(values):.{digits}f}" if len(values) > 1 else mean


def _mean_of(cells):
    """Return the mean of some (mean, variance) cells, with its 95% margin."""
    means, variances = np.array(list(cells)).T
    return means.mean(), _Z * variances.sum() ** 0.5 / len(means)


def _bots():
    rows = []
    for row in _read("bots"):
        worst = min(row["again"], key=row["again"].get)
        ours = _mean_of(row["against"].values()), _mean_of([row["again"][worst]])
        (gain, gain_margin), (loss, loss_margin) = ours
        returned, exploitability = roshambo.PUBLISHED[row["bot"]]
        cells = [f"{gain:z.1f} ± {gain_margin:.1f}", f"{returned:.1f}"]
        cells += [f"{-loss:.1f} ± {loss_margin:.1f}", f"{exploitability:.1f}"]
        rows.append([row["bot"], *cells, worst.partition(":")[2]])
    header = ["Bot", "Return", "Published", "Exploitability", "Published", "Exploited most by"]
    return markdown_table(header, rows)


def _rps_agents():
    rows = []
    for entries in ranked(_entries()[roshambo.TASK.name]).values():
        parts = ([getattr(e, part)("train") for e in entries] for part in _RPS_PARTS)
        first = entries[0]
        run = [f"{first.steps / 1e6:g}M", len(entries), first.matches or roshambo.TASK.matches]
        rows.append([first.agent, *run, *(_over_seeds(each, 1) for each in parts)])
    header = ["Agent", "Throws", "Seeds", "Episodes a bot", "Return", "Exploitability", "Aggregate"]
    return markdown_table(header, rows)


_RPS_PARTS = ("mean_result", "exploitability", "reward")


def _splits():
    greenberg = next(row for row in _read("bots") if row["bot"] == "greenberg")["against"]
    results = []
    for split in _read("splits"):
        ours, theirs = (
            np.array([cells[bot][0] for bot in split["against"]])
            for cells in (split["against"], greenberg)
        )
        aggregates = [each.mean() + each.min() for each in (ours, theirs)]
        results.append([ours.mean(), theirs.mean(), ours.mean() - theirs.mean()])
        results[-1] += [*aggregates, aggregates[0] - aggregates[1]]
    rows = [
        [seed, *(f"{value:.1f}" for value in row)] for seed, row in zip(roshambo.SPLITS, results)
    ]
    means = [
        _over_seeds(c, 1) if n % 3 == 2 else f"{c.mean():.1f}"
        for n, c in enumerate(np.array(results).T)
    ]
    header = ["Split", "Return", "greenberg's", "Lead", "Aggregate", "greenberg's", "Lead"]
    return markdown_table(header, [*rows, ["mean", *means]])


def _baselines(name):
    return {(r["kind"], r["confidence"]): r for r in _read("poker") if r["task"] == name}


def _poker(name):
    task, exact = find_task(name), _baselines(name)
    marks, safe = task.references["held-out"], exact["equilibrium", 0]["held-out"][0]
    bayes = exact["Bayesian", 1]["held-out"][0]

    def shares(held_out):
        """Of the Bayesian player's gain, over equilibrium play and over the floor."""
        return [
            _over_seeds(100 * (held_out - low) / (bayes - low), 0) for low in (safe, marks.floor)
        ]

    def reference(label, kind):
        return [label, *(f"{getattr(each, kind):.3f}" for each in task.references.values()), "", ""]

    def baseline(label, *key):
        cells = ["{:.3f} ± {:.3f}".format(*exact[key][which]) for which in task.opponents]
        return [label, *cells, *shares(np.array(exact[key]["held-out"][:1]))]

    rows = [reference("the ceiling: told the type", "ceiling")]
    rows.append(baseline("Bayesian best response", "Bayesian", 1))
    for label, entries in ranked(_entries()[name]).items():
        results = {which: np.array([e.reward(which) for e in entries]) for which in task.opponents}
        cells = [_over_seeds(each, 3) for each in results.values()]
        rows.append([label, *cells, *shares(results["held-out"])])
    rows.append(reference("the floor: each set's best fixed strategy", "floor"))
    rows.append(baseline("restricted Nash, confidence 0.7", "restricted Nash", 0.7))
    rows.append(baseline("equilibrium", "equilibrium", 0))
    gains = ("Gain over equilibrium, %", "Gain over the floor, %")
    return markdown_table(["Player", *task.opponents, *gains], rows)


def tables():
    yield "rps-bots", _bots()
    yield "rps-agents", _rps_agents()
    yield "rps-splits", _splits()
    for name in poker.TASKS:
        yield name, _poker(name)


def figures():
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    for axes, name in zip(figure.subplots(1, 2), poker.TASKS):
        exact = _baselines(name)
        safe = exact["equilibrium", 0]["held-out"][0]
        for kind, label in (
            ("restricted Nash", "restricted Nash: fixed"),
            ("Bayesian", "Bayesian: adapts"),
        ):
            rows = [exact[kind, confidence] for confidence in poker.CONFIDENCES]
            gains = [row["held-out"][0] - safe for row in rows]
            axes.plot([row["exploitability"] for row in rows], gains, "o-", label=label, ms=4)
        axes.plot(0, 0, "ks", label="equilibrium")
        axes.set(title=name, xlabel="exploitability, chips a hand")
        axes.set_ylabel("gain on held-out opponents, chips a hand")
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    yield "poker-gain", figure
