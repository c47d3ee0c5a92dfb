"""One simulation: walk down to a new position, have it evaluated, carry the news back up.

`advance` stops where the network is needed and `expand` carries on from there, so the caller
chooses whether to evaluate leaves one by one or to gather a batch across games.
"""

import numpy as np

from agents._support.lanes import load, store
from agents.search.compiled.selection import gumbel_peg, puct_peg, softmax
from agents.search.compiled.tree import (
    NO_PEG,
    ROOT,
    UNEXPLORED,
    Tree,
    add_node,
    find_or_add_node,
    prove,
    value_of,
)
from agents.search.evaluator import Floats
from stackers_env.compiled.bits import NONE, bit, count, has, lowest
from stackers_env.compiled.jit import Record, as_bool, as_int, kernel
from stackers_env.compiled.rules import (
    Position,
    after_forced_blocks,
    landing,
    play,
    read_position,
)
from stackers_env.geometry import PEGS


@kernel
def reset(tree: Tree, position: Position, noise: Floats) -> None:
    """Start a new search."""
    state = tree.state
    state.size = state.simulations = state.depth = 0
    state.contenders = NONE
    store(state.noise, load(noise))
    for slot in range(len(tree.table)):
        tree.table[slot] = UNEXPLORED
    state.leaf = add_node(tree, position, as_bool(False))
    state.waiting = not is_decided(tree)


@kernel
def is_decided(tree: Tree) -> bool:
    """Whether more simulations could not change the move."""
    root = tree.nodes[ROOT]
    is_forced = tree.settings.skip_forced and root.visit_count == 0 and count(root.candidates) == 1
    return bool(root.proved or is_forced)


@kernel
def _follow(tree: Tree, node: Record, peg: int) -> int:
    """The node that a move leads to, once any forced blocks have been played."""
    position = read_position(node)
    cell = lowest(landing(position, peg))
    wins = has(position.my_wins, cell)
    position = play(position, cell)
    if tree.settings.knowledge and not wins:
        position = after_forced_blocks(position)
    return find_or_add_node(tree, position, wins)


@kernel
def _descend(tree: Tree) -> None:
    """Walk from the root to a node that is new or proved."""
    state = tree.state
    index, depth = as_int(ROOT), 0
    while tree.nodes[index].visit_count > 0 and not tree.nodes[index].proved:
        node = tree.nodes[index]
        peg = gumbel_peg(tree) if depth == 0 and tree.settings.gumbel else puct_peg(tree, node)
        if node.child[peg] == UNEXPLORED:
            node.child[peg] = _follow(tree, node, peg)
        state.path_nodes[depth], state.path_pegs[depth] = index, peg
        index, depth = as_int(node.child[peg]), depth + 1
    state.leaf, state.depth = index, depth


@kernel
def _learn_from_proof(node: Record, peg: int) -> None:
    """Take in that the move's value is exact, which may prove the node in turn."""
    if node.q[peg] > 0:
        prove(node, 1.0, peg)
        return
    if node.q[peg] == 0:
        node.tied |= bit(peg)
    else:  # nobody would play this move, so it no longer counts towards the average
        node.candidates &= ~bit(peg)
        node.value_sum += node.visits[peg]
        node.visit_count -= node.visits[peg]
    if node.candidates == node.tied:
        prove(node, 0.0 if node.tied else -1.0, as_int(NO_PEG))


@kernel
def _back_up(tree: Tree) -> None:
    state = tree.state
    child = tree.nodes[state.leaf]
    for depth in range(state.depth - 1, -1, -1):
        node, peg = tree.nodes[state.path_nodes[depth]], as_int(state.path_pegs[depth])
        # Forced blocks are skipped, so the same player may be to move at both nodes.
        turn_passed = (count(child.me | child.you) - count(node.me | node.you)) & 1
        q = -value_of(child) if turn_passed else value_of(child)
        # All the move's visits take the new value: other paths may have improved the child too.
        node.value_sum += (node.visits[peg] + 1) * q - node.visits[peg] * node.q[peg]
        node.visit_count += 1
        node.visits[peg] += 1
        node.q[peg] = q
        if child.proved and tree.settings.proofs:
            _learn_from_proof(node, peg)
        child = node


@kernel
def advance(tree: Tree, simulations: int) -> bool:
    """Simulate until a leaf needs the network (True) or `simulations` are done (False)."""
    state = tree.state
    while not state.waiting and state.simulations < simulations and not is_decided(tree):
        state.simulations += 1
        _descend(tree)
        if tree.nodes[state.leaf].proved:
            _back_up(tree)
        else:
            state.waiting = True
    return bool(state.waiting)


@kernel
def _add_dirichlet_noise(tree: Tree, root: Record) -> None:
    """The noise holds gamma samples, which are Dirichlet once they are scaled to sum to 1."""
    noise, share = tree.state.noise, tree.settings.noise_share
    total = 1e-30
    for peg in range(PEGS):
        total += noise[peg] if has(root.candidates, peg) else 0
    for peg in range(PEGS):
        if has(root.candidates, peg):
            root.prior[peg] += share * (noise[peg] / total - root.prior[peg])


@kernel
def expand(tree: Tree, logits: Floats, value: float) -> None:
    """Give the waiting leaf the network's logits and value."""
    leaf = tree.nodes[tree.state.leaf]
    store(leaf.prior, load(logits) / tree.settings.prior_temperature)
    softmax(leaf.candidates, leaf.prior, leaf.prior)
    leaf.value_sum, leaf.visit_count = value, 1
    if tree.state.leaf == ROOT:
        if tree.settings.noise_share > 0:
            _add_dirichlet_noise(tree, leaf)
        for peg in range(PEGS):
            tree.state.logits[peg] = np.log(leaf.prior[peg] + np.float32(1e-12))
    tree.state.waiting = False
    _back_up(tree)
