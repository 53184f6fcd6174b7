"""The betting tree of a small limit poker, and the information states on it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

RANKS = "JQK"
SEATS = ("first", "second")
NO_CARD = len(RANKS)  # In place of a rank: not dealt, or not shown.
PAIR = len(RANKS)  # The hand above the ranks.
FOLD, CALL, RAISE = range(3)  # Moves. A call of nothing is a check.
NOBODY = -1


@dataclass
class Node:
    """A point in the betting. Seat 0 opens every round."""

    path: tuple[tuple[int, int, int], ...] = ()  # Each move's round, place in it and action.
    parent: int = NOBODY
    round: int = 0
    seat: int = 0  # To move, or NOBODY once the hand is over.
    bets: int = 0  # In this round.
    stakes: tuple[int, int] = (1, 1)
    folded: int = NOBODY
    children: dict[int, int] = field(default_factory=dict)  # By allowed action.

    @property
    def is_showdown(self) -> bool:
        return self.seat == self.folded == NOBODY


class InfoState(NamedTuple):
    """All that the player to move knows. Suits make no difference, so they are merged."""

    node: int
    rank: int
    board: int


@dataclass(frozen=True)
class Tree:
    """A variant of poker. A second round, if there is one, follows a board card."""

    suits: int
    bet_sizes: tuple[int, ...]  # By round.
    max_bets: int  # In a round.
    action_names: tuple[str, ...]
    # The move that each action makes, with nothing to call and with something.
    moves: tuple[tuple[int, ...], tuple[int, ...]]

    @property
    def has_board(self) -> bool:
        return len(self.bet_sizes) > 1

    @property
    def max_stake(self) -> int:
        return 1 + self.max_bets * sum(self.bet_sizes)

    @cached_property
    def nodes(self) -> list[Node]:
        """Every node, each after its parent."""
        nodes = [Node()]
        for number, node in enumerate(nodes):
            for action, move in enumerate(self.moves[node.bets > 0]):
                barred = node.bets == self.max_bets if move == RAISE else move + node.bets == FOLD
                if node.seat != NOBODY and not barred:
                    node.children[action] = len(nodes)
                    nodes.append(replace(self._after(node, action, move), parent=number))
        return nodes

    def _after(self, node: Node, action: int, move: int) -> Node:
        place = sum(each[0] == node.round for each in node.path)
        path, seat = (*node.path, (node.round, place, action)), node.seat
        if move == FOLD:
            return Node(path=path, round=node.round, seat=NOBODY, stakes=node.stakes, folded=seat)
        matched = max(node.stakes)
        stake = matched + self.bet_sizes[node.round] * (move == RAISE)
        stakes = (matched, stake) if seat else (stake, matched)
        if move == RAISE or place == 0:
            bets = node.bets + (move == RAISE)
            return Node(path=path, round=node.round, seat=1 - seat, bets=bets, stakes=stakes)
        if node.round + 1 < len(self.bet_sizes):
            return Node(path=path, round=node.round + 1, stakes=stakes)
        return Node(path=path, round=node.round, seat=NOBODY, stakes=stakes)

    def played_as(self, node: Node, action: int) -> int:
        """Return the action if it is allowed, or else the one that checks or calls."""
        return action if action in node.children else self.moves[node.bets > 0].index(CALL)

    @cached_property
    def info_states(self) -> list[InfoState]:
        """Those of both seats, in the order of their nodes."""
        ranks = range(len(RANKS))
        return [
            InfoState(node=number, rank=rank, board=board)
            for number, node in enumerate(self.nodes)
            if node.seat != NOBODY
            for rank in ranks
            for board in (ranks if node.round else [NO_CARD])
        ]

    @cached_property
    def allowed(self) -> np.ndarray:
        """(information state, action)."""
        actions = range(len(self.action_names))
        nodes = (self.nodes[state.node] for state in self.info_states)
        return np.array([[action in node.children for action in actions] for node in nodes])

    def betting(self, node: Node) -> list[str]:
        """Name the actions that led to a node, with a line for each round."""
        rounds = ([a for r, _, a in node.path if r == number] for number in range(node.round + 1))
        return [" ".join(self.action_names[action] for action in each) for each in rounds]

    def name(self, state: InfoState) -> str:
        """Spell an information state, as in "Q: raise call / K: call"."""
        cards = (RANKS[rank] for rank in state[1:])
        rounds = zip(self.betting(self.nodes[state.node]), cards)
        return " / ".join(f"{card}: {actions}".strip() for actions, card in rounds)
