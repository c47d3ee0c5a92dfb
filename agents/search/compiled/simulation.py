"""One simulation: walk down to a new position, have it evaluated, carry the news back up.

`advance` stops where the network is needed and `expand` carries on from there, so the caller
chooses whether to evaluate leaves one by one or to gather a batch across games.
"""

import numpy as np

from agents._support.lanes import largest, load, store, sum_of, where
from agents.search.compiled.correction import corrected, forget_errors, note_error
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
    state.size = state.simulations = state.depth = state.top = state.top_depth = 0
    state.contenders = NONE
    store(state.noise, load(noise))
    for slot in range(len(tree.table)):
        tree.table[slot] = UNEXPLORED
    forget_errors(tree)
    state.leaf = add_node(tree, position, as_bool(False))
    state.waiting = not is_decided(tree)


@kernel
def is_decided(tree: Tree) -> bool:
    """Whether more simulations could not change the move."""
    root = tree.nodes[tree.state.top]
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
def add_virtual_loss(node: Record, peg: int, losses: float) -> None:
    """Make a move look worse until its next backup, so that other threads go elsewhere."""
    node.q[peg] = (node.q[peg] * node.visits[peg] - losses) / (node.visits[peg] + losses)


@kernel
def _descend(tree: Tree) -> None:
    """Walk from the top to a node that is new or proved."""
    state = tree.state
    index, depth = state.top, state.top_depth
    while tree.nodes[index].visit_count > 0 and not tree.nodes[index].proved:
        node = tree.nodes[index]
        peg = gumbel_peg(tree) if depth == 0 and tree.settings.gumbel else puct_peg(tree, node)
        if state.is_shared:
            add_virtual_loss(node, peg, 1.0)
        if node.child[peg] == UNEXPLORED:
            node.child[peg] = _follow(tree, node, peg)
        state.path_nodes[depth], state.path_pegs[depth] = index, peg
        index, depth = as_int(node.child[peg]), depth + 1
    state.leaf, state.depth = index, depth


@kernel
def _learn_from_proof(node: Record, peg: int, value: np.float32) -> None:
    """Take in that the move's value is exact, which may prove the node in turn."""
    # Nobody would play a move that loses, so it no longer counts towards the average.
    candidates = node.candidates & ~bit(peg) if value < 0 else node.candidates
    tied = node.tied = node.tied | bit(peg) if value == 0 else node.tied
    if value > 0:
        prove(node, 1.0, peg)
    elif candidates == tied:
        prove(node, 0.0 if tied else -1.0, as_int(NO_PEG))
    else:
        node.candidates = candidates


@kernel
def _work_out_value(node: Record, greed: float) -> None:
    """With `greed`, a move counts for less the further it is behind the best."""
    visits, q = where(node.candidates, load(node.visits), 0), load(node.q)
    behind = 1 + np.float32(greed) * (largest(where(visits > 0, q, -1)) - q)
    weights, total = where(visits > 0, visits / (behind * behind), 0), 1 + sum_of(visits)
    node.value_sum = total * (node.evaluation + sum_of(weights * q)) / (1 + sum_of(weights))
    node.visit_count = total


@kernel
def back_up(tree: Tree, leaf: int, depth: int, top_depth: int, simulations: int) -> None:
    """Count some simulations on the path from `leaf`, which is at `depth`, up to `top_depth`."""
    state, child = tree.state, tree.nodes[leaf]
    for step in range(depth - 1, top_depth - 1, -1):
        node, peg = tree.nodes[state.path_nodes[step]], as_int(state.path_pegs[step])
        # Forced blocks are skipped, so the same player may be to move at both nodes.
        turn_passed = (count(child.me | child.you) - count(node.me | node.you)) & 1
        is_exact = child.proved and tree.settings.proofs
        q = -value_of(child) if turn_passed else value_of(child)
        # All the move's visits take the new value: other paths may have improved the child too.
        visits = node.visits[peg] + np.float32(simulations)
        gain = visits * q - node.visits[peg] * node.q[peg]
        store(node.q, where(bit(peg), q, load(node.q)))
        store(node.visits, where(bit(peg), visits, load(node.visits)))
        if is_exact:
            _learn_from_proof(node, peg, q)
        if is_exact or tree.settings.greed or state.is_shared:
            _work_out_value(node, tree.settings.greed)
        else:  # which comes to the same, and is quicker
            node.value_sum += gain
            node.visit_count += simulations
        if tree.settings.corrections:
            note_error(tree, node, step)
        child = node


@kernel
def _finish(tree: Tree) -> None:
    back_up(tree, tree.state.leaf, tree.state.depth, tree.state.top_depth, as_int(1))


@kernel
def advance(tree: Tree, simulations: int) -> bool:
    """Simulate until a leaf needs the network (True) or `simulations` are done (False)."""
    state = tree.state
    while not state.waiting and state.simulations < simulations and not is_decided(tree):
        state.simulations += 1
        _descend(tree)
        if tree.nodes[state.leaf].proved:
            _finish(tree)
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
    store(tree.state.scores, load(logits) / tree.settings.prior_temperature)
    softmax(leaf.candidates, tree.state.scores, leaf.prior)
    if tree.settings.corrections:
        value = corrected(tree, leaf, value)
    leaf.evaluation, leaf.value_sum, leaf.visit_count = value, value, 1
    if tree.state.leaf == ROOT:
        if tree.settings.noise_share > 0:
            _add_dirichlet_noise(tree, leaf)
        for peg in range(PEGS):
            tree.state.logits[peg] = np.log(leaf.prior[peg] + np.float32(1e-12))
    tree.state.waiting = False
    _finish(tree)
