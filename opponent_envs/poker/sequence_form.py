"""Poker in sequence form (Koller, Megiddo and von Stengel), for both seats at once.

A sequence is an information state with one of its actions. A strategy is (state, action), and its
plan is the probability with which its own choices play each sequence.
"""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from opponent_envs.poker.rules import DEALS, chips_won
from opponent_envs.poker.tree import NO_CARD, NOBODY, RANKS, Tree

_EMPTY = -1  # The sequence before a seat's first move.
# So small a weight on an opponent's mistakes only chooses among the exact equilibria.
_TIE_BREAK = 1e-4


class Visits(NamedTuple):
    """Each deal at each node, once as each seat sees it."""

    node: np.ndarray
    seat: np.ndarray
    rank: np.ndarray
    other_rank: np.ndarray
    board: np.ndarray
    chance: np.ndarray
    sequence: np.ndarray  # The seat's last one, and the other seat's.
    other_sequence: np.ndarray
    chips: np.ndarray  # What the seat wins, if the hand is over.

    def where(self, marked: np.ndarray) -> Visits:
        return Visits(*(column[marked] for column in self))


class BestResponse(NamedTuple):
    """Against each of some opponents, which are the last axis."""

    values: np.ndarray  # (seat, opponent)
    action_values: np.ndarray  # (state, action, opponent), times the chance to be led there.


class SequenceForm:
    """Exact values, best responses and equilibria. `nodes` is the table that the rules read."""

    def __init__(self, tree: Tree, nodes: np.ndarray) -> None:
        self.allowed, states = tree.allowed, np.array(tree.info_states)
        self.size, self._actions = self.allowed.size, self.allowed.shape[1]
        self.numbers = np.zeros((len(nodes), len(RANKS), NO_CARD + 1), int)
        self.numbers[*states.T] = np.arange(len(states))
        self.seats = nodes["seat"][states[:, 0]]
        self._by_node = [np.flatnonzero(states[:, 0] == node) for node in np.unique(states[:, 0])]

        visits = self._visits(tree, nodes)
        self.endings = ends = visits.where(nodes["seat"][visits.node] == NOBODY)
        self._decisions = turns = visits.where(nodes["seat"][visits.node] == visits.seat)
        self._decided = self.numbers[turns.node, turns.rank, turns.board]
        self._parents = np.zeros(len(states), int)
        self._parents[self._decided] = turns.sequence
        entries = ends.chance * ends.chips, (ends.sequence, ends.other_sequence)
        self.payoffs = sparse.csr_array(entries, (self.size, self.size))

    def _visits(self, tree: Tree, nodes: np.ndarray) -> Visits:
        # Without a board, the third card is never seen.
        deals = Counter(map(tuple, DEALS[tree.suits - 1].tolist()))
        rows = []
        for (*ranks, undealt), count in deals.items():
            last = {0: [_EMPTY, _EMPTY]}
            for number, node in enumerate(tree.nodes):
                board, chance = undealt if node.round else NO_CARD, count / deals.total()
                for seat in range(2):
                    cards = ranks[seat], ranks[1 - seat], board
                    chips = chips_won(nodes[number], seat, *cards)
                    sequences = last[number][seat], last[number][1 - seat]
                    rows.append((number, seat, *cards, chance, *sequences, chips))
                for action, child in node.children.items():
                    state = self.numbers[number, ranks[node.seat], board]
                    last[child] = last[number].copy()
                    last[child][node.seat] = state * self._actions + action
        return Visits(*map(np.array, zip(*rows)))

    @property
    def uniform(self) -> np.ndarray:
        """The strategy that draws among the allowed actions."""
        return self.allowed / self.allowed.sum(1, keepdims=True)

    def plans(self, strategies: np.ndarray) -> np.ndarray:
        """Turn (state, action, opponent) into (sequence, opponent)."""
        plans = np.ones((self.size + 1, strategies.shape[2]))  # The last is the empty sequence.
        by_state = plans[:-1].reshape(strategies.shape)
        for states in self._by_node:
            by_state[states] = strategies[states] * plans[self._parents[states], None]
        return plans[:-1]

    def values(self, plans: np.ndarray, other_plans: np.ndarray) -> np.ndarray:
        """Return what some plans earn against others, as (seat, plan, other plan)."""
        seats, earnings = self.seats.repeat(self._actions), self.payoffs @ other_plans
        return np.stack([plans[seats == seat].T @ earnings[seats == seat] for seat in range(2)])

    def best_response(self, plans: np.ndarray) -> BestResponse:
        values = np.zeros((self.size + 2, plans.shape[1]))  # The last two are the seats' totals.
        values[:-2] = np.where(self.allowed.reshape(-1, 1), self.payoffs @ plans, -np.inf)
        by_state = values[:-2].reshape(*self.allowed.shape, -1)
        parents = np.where(self._parents == _EMPTY, self.size + self.seats, self._parents)
        for states in reversed(self._by_node):
            for state, best in zip(states, by_state[states].max(1)):
                values[parents[state]] += best
        return BestResponse(values=values[-2:], action_values=by_state)

    def regrets(self, plans: np.ndarray, action_values: np.ndarray) -> np.ndarray:
        """Return what each action loses against each opponent, given a best response's values."""
        turns = self._decisions
        theirs = np.vstack([plans, np.ones(plans.shape[1])])[turns.other_sequence]
        reached = np.zeros((len(self.allowed), plans.shape[1]))
        np.add.at(reached, self._decided, turns.chance[:, None] * theirs)
        losses = action_values.max(1, keepdims=True) - action_values
        return losses / np.where(reached > 0, reached, 1)[:, None]

    def restricted_nash(self, plan: np.ndarray, confidence: float) -> np.ndarray:
        """Return the strategy that does best if the opponent plays `plan` with this probability,
        and otherwise a best response (Johanson, Zinkevich and Bowling, 2007)."""
        count, allowed = len(self.allowed), self.allowed.ravel()
        later, roots = np.flatnonzero(self._parents != _EMPTY), 1.0 * (self._parents == _EMPTY)
        entries = np.ones(len(later)), (later, self._parents[later])
        flows = sparse.csr_array(np.eye(count).repeat(self._actions, 1))
        flows = flows - sparse.csr_array(entries, flows.shape)
        # The variables are the plan, and what it is sure of at each of the opponent's states.
        solution = linprog(
            -np.concatenate([confidence * self.payoffs @ plan, (1 - confidence) * roots]),
            A_ub=sparse.hstack([-self.payoffs.T, flows.T], "csr")[allowed],
            b_ub=np.zeros(allowed.sum()),
            A_eq=sparse.hstack([flows, sparse.csr_array((count, count))]),
            b_eq=roots,
            bounds=[(0, each) for each in allowed * 1] + [(None, None)] * count,
            options={"dual_feasibility_tolerance": 1e-10},
        )
        own = solution.x[: self.size].reshape(self.allowed.shape).round(12).clip(0)
        reached = own.sum(1, keepdims=True)
        # Where it never goes it plays a best response, to one who plays much as it does.
        rival = (1 - _TIE_BREAK) * own.reshape(-1, 1) + _TIE_BREAK * self._uniform_plan
        fallback = np.eye(self._actions)[self.best_response(rival).action_values[..., 0].argmax(1)]
        return np.divide(own, reached, out=fallback, where=reached > 0)

    @cached_property
    def _uniform_plan(self) -> np.ndarray:
        return self.plans(self.uniform[..., None])

    @cached_property
    def equilibrium(self) -> np.ndarray:
        """The one that earns most against uniform play."""
        return self.restricted_nash(self._uniform_plan[:, 0], _TIE_BREAK)

    @cached_property
    def game_values(self) -> np.ndarray:
        """By seat."""
        return self.best_response(self.plans(self.equilibrium[..., None])).values[:, 0]

    def exploitability(self, strategies: np.ndarray) -> np.ndarray:
        """Return what each strategy can be made to lose beyond the game's value, by its seat."""
        return (self.best_response(self.plans(strategies)).values - self.game_values[:, None])[::-1]
