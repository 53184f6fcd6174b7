"""How well an agent's own model predicts the opponent: its next action, and its type."""

from typing import Any, Self

import numpy as np

import opponent_envs
from agent_zoo.common.names import distinct
from opponent_envs.toolkit import Options, find

_BINS = 10
_LEAST_PROBABILITY = 1e-6  # One confident miss must not make the mean infinite.


class Accuracy(Options):
    """Means over every prediction of some matches."""

    accuracy: float  # How often the likeliest answer was right.
    log_likelihood: float  # Of the right answer, in nats.
    calibration_error: float  # Expected: over ten bins of the likeliest answer's probability.

    @classmethod
    def of(cls, probs: np.ndarray, answers: np.ndarray) -> Self:
        """Score a row of probabilities for each answer."""
        right, confidence = probs.argmax(1) == answers, probs.max(1)
        bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
        given = probs[np.arange(len(answers)), answers].clip(_LEAST_PROBABILITY)
        return cls(
            accuracy=round(float(right.mean()), 5),
            log_likelihood=round(float(np.log(given).mean()), 5),
            calibration_error=round(
                np.abs(np.bincount(bins, right - confidence)).sum() / len(bins), 5
            ),
        )


def predictions(
    agent: Any, env_id: str, matches: int, seed: int, **options: Any
) -> dict[str, Accuracy]:
    """Return "action" if it `has_forecast`, and "type" if it `has_belief` and knows every type."""
    forecasts, believes = (getattr(agent, f"has_{each}", False) for each in ("forecast", "belief"))
    if not (forecasts or believes):
        return {}
    options = {**find(env_id).game_class.evaluation_options, **options, "labels": True}
    env = opponent_envs.make_vec_env(env_id, matches, seed, True, **options)
    names, known = distinct(env.opponent_types), agent.opponent_names if believes else []
    places = np.array([known.index(name) if name in known else -1 for name in names])
    believes = (places[list(env.possible_opponents)] >= 0).all()
    found: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {"action": [], "type": []}
    observations, state, live = env.reset(), None, np.ones(env.num_envs, bool)
    while (forecasts or believes) and live.any():
        masks = env.action_masks()
        actions, state = agent.predict(observations, state, deterministic=None, action_masks=masks)
        observations, _, dones, infos = env.step_lazily(actions)
        if forecasts:
            played = infos.labels["opponent_action"].reshape(len(live), -1)
            acted = live[:, None] & (played >= 0)
            found["action"].append((agent.forecast(state)[acted], played[acted]))
        if believes:
            probs = np.column_stack(list(agent.belief(state).values()))
            found["type"].append((probs[live], places[infos.labels["opponent_type"][live]]))
        live &= ~dones
    env.close()
    joined = {
        name: list(map(np.concatenate, zip(*steps))) for name, steps in found.items() if steps
    }
    return {name: Accuracy.of(*both) for name, both in joined.items() if len(both[0])}
