"""Names a variant's observed columns, in the order in which `observations.py` writes them."""

from functools import cached_property

from opponent_envs.core.layout import Feature
from opponent_envs.poker.observations import NO_RATE
from opponent_envs.poker.tree import FOLD, NOBODY, PAIR, RANKS, SEATS, Node, Tree

_HANDS = (*RANKS, "pair")


def _cards(prefix: str, history: bool = False) -> list[Feature]:
    return [Feature(f"{prefix}_{rank}", history=history) for rank in RANKS]


class Columns:
    """A spot is a kind of decision. A rate is how often the opponent has taken an action there."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.betting = sorted({move for node in tree.nodes for move in node.path})

    def _spot(self, node: Node) -> str:
        if self._tree.has_board:
            return f"round_{node.round}_facing_{node.bets}"
        return f"{SEATS[node.seat]}_facing_{node.bets}"

    def public_spot(self, node: Node, watcher_rank: int) -> str:
        """With one suit, the watcher's own card says much about the opponent's."""
        return self._spot(node) + f"_against_{RANKS[watcher_rank]}" * (self._tree.suits == 1)

    def shown_spot(self, node: Node, hand: int) -> str:
        """The same for a hand that went on to a showdown."""
        return f"{self._spot(node)}_showing_{_HANDS[hand]}"

    def hands(self, node: Node) -> range:
        return range(PAIR + (node.round > 0))

    def can_be_shown(self, node: Node, action: int) -> bool:
        return self._tree.moves[node.bets > 0][action] != FOLD

    @cached_property
    def rates(self) -> list[tuple[str, int]]:
        """Each spot with each of its actions."""
        deciding = [node for node in self._tree.nodes if node.seat != NOBODY]
        choices = [(node, action) for node in deciding for action in node.children]
        public = {(self.public_spot(n, r), a) for n, a in choices for r in range(len(RANKS))}
        shown = (each for each in choices if self.can_be_shown(*each))
        return sorted(public) + sorted(
            {(self.shown_spot(n, hand), a) for n, a in shown for hand in self.hands(n)}
        )

    def cell(self, spot: str, action: int) -> list[int]:
        """Return an action's place among the rates, and then the three places of its spot."""
        places = [place for place, (name, _) in enumerate(self.rates) if name == spot]
        return [self.rates.index((spot, action)), *places, NO_RATE, NO_RATE][:4]

    def betting_names(self, prefix: str) -> list[str]:
        names = self._tree.action_names
        return [f"{prefix}round_{r}_move_{place}_{names[a]}" for r, place, a in self.betting]

    def _situation(self) -> list[Feature]:
        board = [*_cards("board"), Feature("pair")] * self._tree.has_board
        names = ("first_seat", "to_move", "stake", "opponent_stake", *self.betting_names(""))
        return [*_cards("card"), *board, *map(Feature, names)]

    def observation(self) -> list[Feature]:
        rates = (f"opponent_{spot}_{self._tree.action_names[a]}" for spot, a in self.rates)
        return [
            *self._situation(),
            Feature("hands_seen", history=True),
            *_cards("last_card", True),
            *_cards("last_board", True) * self._tree.has_board,
            *_cards("last_shown", True),
            Feature("last_first_seat", history=True),
            Feature("last_chips_won", -1, history=True),
            *(Feature(name, history=True) for name in (*self.betting_names("last_"), *rates)),
        ]

    def state(self) -> list[Feature]:
        return [*self._situation(), *_cards("opponent_card")]
