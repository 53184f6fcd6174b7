"""The statistics over a suite, and the files of a report."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import agent_zoo
from agent_zoo.benchmark import statistics
from agent_zoo.benchmark.entries import Entry, find_entries
from agent_zoo.benchmark.exports import latex
from agent_zoo.benchmark.ranking import Ranking
from agent_zoo.benchmark.statistics import (
    bootstrapped,
    games_to_adapt,
    interquartile_mean,
    probability_of_improvement,
)
from agent_zoo.registry import find_task

TASKS = ("soccer-keepers-v1", "soccer-duel-v1")


def test_the_statistics_are_scipys():
    first, second = np.random.default_rng(0).normal(size=(2, 4, 5)).round(1)
    assert interquartile_mean(list(first)) == approx(stats.trim_mean(first.ravel(), 0.25))
    wins = [stats.mannwhitneyu(a, b).statistic / 25 for a, b in zip(first, second)]
    assert probability_of_improvement(list(first), list(second)) == approx(np.mean(wins))


def test_a_task_with_more_seeds_weighs_no_more():
    assert interquartile_mean([np.zeros(1), np.ones(9)]) == approx(0.5)


@pytest.mark.parametrize(("tasks", "seeds"), [(8, 5), (8, 3), (1, 5)])
def test_the_intervals_cover_the_truth_19_times_in_20(tasks, seeds, monkeypatch):
    monkeypatch.setattr(statistics, "_RESAMPLES", 500)
    rng, covered = np.random.default_rng(0), []
    means, stds = np.linspace(0.2, 0.9, tasks)[:, None], rng.uniform(0.03, 0.15, (tasks, 1))
    truth = stats.trim_mean(rng.normal(means, stds, (tasks, 50_000)).ravel(), 0.25)
    chance = stats.norm.cdf(0.05 / (stds * 2**0.5)).mean()
    for _ in range(400):
        one, other = (list(rng.normal(means - lag, stds, (tasks, seeds))) for lag in (0, 0.05))
        mean = bootstrapped(interquartile_mean, one)
        better = bootstrapped(probability_of_improvement, one, other)
        covered.append([mean.low <= truth <= mean.high, better.low <= chance <= better.high])
    assert (np.mean(covered, 0) > 0.92).all() and (np.mean(covered, 0) < 0.995).all()


def test_games_to_adapt():
    assert games_to_adapt([0, 0.5, 0.95, 1, 1.1, 0.9, 1, 1], 0.1) == 2
    assert np.isnan(games_to_adapt([0.5, 0.55, 0.45, 0.5], 0.1))
    assert np.isnan(games_to_adapt([0.5], 0.1))


def write(root, task, agent, seed, score, **more):
    """Store an entry that scores so on train, and 0.2 less on new members and 0.4 on new kinds."""
    losses = {"train": 0, "validation": 0, "held-out": 0.2, "new-kinds": 0.4}
    by_game = {
        which: [marks.floor + (score - losses[which]) * (marks.ceiling - marks.floor)] * 20
        for which, marks in find_task(task).references.items()
    }
    blank = {
        "around_switch": [None] * 10,
        "gates": {},
        "cross_play": {},
        "source": "a",
        "version": "1",
    }
    values = {"task": task, "agent": agent, "seed": seed, "steps": find_task(task).steps}
    Entry(**blank | values | more, by_game=by_game).save(root / task / str(hash(agent)) / str(seed))


def test_a_report_ranks_the_agents_that_played_every_task(cli, tmp_path):
    for task in TASKS:
        for seed in range(3):
            write(tmp_path, task, "=a_&<b>", seed, 0.8 + 0.1 * seed, told=["types"], trials=4)
            write(tmp_path, task, "plain", seed, 0.5, told=[], cross_play={"plain@1": (0.1, -0.1)})
    write(tmp_path, TASKS[0], "partial", 0, 1.0)
    cli("report", tmp_path)

    ranking = pd.read_csv(tmp_path / "report" / "ranking.csv").set_index(["agent", "set"])
    best = ranking.loc["'=a_&<b> (tuned)"]
    expected = {"held-out": 0.6, "new members": 0.7, "new kinds": 0.5, "train": 0.9}
    assert best.iqm.to_dict() == approx(expected) and (best.low < best.iqm - 0.05).all()
    assert ranking.loc["plain", "train"].tolist() == approx([0.5] * 3)
    page = (tmp_path / "report.html").read_text()
    assert page.index("<h2>Ranking") < page.index("<h2>soccer") and "<b>" not in page
    assert "partial lacks soccer-duel-v1" in page and "<td>100 [100, 100]</td>" in page
    assert "<td></td>" not in re.search("<h3>Cross-play.*?</table>", page)[0] and "Not met" in page
    assert r"=a\_\&\textless{}b" in (tmp_path / "report" / "ranking.tex").read_text()
    figure = (tmp_path / "report" / "ranking.pdf").read_bytes()
    assert figure.startswith(b"%PDF") and b"/Type3" not in figure

    frame = agent_zoo.load_results(tmp_path)
    assert len(frame) == 13 * 4 == len(pd.read_csv(tmp_path / "report" / "results.csv"))
    assert frame.groupby("agent").told.first().to_dict() == {
        "=a_&<b> (tuned)": "types",
        "partial": "not stated",
        "plain": "nothing",
    }
    assert frame.query("agent == 'plain' and set == 'new-kinds'").score.tolist() == approx(
        [0.1] * 6
    )
    with pytest.raises(ValueError, match="holds no results"):
        agent_zoo.load_results(tmp_path / "report")


def test_latex_keeps_text_as_text():
    assert r"{}[a] \textbackslash{}input\{x\} & 5\% $\pm$ 1 \\" in latex(
        ["a", "b"], [[r"[a] \input{x}", "5% ± 1"]]
    )


def test_rows_are_joined_across_tasks_by_their_code_and_their_budget(tmp_path):
    steps = find_task(TASKS[0]).steps  # The other task's own budget is larger.
    for task in TASKS:
        for code, score in (("old", 0.5), ("new", 0.9)):
            write(tmp_path / code, task, "a", 0, score, code=code, version=code + task)
        write(tmp_path, task, "short", 0, 0.7, steps=steps)
    write(tmp_path / "x", TASKS[0], "halves", 0, 1, code="old")
    write(tmp_path / "x", TASKS[1], "halves", 0, 1, code="new")
    ranking = Ranking(find_entries(tmp_path))
    found = {label: row["train"].value for label, row in ranking.estimates.items()}
    assert found == approx({"a": 0.9, "short (1,500,000 steps)": 0.7, "a #2": 0.5})
