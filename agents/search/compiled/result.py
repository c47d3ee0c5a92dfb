"""What a finished search says: the move to play, and the targets to learn from."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from agents.search.compiled.selection import (
    LOWEST,
    best_offered,
    completed_q,
    exponential,
    offer_contenders,
    score_root,
)
from agents.search.compiled.tree import (
    NO_MOVE,
    ROOT,
    Forest,
    Tree,
    action_of,
    tree_of,
    value_of,
)
from agents.search.evaluator import not_finite
from agents.search.result import SearchResult, result_dtype
from stackers_env.games.compiled import NO_ACTION
from stackers_env.games.interface import Floats
from stackers_env.kernels.bits import NONE, Bits, has, scramble
from stackers_env.kernels.jit import as_int, kernel
from stackers_env.kernels.lanes import LANES, largest, load, store, sum_of, where

_SUMMARY = np.dtype(
    [("peg", "i8"), ("value", "f4"), ("proved", "?"), ("simulations", "i8"), ("evaluations", "i8")]
)


@kernel
def _proved_move(tree: Tree) -> int:
    """When all lose, the move that took longest to refute gives most room to go wrong."""
    node = tree.nodes[ROOT]
    if node.winning_move != NO_MOVE:
        return int(node.winning_move)
    for tile in range(node.tiles):
        root, edges = tree.root[tile], tree.nodes[tile]
        store(root.scores, load(edges.visits))
        resisting = NONE
        for lane in range(LANES):
            resisting |= Bits(edges.action[lane] != NO_ACTION) << Bits(lane)
        root.offered = resisting if value_of(node) < 0 else edges.tied
    return best_offered(tree)


@kernel
def _gumbel_result(tree: Tree, policy: Floats) -> tuple[int, np.float32]:
    node = tree.nodes[ROOT]
    score_root(tree, 1.0)
    offer_contenders(tree)
    move = best_offered(tree)
    score_root(tree, 0.0)
    top, total, value = LOWEST, np.float32(0), np.float32(0)
    for root in tree.root[: node.tiles]:
        top = max(top, largest(where(root.offered, load(root.scores), LOWEST)))
    for root in tree.root[: node.tiles]:
        store(root.scores, exponential(root.offered, load(root.scores) - top))
        total += sum_of(load(root.scores))
    for tile in range(node.tiles):
        shares = load(tree.root[tile].scores) / total
        store(policy[LANES * tile :], shares)
        value += sum_of(shares * completed_q(node, tree.nodes[tile]))
    return move, value


@kernel
def _most_visited(tree: Tree, policy: Floats) -> int:
    node, caution, total = tree.nodes[ROOT], tree.settings.caution, 0.0
    for tile in range(node.tiles):
        edges = tree.nodes[tile]
        for lane in range(LANES):
            if has(edges.candidates, lane):
                # The prior breaks ties, and decides alone when nothing was simulated.
                policy[LANES * tile + lane] = edges.visits[lane] + 0.01 * edges.prior[lane]
                total += policy[LANES * tile + lane]
    for move in range(len(policy)):
        policy[move] /= total
    for tile in range(node.tiles):
        root, edges = tree.root[tile], tree.nodes[tile]
        root.offered = edges.candidates
        store(root.scores, load(policy[LANES * tile :]))
        if caution and node.visit_count > 1:
            root.offered &= load(edges.visits) > 0
            for lane in range(LANES):
                doubt = 0 if has(edges.tied, lane) else caution / np.sqrt(edges.visits[lane])
                root.scores[lane] = edges.q[lane] - doubt
    return best_offered(tree)


@kernel
def _only_move(tree: Tree) -> int:
    for tile in range(tree.nodes[ROOT].tiles):
        tree.root[tile].offered = tree.nodes[tile].candidates
    return best_offered(tree)


@kernel
def _write_results(
    forest: Forest, results: NDArray[np.void], by_move: Floats, by_action: Floats
) -> bool:
    """Returns whether every search gave a number as its value. `by_move` is scratch space."""
    all_numbers = True
    for row in range(len(results)):
        tree, result, policy = tree_of(forest, row), results[row], by_move[row]
        node = tree.nodes[ROOT]
        result.proved, result.simulations = node.proved != 0, tree.state.simulations
        result.evaluations = tree.state.evaluations
        if node.proved:
            result.peg, result.value = _proved_move(tree), value_of(node)
            policy[result.peg] = result.value >= 0
        elif node.visit_count == 0:
            result.peg, result.value = _only_move(tree), np.nan
            policy[result.peg] = 1
        elif tree.settings.gumbel:
            result.peg, result.value = _gumbel_result(tree, policy)
        else:
            result.peg, result.value = _most_visited(tree, policy), value_of(node)
        all_numbers &= result.simulations == 0 or not np.isnan(result.value)
        result.peg = action_of(tree, as_int(ROOT), result.peg)
        for move in range(LANES * node.tiles):
            if policy[move] > 0:
                by_action[row, action_of(tree, as_int(ROOT), move)] = policy[move]
    return all_numbers


def results_of(forest: Forest, trees: int, actions: int) -> SearchResult:
    summaries, policies = np.zeros(trees, _SUMMARY), np.zeros((trees, actions), np.float32)
    by_move = np.zeros((trees, LANES * forest.roots.shape[1]), np.float32)
    if not _write_results(forest, summaries, by_move, policies):
        raise not_finite()
    results = np.zeros(trees, result_dtype(actions))
    results[list(_SUMMARY.names or ())], results["policy"] = summaries, policies
    return results


@kernel
def _random_fractions(seeds: NDArray[np.uint64], out: NDArray[np.float64]) -> None:
    for row in range(len(seeds)):
        out[row] = (scramble(scramble(~seeds[row])) >> np.uint64(11)) / 2**53


def sample_actions(policies: Floats, temperature: float, seeds: Sequence[int]) -> NDArray[np.int64]:
    """For each policy, an action drawn in proportion to `policy ** (1 / temperature)`."""
    fractions = np.empty(len(seeds))
    _random_fractions(np.array([int(seed) % 2**64 for seed in seeds], np.uint64), fractions)
    shares = policies / policies.max(axis=1, keepdims=True, initial=1e-30).astype(np.float64)
    sums = np.cumsum(shares ** (1 / temperature), axis=1)
    return np.asarray((sums > fractions[:, None] * sums[:, -1:]).argmax(axis=1))
