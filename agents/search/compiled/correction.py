"""Corrects the network's values by how it has erred, in this search, on positions that are alike.

The idea is KataGo's subtree value bias correction. The game says which positions are alike, in two
ways. On a board, they have the same winning cells, or were reached by the same move.
"""

from agents.search.compiled.tree import ERROR_SLOTS, Tree, value_of
from stackers_env.games.compiled import likeness
from stackers_env.kernels.bits import Bits
from stackers_env.kernels.jit import as_int, kernel

_BY_THREATS, _BY_MOVE = 0.55, 0.85  # how much of each mean error is made up for
_DOUBT = 5  # as if so many errors of 0 had been seen already


@kernel
def _slots(tree: Tree, index: int, depth: int) -> tuple[int, int]:
    """For the node at `depth` on the current path."""
    parent = as_int(tree.path[depth - 1].node) if depth else index
    threats, move = likeness(tree.rules, tree.positions[index], tree.positions[parent])
    mover, wrap = Bits(tree.nodes[index].mover), Bits(ERROR_SLOTS - 1)
    return as_int(threats + mover & wrap), ERROR_SLOTS + as_int(move + mover & wrap)


@kernel
def forget_errors(tree: Tree) -> None:
    for error in tree.errors:
        error.sum = error.count = 0


@kernel
def note_error(tree: Tree, index: int, depth: int) -> None:
    """Only when its visits have doubled, or the nodes at the top would drown out all others."""
    node = tree.nodes[index]
    visits = int(node.visit_count)
    if visits > 1 and visits & (visits - 1) == 0 and not node.proved:
        for slot in _slots(tree, index, depth):
            tree.errors[slot].sum += value_of(node) - node.evaluation
            tree.errors[slot].count += 1


@kernel
def corrected(tree: Tree, value: float) -> float:
    """Of the waiting leaf. The surer the network is, the less its value moves."""
    threats, move = _slots(tree, tree.state.leaf, tree.state.depth)
    error = _BY_THREATS * tree.errors[threats].sum / (tree.errors[threats].count + _DOUBT)
    error += _BY_MOVE * tree.errors[move].sum / (tree.errors[move].count + _DOUBT)
    return float(min(max(value + error * (1 - value * value), -1.0), 1.0))
