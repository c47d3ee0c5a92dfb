"""One simulation: walk down to a new position, have it evaluated, carry the news back up.

`advance` stops where the network is needed and `expand` carries on from there, so the caller
chooses whether to evaluate leaves one by one or to gather a batch across games.
"""

import numpy as np

from agents.search.compiled.correction import corrected, forget_errors, note_error
from agents.search.compiled.selection import (
    LOWEST,
    candidate_count,
    exponential,
    gumbel_move,
    puct_move,
)
from agents.search.compiled.tree import (
    NO_MOVE,
    NOT_MADE,
    ROOT,
    UNEXPLORED,
    Tree,
    action_of,
    add_position,
    find_or_add_position,
    locate,
    prove,
    value_of,
)
from agents.search.evaluator import CompiledEvaluator, evaluate
from stackers_env.games.compiled import DEFERRED, NO_ACTION, UNDECIDED, Actions, Words, enter, play
from stackers_env.games.interface import Floats
from stackers_env.kernels.bits import NONE, Bits, bit, has
from stackers_env.kernels.jit import Record, as_int, kernel
from stackers_env.kernels.lanes import LANES, largest, load, store, sum_of, where


@kernel
def clear(tree: Tree) -> None:
    """Start a new search, whose root is yet to be made."""
    state = tree.state
    state.size = state.simulations = state.depth = state.top = state.top_depth = 0
    state.leaf, state.waiting, state.evaluations = NOT_MADE, True, 0
    for root in tree.root:
        root.contenders = NONE
    for slot in range(len(tree.table)):
        tree.table[slot] = UNEXPLORED
    forget_errors(tree)


@kernel
def reset(tree: Tree, given: Words) -> None:
    """Start a new search, from a row of `Positions`."""
    clear(tree)
    enter(tree.rules, given, tree.positions[ROOT])
    tree.state.leaf = add_position(tree, as_int(UNDECIDED))
    tree.state.waiting = not is_decided(tree)


@kernel
def set_noise(tree: Tree, noise: Floats) -> None:
    """Give each of the root's moves its action's noise."""
    for tile in range(tree.nodes[ROOT].tiles):
        for lane in range(LANES):
            action = tree.nodes[tile].action[lane]
            tree.root[tile].noise[lane] = 0 if action == NO_ACTION else noise[action]


@kernel
def is_decided(tree: Tree) -> bool:
    """Whether more simulations could not change the move."""
    top = tree.nodes[tree.state.top]
    if top.proved:
        return True
    is_unsearched = tree.settings.skip_forced and top.visit_count == 0
    return bool(is_unsearched and candidate_count(tree, tree.state.top) == 1)


@kernel
def _follow(tree: Tree, index: int, action: int) -> int:
    """The node that a move leads to, or `NOT_MADE` if only Python can make it."""
    before, after = tree.positions[index], tree.positions[tree.state.size]
    result = play(tree.rules, before, action, after, tree.settings.knowledge)
    return as_int(NOT_MADE) if result == DEFERRED else find_or_add_position(tree, result)


@kernel
def add_virtual_loss(edges: Record, lane: Bits, losses: float) -> None:
    """Make a move look worse until its next backup, so that other threads go elsewhere."""
    edges.q[lane] = (edges.q[lane] * edges.visits[lane] - losses) / (edges.visits[lane] + losses)


@kernel
def _descend(tree: Tree) -> None:
    """Walk from the top to a node that is new or proved, or to a move that only Python can make."""
    state = tree.state
    index, depth = state.top, state.top_depth
    while tree.nodes[index].visit_count > 0 and not tree.nodes[index].proved:
        move = gumbel_move(tree) if depth == 0 and tree.settings.gumbel else puct_move(tree, index)
        record, lane = locate(index, move)
        edges = tree.nodes[record]
        tree.path[depth].node, tree.path[depth].move = index, move
        depth += 1
        if state.is_shared:
            add_virtual_loss(edges, lane, 1.0)
        if edges.child[lane] == UNEXPLORED:
            index = _follow(tree, index, as_int(edges.action[lane]))
            if index == NOT_MADE:
                break
            edges.child[lane] = index
        index = as_int(edges.child[lane])
    state.leaf, state.depth = index, depth


@kernel
def _learn_from_proof(tree: Tree, index: int, move: int, value: np.float32) -> None:
    """Take in that the move's value is exact, which may prove the node in turn."""
    node, (record, lane) = tree.nodes[index], locate(index, move)
    if value > 0:
        prove(node, 1.0, move)
        return
    if value == 0:
        tree.nodes[record].tied |= bit(lane)
    # Nobody would play a move that loses, so it no longer counts towards the average.
    lost = bit(lane) if value < 0 else NONE
    candidates, tied, unsettled = tree.nodes[record].candidates & ~lost, NONE, NONE
    for other in range(index, index + node.tiles):
        edges = tree.nodes[other]
        tied |= edges.tied
        unsettled |= edges.tied ^ (candidates if other == record else Bits(edges.candidates))
    if unsettled:
        tree.nodes[record].candidates = candidates
    else:
        prove(node, 0.0 if tied else -1.0, as_int(NO_MOVE))


@kernel
def _work_out_value(tree: Tree, index: int) -> None:
    """With `greed`, a move counts for less the further it is behind the best."""
    node, best = tree.nodes[index], np.float32(-1)
    for record in range(index, index + node.tiles):
        edges = tree.nodes[record]
        tried = edges.candidates & (load(edges.visits) > 0)
        best = max(best, largest(where(tried, load(edges.q), -1)))
    visit_sum = weight_sum = value_sum = np.float32(0)
    for record in range(index, index + node.tiles):
        edges = tree.nodes[record]
        visits, q = where(edges.candidates, load(edges.visits), 0), load(edges.q)
        behind = 1 + np.float32(tree.settings.greed) * (best - q)
        weights = where(visits > 0, visits / (behind * behind), 0)
        visit_sum += sum_of(visits)
        weight_sum += sum_of(weights)
        value_sum += sum_of(weights * q)
    node.value_sum = (1 + visit_sum) * (node.evaluation + value_sum) / (1 + weight_sum)
    node.visit_count = 1 + visit_sum


@kernel
def back_up(tree: Tree, leaf: int, depth: int, top_depth: int, simulations: int) -> None:
    """Count some simulations on the path from `leaf`, which is at `depth`, up to `top_depth`."""
    child = tree.nodes[leaf]
    for step in range(depth - 1, top_depth - 1, -1):
        index, move = as_int(tree.path[step].node), as_int(tree.path[step].move)
        record, lane = locate(index, move)
        node, edges = tree.nodes[index], tree.nodes[record]
        is_exact = child.proved and tree.settings.proofs
        # Forced blocks are skipped, so the same player may be to move at both nodes.
        q = value_of(child) if child.mover == node.mover else -value_of(child)
        # All the move's visits take the new value: other paths may have improved the child too.
        visits = edges.visits[lane] + np.float32(simulations)
        gain = visits * q - edges.visits[lane] * edges.q[lane]
        store(edges.q, where(bit(lane), q, load(edges.q)))
        store(edges.visits, where(bit(lane), visits, load(edges.visits)))
        if is_exact:
            _learn_from_proof(tree, index, move, q)
        if is_exact or tree.settings.greed or tree.state.is_shared:
            _work_out_value(tree, index)
        else:  # which comes to the same, and is quicker
            node.value_sum += gain
            node.visit_count += simulations
        if tree.settings.corrections:
            note_error(tree, index, step)
        child = node


@kernel
def finish(tree: Tree) -> None:
    tree.state.waiting = False
    back_up(tree, tree.state.leaf, tree.state.depth, tree.state.top_depth, as_int(1))


@kernel
def advance(tree: Tree, simulations: int) -> bool:
    """Simulate until a leaf needs the network (True) or `simulations` are done (False)."""
    state = tree.state
    while not state.waiting and state.simulations < simulations and not is_decided(tree):
        state.simulations += 1
        _descend(tree)
        if state.leaf != NOT_MADE and tree.nodes[state.leaf].proved:
            finish(tree)
        else:
            state.waiting = True
    return bool(state.waiting)


@kernel
def _add_dirichlet_noise(tree: Tree) -> None:
    """The noise holds gamma samples, which are Dirichlet once they are scaled to sum to 1."""
    tiles, share, total = tree.nodes[ROOT].tiles, tree.settings.noise_share, 1e-30
    for tile in range(tiles):
        for lane in range(LANES):
            total += tree.root[tile].noise[lane] if has(tree.nodes[tile].candidates, lane) else 0
    for tile in range(tiles):
        edges, noise = tree.nodes[tile], tree.root[tile].noise
        for lane in range(LANES):
            if has(edges.candidates, lane):
                edges.prior[lane] += share * (noise[lane] / total - edges.prior[lane])


@kernel
def _set_prior(tree: Tree, index: int, logits: Floats) -> None:
    """A softmax over the candidates."""
    tiles, temperature = tree.nodes[index].tiles, tree.settings.prior_temperature
    top, total = LOWEST, np.float32(0)
    for tile in range(tiles):
        scaled = load(logits[LANES * tile :]) / temperature
        top = max(top, largest(where(tree.nodes[index + tile].candidates, scaled, LOWEST)))
    for tile in range(tiles):
        edges = tree.nodes[index + tile]
        scaled = where(edges.candidates, load(logits[LANES * tile :]) / temperature, LOWEST)
        store(edges.prior, exponential(Bits(edges.candidates), scaled - top))
        total += sum_of(load(edges.prior))
    for tile in range(tiles):
        store(tree.nodes[index + tile].prior, load(tree.nodes[index + tile].prior) / total)


@kernel
def expand_by_action(tree: Tree, logits: Floats, value: float, by_move: Floats) -> None:
    """`expand`, with a logit for each of the game's actions. `by_move` is scratch space."""
    for move in range(LANES * tree.nodes[tree.state.leaf].tiles):
        action = action_of(tree, tree.state.leaf, move)
        by_move[move] = 0 if action == NO_ACTION else logits[action]
    expand(tree, by_move, value)


@kernel
def expand_by(tree: Tree, evaluator: CompiledEvaluator, actions: Actions, logits: Floats) -> None:
    """Ask the evaluator about the waiting leaf. `actions` and `logits` are scratch space."""
    leaf = tree.state.leaf
    for tile in range(tree.nodes[leaf].tiles):
        for lane in range(LANES):
            actions[LANES * tile + lane] = tree.nodes[leaf + tile].action[lane]
    listed = actions[: LANES * tree.nodes[leaf].tiles]
    expand(tree, logits, np.float64(evaluate(evaluator, tree.positions[leaf], listed, logits)))


@kernel
def expand(tree: Tree, logits: Floats, value: float) -> None:
    """Give the waiting leaf the network's value, and the logits of its moves in whole tiles."""
    leaf = tree.nodes[tree.state.leaf]
    tree.state.evaluations += 1
    _set_prior(tree, tree.state.leaf, logits)
    if tree.settings.corrections:
        value = corrected(tree, value)
    leaf.evaluation, leaf.value_sum, leaf.visit_count = value, value, 1
    if tree.state.leaf == ROOT:
        if tree.settings.noise_share > 0:
            _add_dirichlet_noise(tree)
        for tile in range(leaf.tiles):
            root, prior = tree.root[tile], tree.nodes[tile].prior
            for lane in range(LANES):
                root.logits[lane] = np.log(prior[lane] + np.float32(1e-12))
    finish(tree)
