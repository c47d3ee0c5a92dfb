"""Which move a simulation tries: PUCT, or at the root Gumbel with sequential halving.

The Gumbel root is from "Policy improvement by planning with Gumbel" (Danihelka et al., 2022).
"""

from typing import Any

import numpy as np

from agents._support.lanes import at_least, largest, load, store, sum_of, where
from agents.search.compiled.tree import ROOT, Tree, value_of
from agents.search.evaluator import Floats
from agents.search.settings import C_VISIT
from stackers_env.compiled.bits import NONE, Bits, bit, count, lowest
from stackers_env.compiled.jit import Record, kernel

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
    # The series of exp(x / 32), to the power of 32, is within a few millionths and vectorises.
    x = at_least(offered - largest(offered), -30) * (1 / 32)
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(5):
        power = power * power
    power = where(pegs, power, 0)
    store(out, power / sum_of(power))


@kernel
def puct_peg(tree: Tree, node: Record) -> int:
    untried_value = value_of(node) - np.float32(tree.settings.first_play_penalty)
    c_puct = np.float32(tree.settings.exploration)
    visits, prior = load(node.visits), load(node.prior) + tree.settings.prior_floor
    bonus = c_puct * np.sqrt(node.visit_count) * prior / (1 + visits)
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
    sigma_q = (C_VISIT + most_visits) * tree.settings.value_scale * completed_q(root)
    store(state.scores, load(state.logits) + sigma_q + noise_weight * load(state.noise))


@kernel
def _start_round(tree: Tree, pegs: Bits, keep: int) -> None:
    """Keep the best scored of `pegs`, and share one round's simulations among them."""
    state = tree.state
    state.contenders = NONE
    while pegs != state.contenders and count(state.contenders) < keep:
        state.contenders |= bit(best_of(pegs & ~state.contenders, state.scores))
    considered = min(tree.settings.considered, count(tree.nodes[ROOT].candidates))
    rounds = max(1, int(np.ceil(np.log2(considered))))
    state.quota += max(1, tree.settings.simulations // (rounds * count(state.contenders)))


@kernel
def _least_visited(root: Record, pegs: Bits) -> Bits:
    shortfall = where(pegs, 0 - load(root.visits), _LOWEST)
    return Bits(shortfall == largest(shortfall))


@kernel
def gumbel_peg(tree: Tree) -> int:
    """The best of the contenders whose turn it is, since the budget may end in mid-round."""
    root, state = tree.nodes[ROOT], tree.state
    score_root(tree, 1.0)
    state.contenders &= root.candidates
    if not state.contenders:  # the search is new, or all its contenders were refuted
        state.quota = 0
        _start_round(tree, root.candidates, tree.settings.considered)
    elif root.visits[lowest(_least_visited(root, state.contenders))] >= state.quota:
        _start_round(tree, state.contenders, max(2, (count(state.contenders) + 1) // 2))
    return best_of(_least_visited(root, state.contenders), state.scores)
