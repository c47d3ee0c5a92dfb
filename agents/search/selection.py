"""Which move a simulation tries: PUCT, or at the root Gumbel with sequential halving.

The Gumbel root is from "Policy improvement by planning with Gumbel" (Danihelka et al., 2022).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.lanes import at_least, largest, load, store, sum_of, where
from agents.search.tree import ROOT, Tree, value_of
from stackers_env.compiled.bits import NONE, Bits, bit, count, lowest
from stackers_env.compiled.jit import Record, kernel

Floats = NDArray[np.float32]

_VISIT_OFFSET = 50  # the paper's c_visit
_LOWEST = np.float32(-1e30)


@kernel
def best_of(pegs: Bits, scores: Floats) -> int:
    """The lowest of the pegs with the top score."""
    offered = where(pegs, load(scores), _LOWEST)
    best = pegs & (offered == largest(offered))
    return int(lowest(best if best else pegs))  # scores that are NaN leave no best


@kernel
def softmax(pegs: Bits, logits: Floats, out: Floats) -> None:
    """Probabilities over `pegs`, and zero elsewhere."""
    offered = where(pegs, load(logits), _LOWEST)
    # (1 + x/n)^n stands in for exp(x): it is within 0.001, and it vectorises.
    power = 1 + at_least(offered - largest(offered), -30) / 1024
    for _ in range(10):
        power = power * power
    power = where(pegs, power, 0)
    store(out, power / sum_of(power))


@kernel
def puct_peg(tree: Tree, node: Record) -> int:
    untried_value = value_of(node) - np.float32(tree.settings.first_play_penalty)
    curiosity = np.float32(tree.settings.exploration) * np.sqrt(node.weight)
    visits = load(node.visits)
    bonus = curiosity * load(node.prior) / (1 + visits)
    store(tree.state.scores, where(visits > 0, load(node.q), untried_value) + bonus)
    return best_of(node.candidates, tree.state.scores)


@kernel
def completed_q(node: Record) -> Any:
    """Lanes of the moves' values, with the node's own standing in for those never tried."""
    return where(load(node.visits) > 0, load(node.q), value_of(node))


@kernel
def score_root(tree: Tree, noise_weight: float) -> None:
    """Set `state.scores` to the root's logits, shifted towards the moves found to be better."""
    root, state = tree.nodes[ROOT], tree.state
    most_visits = root.visits[best_of(root.candidates, root.visits)]
    trust = (_VISIT_OFFSET + most_visits) * tree.settings.value_scale
    values = completed_q(root)
    store(state.scores, load(state.logits) + trust * values + noise_weight * load(state.noise))


@kernel
def _start_round(tree: Tree, pegs: Bits, keep: int) -> None:
    """Keep the best of `pegs`, and share one round's simulations among them."""
    score_root(tree, 1.0)
    state = tree.state
    state.contenders = NONE
    while pegs != state.contenders and count(state.contenders) < keep:
        state.contenders |= bit(best_of(pegs & ~state.contenders, state.scores))
    considered = min(tree.settings.considered, count(tree.nodes[ROOT].candidates))
    rounds = max(1, int(np.ceil(np.log2(considered))))
    state.quota += max(1, tree.settings.simulations // (rounds * count(state.contenders)))


@kernel
def _least_visited(root: Record, pegs: Bits) -> int:
    shortfall = where(pegs, 0 - load(root.visits), _LOWEST)
    return int(lowest(shortfall == largest(shortfall)))


@kernel
def gumbel_peg(tree: Tree) -> int:
    root, state = tree.nodes[ROOT], tree.state
    state.contenders &= root.candidates
    if not state.contenders:  # the search is new, or all its contenders were refuted
        state.quota = 0
        _start_round(tree, root.candidates, tree.settings.considered)
    elif root.visits[_least_visited(root, state.contenders)] >= state.quota:
        _start_round(tree, state.contenders, max(2, (count(state.contenders) + 1) // 2))
    return _least_visited(root, state.contenders)
