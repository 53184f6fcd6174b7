"""Draws a league's payoff matrix, with the solved mixture above it."""

import io

import numpy as np
from matplotlib.figure import Figure

from agent_zoo.leagues.folder import League
from agent_zoo.populations.meta_solvers import nash


def png(league: League) -> bytes:
    payoffs, figure = np.array(league.payoffs), Figure(figsize=(6, 6), layout="constrained")
    top, matrix = figure.subplots(2, sharex=True, height_ratios=[1, 5])
    top.bar(range(len(payoffs)), nash(payoffs))
    top.set_ylabel("weight")
    top.spines[["top", "right"]].set_visible(False)
    limit = np.abs(payoffs).max() or 1
    image = matrix.imshow(payoffs, cmap="RdBu", vmin=-limit, vmax=limit, aspect="auto")
    matrix.set(xlabel="against member", ylabel="member")
    matrix.locator_params(integer=True)
    figure.colorbar(image, ax=matrix, label="payoff a game")
    figure.savefig(content := io.BytesIO(), format="png")
    return content.getvalue()
