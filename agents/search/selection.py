"""Which move a simulation tries: PUCT, or at the root Gumbel with sequential halving.

The Gumbel root is from "Policy improvement by planning with Gumbel" (Danihelka et al., 2022).
"""

import numpy as np
from numpy.typing import NDArray

from agents.search.tree import ROOT, Tree, value_of
from stackers_env.compiled.bits import NONE, Bits, bit, count, has, lowest, without_lowest
from stackers_env.compiled.jit import Record, kernel
from stackers_env.geometry import PEGS

Floats = NDArray[np.float32]

_VISIT_OFFSET = 50  # the paper's c_visit
_LOWEST = np.float32(-1e30)


@kernel
def best_of(pegs: Bits, scores: Floats) -> int:
    best, top = lowest(pegs), _LOWEST
    for peg in range(PEGS):
        score = scores[peg] if has(pegs, peg) else _LOWEST
        best = peg if score > top else best
        top = score if score > top else top
    return int(best)


@kernel
def softmax(pegs: Bits, logits: Floats, out: Floats) -> None:
    """Probabilities over `pegs`, and zero elsewhere."""
    top = logits[best_of(pegs, logits)]
    total = np.float32(0)
    for peg in range(PEGS):
        # (1 + x/n)^n stands in for exp(x): it is within 0.001, and it vectorises.
        power = np.float32(1) + max(logits[peg] - top, np.float32(-30)) / np.float32(1024)
        for _ in range(10):
            power *= power
        out[peg] = power if has(pegs, peg) else np.float32(0)
        total += out[peg]
    for peg in range(PEGS):
        out[peg] /= total


@kernel
def puct_peg(tree: Tree, node: Record) -> int:
    scores = tree.state.scores
    untried_value = value_of(node) - np.float32(tree.settings.first_play_penalty)
    curiosity = np.float32(tree.settings.exploration) * np.sqrt(node.weight)
    for peg in range(PEGS):
        visits, q = node.visits[peg], node.q[peg]
        bonus = curiosity * node.prior[peg] / (np.float32(1) + visits)
        scores[peg] = (q if visits > 0 else untried_value) + bonus
    return best_of(node.candidates, scores)


@kernel
def completed_q(node: Record, peg: int) -> np.float32:
    """A move's value, with the node's own standing in for a move that was never tried."""
    return np.float32(node.q[peg]) if node.visits[peg] > 0 else value_of(node)


@kernel
def score_root(tree: Tree, noise_weight: float) -> None:
    """Set `state.scores` to the root's logits, shifted towards the moves found to be better."""
    root, scores = tree.nodes[ROOT], tree.state.scores
    most_visits = root.visits[best_of(root.candidates, root.visits)]
    trust = (_VISIT_OFFSET + most_visits) * tree.settings.value_scale
    for peg in range(PEGS):
        logit = np.log(root.prior[peg] + np.float32(1e-12))
        scores[peg] = logit + trust * completed_q(root, peg) + noise_weight * tree.state.noise[peg]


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
    least = lowest(pegs)
    while pegs:
        least = lowest(pegs) if root.visits[lowest(pegs)] < root.visits[least] else least
        pegs = without_lowest(pegs)
    return int(least)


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
