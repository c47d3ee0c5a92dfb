"""Corrects the network's values by how it has erred, in this search, on positions that are alike.

The idea is KataGo's subtree value bias correction. Here positions are alike if they have the same
winning cells, or were reached by the same move.
"""

from agents.search.compiled.tree import ERROR_SLOTS, Tree, value_of
from stackers_env.games.rules import read_position
from stackers_env.kernels.bits import NONE, Bits, hash_pair, scramble
from stackers_env.kernels.jit import Record, as_int, kernel
from stackers_env.kernels.wide import digest

_BY_THREATS, _BY_MOVE = 0.55, 0.85  # how much of each mean error is made up for
_DOUBT = 5  # as if so many errors of 0 had been seen already


@kernel
def _slots(tree: Tree, node: Record, depth: int) -> tuple[int, int]:
    """For the node at `depth` on the current path."""
    here, played = read_position(node), NONE
    if depth:
        parent = read_position(tree.nodes[tree.path[depth - 1].node])
        played = digest((here.me | here.you) ^ (parent.me | parent.you))
    mover, wrap = Bits(node.mover), Bits(ERROR_SLOTS - 1)
    threats = hash_pair(digest(here.my_wins), digest(here.your_wins))
    return as_int(threats + mover & wrap), ERROR_SLOTS + as_int(scramble(played) + mover & wrap)


@kernel
def forget_errors(tree: Tree) -> None:
    for error in tree.errors:
        error.sum = error.count = 0


@kernel
def note_error(tree: Tree, node: Record, depth: int) -> None:
    """Only when its visits have doubled, or the nodes at the top would drown out all others."""
    visits = int(node.visit_count)
    if visits > 1 and visits & (visits - 1) == 0 and not node.proved:
        for slot in _slots(tree, node, depth):
            tree.errors[slot].sum += value_of(node) - node.evaluation
            tree.errors[slot].count += 1


@kernel
def corrected(tree: Tree, leaf: Record, value: float) -> float:
    """The surer the network is, the less its value moves."""
    threats, move = _slots(tree, leaf, tree.state.depth)
    error = _BY_THREATS * tree.errors[threats].sum / (tree.errors[threats].count + _DOUBT)
    error += _BY_MOVE * tree.errors[move].sum / (tree.errors[move].count + _DOUBT)
    return float(min(max(value + error * (1 - value * value), -1.0), 1.0))
