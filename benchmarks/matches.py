"""Plays one script against another."""

from dataclasses import asdict

import agent_zoo


def match(game, left, games, **options):
    """Return a row of results for the left side, on evaluation seed 0."""
    score = asdict(agent_zoo.evaluate(left, game, games, **options))
    low, high = score.pop("interval")
    return {"left": left, **options, **score, "reward_margin": (high - low) / 2}
