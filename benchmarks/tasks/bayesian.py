"""Soccer's Bayesian player, who knows a mixture's members and has to find out which it meets.

It keeps the exact posterior, and plays the action whose exact value is best under it (QMDP).
It never probes on purpose, so the best possible play lies between it and the ceiling.
"""

import numpy as np

from opponent_envs.core.players import WEIGHT
from opponent_envs.core.turn import draw


def bayesian_value(solver, match_length, matches=4000, seed=0):
    """Return its mean reward a game, against scripts that do not read the clock."""
    board, rng, members = solver.board, np.random.default_rng(seed), solver.seat.members
    conducts = [solver.conduct(kind) for kind in members]
    probs = np.stack([each.chances(0) for each in conducts])  # (type, phase, situation, action)
    next_phases = np.stack([each.next_phases for each in conducts])
    action_values = np.stack(
        [[q.astype(np.float32) for _, q in solver.backed_up(each)][::-1] for each in conducts], 1
    )
    prior, types = solver.seat.lineup[members, WEIGHT], np.arange(len(members))
    truth, posterior = rng.choice(types, matches, p=prior), np.tile(prior, (matches, 1))
    total = 0.0
    for _ in range(match_length):
        situations = rng.choice(board.count, matches, p=board.starts)
        phases = np.zeros(posterior.shape, int)
        for step in range(board.steps):
            live = np.flatnonzero(situations < board.count)
            at, rows = (types, phases[live], situations[live, None]), np.arange(len(live))
            own = np.einsum("mt,mta->ma", posterior[live], action_values[step][at]).argmax(1)
            theirs = draw(probs[at][rows, truth[live]], rng.random(len(live)))
            joint = posterior[live] * probs[at][rows, :, theirs]
            posterior[live], phases[live] = joint / joint.sum(1, keepdims=True), next_phases[at]
            situations[live] = board.following[situations[live], own, theirs]
        total += board.final_values()[situations].mean()
    return total / match_length
