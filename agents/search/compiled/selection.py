"""Which move a simulation tries: PUCT, or at the root Gumbel with sequential halving.

The Gumbel root is from "Policy improvement by planning with Gumbel" (Danihelka et al., 2022).
"""

from typing import Any

import numpy as np

from agents.search.compiled.tree import NO_MOVE, ROOT, Tree, locate, value_of
from agents.search.settings import C_VISIT
from stackers_env.kernels.bits import NONE, Bits, bit, count, lowest
from stackers_env.kernels.jit import Record, as_int, kernel
from stackers_env.kernels.lanes import LANES, at_least, largest, load, store, where

LOWEST = np.float32(-1e30)


@kernel
def _better(best: int, top: np.float32, tile: int, moves: Bits, scores: Any) -> tuple[int, Any]:
    """The best move so far and its score, after one more tile. The lowest move wins a tie."""
    offered = where(moves, scores, LOWEST)
    high = largest(offered)
    if moves and (best == NO_MOVE or high > top):
        tops = moves & (offered == high)
        return LANES * tile + lowest(tops if tops else moves), high  # NaN scores leave no top
    return best, top


@kernel
def exponential(moves: Bits, logits: Any) -> Any:
    """Lanes of `exp(logits)` for `moves`, and zero elsewhere. No logit may be above 0."""
    # The series of exp(x / 32), to the power of 32, is within a few millionths and vectorises.
    x = at_least(where(moves, logits, LOWEST), -30) * (1 / 32)
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(5):
        power = power * power
    return where(moves, power, 0)


@kernel
def puct_move(tree: Tree, index: int) -> int:
    node = tree.nodes[index]
    untried_value = value_of(node) - np.float32(tree.settings.first_play_penalty)
    c_puct = np.float32(tree.settings.exploration)
    best, top = as_int(NO_MOVE), LOWEST
    for tile in range(node.tiles):
        edges = tree.nodes[index + tile]
        visits, prior = load(edges.visits), load(edges.prior) + tree.settings.prior_floor
        bonus = c_puct * np.sqrt(node.visit_count) * prior / (1 + visits)
        scores = where(visits > 0, load(edges.q), untried_value) + bonus
        best, top = _better(best, top, tile, Bits(edges.candidates), scores)
    return best


@kernel
def best_offered(tree: Tree) -> int:
    """The root's move with the top score among those `offered`, or `NO_MOVE`."""
    best, top = as_int(NO_MOVE), LOWEST
    for tile in range(tree.nodes[ROOT].tiles):
        best, top = _better(best, top, tile, tree.root[tile].offered, load(tree.root[tile].scores))
    return best


@kernel
def candidate_count(tree: Tree, index: int) -> int:
    total = 0
    for tile in range(tree.nodes[index].tiles):
        total += count(tree.nodes[index + tile].candidates)
    return total


@kernel
def completed_q(node: Record, edges: Record) -> Any:
    """Lanes of the moves' values, with the node's own standing in for those never tried."""
    return where(load(edges.visits) > 0, load(edges.q), value_of(node))


@kernel
def score_root(tree: Tree, noise_weight: float) -> None:
    """Offer all candidates, scored by their logits, shifted towards those found to be better."""
    node, most_visits = tree.nodes[ROOT], np.float32(0)
    for edges in tree.nodes[: node.tiles]:
        most_visits = max(most_visits, largest(where(edges.candidates, load(edges.visits), 0)))
    for tile in range(node.tiles):
        root, edges = tree.root[tile], tree.nodes[tile]
        sigma_q = (C_VISIT + most_visits) * tree.settings.value_scale * completed_q(node, edges)
        store(root.scores, load(root.logits) + sigma_q + noise_weight * load(root.noise))
        root.offered = edges.candidates
        root.contenders &= edges.candidates


@kernel
def offer_contenders(tree: Tree) -> int:
    """Narrow the offer to the contenders, if any are left. Returns their number."""
    tiles, total = tree.root[: tree.nodes[ROOT].tiles], 0
    for root in tiles:
        total += count(root.contenders)
    for root in tiles:
        root.offered = root.contenders if total else root.offered
    return total


@kernel
def _start_round(tree: Tree, keep: int) -> None:
    """Keep the best of the offered moves, and share one round's simulations among them."""
    for root in tree.root:
        root.contenders = NONE
    kept = 0
    while kept < keep:
        move = best_offered(tree)
        if move == NO_MOVE:
            break
        tile, lane = locate(as_int(ROOT), move)
        tree.root[tile].contenders |= bit(lane)
        tree.root[tile].offered &= ~bit(lane)
        kept += 1
    considered = min(tree.settings.considered, candidate_count(tree, as_int(ROOT)))
    rounds = max(1, int(np.ceil(np.log2(considered))))
    tree.state.quota += max(1, tree.settings.simulations // (rounds * kept))


@kernel
def _fewest_visits(tree: Tree) -> np.float32:
    """Of any contender."""
    shortfall = LOWEST
    for tile in range(tree.nodes[ROOT].tiles):
        visits = load(tree.nodes[tile].visits)
        shortfall = max(shortfall, largest(where(tree.root[tile].contenders, 0 - visits, LOWEST)))
    return -shortfall


@kernel
def gumbel_move(tree: Tree) -> int:
    """The best of the contenders whose turn it is, since the budget may end in mid-round."""
    score_root(tree, 1.0)
    contenders = offer_contenders(tree)
    if not contenders:  # the search is new, or all its contenders were refuted
        tree.state.quota = 0
    if _fewest_visits(tree) >= tree.state.quota:
        _start_round(
            tree, max(2, (contenders + 1) // 2) if contenders else tree.settings.considered
        )
    fewest = _fewest_visits(tree)
    for tile in range(tree.nodes[ROOT].tiles):
        root = tree.root[tile]
        root.offered = root.contenders & (load(tree.nodes[tile].visits) == fewest)
    return best_offered(tree)
