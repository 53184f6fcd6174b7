"""Poker as text."""

from opponent_envs.core.record import LEFT, RIGHT, SIDE_NAMES, Record, Tables
from opponent_envs.poker.rules import chips_won
from opponent_envs.poker.tree import NO_CARD, NOBODY, RANKS, SEATS, Tree


def caption(g: Record, tree: Tree) -> str:
    node = tree.nodes[g["node"]]
    return f"hand {g['games_played'] + 1} of {g['match_length']}, pot {sum(node.stakes)}"


def betting(tree: Tree, node: int, board: int) -> str:
    """Return the actions so far, with the board card where it fell."""
    rounds = tree.betting(tree.nodes[node])
    return f" [{RANKS[board]}] ".join(rounds).strip() if board != NO_CARD else rounds[0]


def describe(g: Record, tree: Tree, nodes: Tables, for_player: bool) -> str:
    """`for_player` hides what the left side may not know."""
    names, node = ("you", "opponent") if for_player else SIDE_NAMES, tree.nodes[g["node"]]

    def card(cards: Record, side: int, at: int) -> str:
        hidden = for_player and side == RIGHT and not tree.nodes[at].is_showdown
        return "?" if hidden else RANKS[cards[side]]

    lines = [caption(g, tree)]
    for side in (LEFT, RIGHT):
        seat = side ^ g["first"]
        facts = f"{SEATS[seat]} seat, {node.stakes[seat]} in" + ", to move" * int(node.seat == seat)
        lines.append(f"{names[side]}: {card(g['cards'], side, g['node'])} ({facts})")
    lines.append(f"betting: {betting(tree, g['node'], g['board']) or 'none yet'}")
    if g["hands"]:
        cards, end, board = g["last_cards"], g["last_node"], g["last_board"]
        won = chips_won(nodes[end], g["last_first"], cards[LEFT], cards[RIGHT], board)
        if node.seat != NOBODY:
            shown = " against ".join(card(cards, side, end) for side in (LEFT, RIGHT))
            lines.append(f"last hand: {shown}, {betting(tree, end, board)}")
        lines.append(f"{names[LEFT]} {'won' if won >= 0 else 'lost'} {abs(won)}")
    return "\n".join(lines)
