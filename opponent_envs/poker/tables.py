"""The table that the rules read: a row for each node of the tree."""

import numpy as np

from opponent_envs.poker.columns import Columns
from opponent_envs.poker.observations import MAX_BETTING
from opponent_envs.poker.rules import MAX_ACTIONS, MAX_PARAMETERS
from opponent_envs.poker.tree import NO_CARD, NOBODY, PAIR, RANKS, Tree

_MAX_DEPTH, _MAX_SCRIPTS = 8, 6
_NODE = np.dtype(
    [
        ("seat", "i4"),
        ("round", "i4"),
        ("folded", "i4"),
        ("parent", "i4"),
        ("stakes", "i4", (2,)),
        ("children", "i4", (MAX_ACTIONS,)),  # A masked action leads where a call does.
        ("allowed", "u1", (MAX_ACTIONS,)),
        ("betting", "f4", (MAX_BETTING,)),  # The moves that led here, as they are observed,
        ("move_counts", "u1", (2,)),
        ("moves", "u1", (2, _MAX_DEPTH)),  # and by seat, the nodes that they led to.
        ("public_cells", "u1", (len(RANKS), 4)),  # The last move's `Columns.cell`.
        ("shown_cells", "u1", (PAIR + 1, 4)),
        ("terms", "f8", (_MAX_SCRIPTS, len(RANKS), NO_CARD + 1, MAX_ACTIONS, 1 + MAX_PARAMETERS)),
    ],
    align=True,
)


def node_table(tree: Tree, script_terms: np.ndarray) -> np.ndarray:
    """`script_terms` is as `Poker.script_terms` returns it."""
    table, columns = np.zeros(len(tree.nodes), _NODE), Columns(tree)
    actions = range(len(tree.action_names))
    for number, (row, node) in enumerate(zip(table, tree.nodes)):
        for name in ("seat", "round", "folded", "parent", "stakes"):
            row[name] = getattr(node, name)
        row["betting"][[columns.betting.index(move) for move in node.path]] = 1
        for action in actions if node.seat != NOBODY else ():
            row["children"][action] = node.children[tree.played_as(node, action)]
            row["allowed"][action] = action in node.children
        if node.parent == NOBODY:
            continue
        before, action = tree.nodes[node.parent], node.path[-1][2]
        for name in ("moves", "move_counts"):
            row[name] = table[node.parent][name]
        row["moves"][before.seat, row["move_counts"][before.seat]] = number
        row["move_counts"][before.seat] += 1
        for rank in range(len(RANKS)):
            row["public_cells"][rank] = columns.cell(columns.public_spot(before, rank), action)
        for hand in columns.hands(before) if columns.can_be_shown(before, action) else ():
            row["shown_cells"][hand] = columns.cell(columns.shown_spot(before, hand), action)
    scripts, terms = script_terms.shape[:2]
    for state, each in zip(tree.info_states, script_terms.cumsum(3).transpose(2, 0, 3, 1)):
        own = table[state.node]["terms"][:scripts, state.rank, state.board]
        own[:, : len(actions), :terms] = each
    return table
