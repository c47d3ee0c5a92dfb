"""What a finished search says: the move to play, and the targets to learn from."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from agents._support.lanes import load, sum_of
from agents.search.compiled.selection import best_of, completed_q, score_root, softmax
from agents.search.compiled.tree import NO_PEG, ROOT, Forest, Tree, tree_of, value_of
from agents.search.evaluator import Floats
from agents.search.result import SearchResult, result_dtype
from stackers_env.compiled.bits import has, lowest, scramble
from stackers_env.compiled.jit import Record, kernel
from stackers_env.compiled.rules import pegs_of, read_position, sensible_moves
from stackers_env.geometry import PEGS

SEARCH_RESULT = result_dtype(PEGS)


@kernel
def _proved_result(root: Record, result: Record) -> None:
    result.value = value_of(root)
    if result.value < 0:
        # The move that took longest to refute gives the opponent most room to go wrong.
        result.peg = best_of(pegs_of(sensible_moves(read_position(root))), root.visits)
    else:
        has_win = root.winning_peg != NO_PEG
        result.peg = root.winning_peg if has_win else best_of(root.tied, root.visits)
        result.policy[result.peg] = 1


@kernel
def _gumbel_result(tree: Tree, root: Record, result: Record) -> None:
    contenders = tree.state.contenders & root.candidates
    score_root(tree, 1.0)
    result.peg = best_of(contenders if contenders else root.candidates, tree.state.scores)
    score_root(tree, 0.0)
    softmax(root.candidates, tree.state.scores, result.policy)
    result.value = sum_of(load(result.policy) * completed_q(root))


@kernel
def _puct_result(tree: Tree, root: Record, result: Record) -> None:
    total = 0.0
    for peg in range(PEGS):
        if has(root.candidates, peg):
            # The prior breaks ties, and decides alone when nothing was simulated.
            result.policy[peg] = root.visits[peg] + 0.01 * root.prior[peg]
            total += result.policy[peg]
    for peg in range(PEGS):
        result.policy[peg] /= total
    result.peg = best_of(root.candidates, result.policy)
    if tree.settings.caution and root.visit_count > 1:
        for peg in range(PEGS):
            doubt = 0 if has(root.tied, peg) else tree.settings.caution / np.sqrt(root.visits[peg])
            tree.state.scores[peg] = root.q[peg] - doubt
        result.peg = best_of(root.candidates & (load(root.visits) > 0), tree.state.scores)
    result.value = value_of(root)


@kernel
def write_results(forest: Forest, results: SearchResult) -> bool:
    """`results` starts as zeros. Returns whether every search gave a number as its value."""
    all_numbers = True
    for game in range(len(results)):
        tree, result = tree_of(forest, game), results[game]
        root = tree.nodes[ROOT]
        result.proved, result.simulations = root.proved != 0, tree.state.simulations
        if root.proved:
            _proved_result(root, result)
        elif root.visit_count == 0:
            result.peg, result.value = lowest(root.candidates), np.nan
            result.policy[result.peg] = 1
        elif tree.settings.gumbel:
            _gumbel_result(tree, root, result)
        else:
            _puct_result(tree, root, result)
        all_numbers &= result.simulations == 0 or not np.isnan(result.value)
    return all_numbers


@kernel
def _random_fractions(seeds: NDArray[np.uint64], out: NDArray[np.float64]) -> None:
    for row in range(len(seeds)):
        out[row] = (scramble(scramble(~seeds[row])) >> np.uint64(11)) / 2**53


def sample_pegs(policies: Floats, temperature: float, seeds: Sequence[int]) -> NDArray[np.int64]:
    """For `[n, 16]` policies, pegs drawn in proportion to `policy ** (1 / temperature)`."""
    fractions = np.empty(len(seeds))
    _random_fractions(np.array([int(seed) % 2**64 for seed in seeds], np.uint64), fractions)
    shares = policies / policies.max(axis=1, keepdims=True, initial=1e-30).astype(np.float64)
    sums = np.cumsum(shares ** (1 / temperature), axis=1)
    return np.asarray((sums > fractions[:, None] * sums[:, -1:]).argmax(axis=1))
