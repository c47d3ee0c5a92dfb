"""What a finished search says: the move to play, and the targets to learn from."""

import numpy as np
from numpy.typing import NDArray

from agents.lanes import load, sum_of
from agents.search.selection import best_of, completed_q, score_root, softmax
from agents.search.tree import NO_PEG, ROOT, Forest, Tree, tree_of, value_of
from stackers_env.compiled.bits import has, lowest
from stackers_env.compiled.jit import Record, kernel
from stackers_env.compiled.rules import pegs_of, playable, read_position
from stackers_env.geometry import PEGS

VERDICT = np.dtype(
    [
        ("peg", "i8"),
        ("policy", "f4", PEGS),  # all zeros when every move loses
        ("value", "f4"),  # NaN for a forced move, which is not searched
        ("proved", "?"),
        ("simulations", "i8"),
    ],
    align=True,
)


@kernel
def _proved_verdict(root: Record, verdict: Record) -> None:
    verdict.value = value_of(root)
    if verdict.value < 0:
        # The move that took longest to refute gives the opponent most room to go wrong.
        pegs = root.candidates if root.candidates else pegs_of(playable(read_position(root)))
        verdict.peg = best_of(pegs, root.visits)
    else:
        has_win = root.winning_peg != NO_PEG
        verdict.peg = root.winning_peg if has_win else best_of(root.tied, root.visits)
        verdict.policy[verdict.peg] = 1


@kernel
def _gumbel_verdict(tree: Tree, root: Record, verdict: Record) -> None:
    contenders = tree.state.contenders & root.candidates
    score_root(tree, 1.0)
    verdict.peg = best_of(contenders if contenders else root.candidates, tree.state.scores)
    score_root(tree, 0.0)
    softmax(root.candidates, tree.state.scores, verdict.policy)
    verdict.value = sum_of(load(verdict.policy) * completed_q(root))


@kernel
def _puct_verdict(tree: Tree, root: Record, verdict: Record) -> None:
    total = 0.0
    for peg in range(PEGS):
        if has(root.candidates, peg):
            # The prior breaks ties, and decides alone when nothing was simulated.
            verdict.policy[peg] = root.visits[peg] + 0.01 * root.prior[peg]
            total += verdict.policy[peg]
    for peg in range(PEGS):
        verdict.policy[peg] /= total
    verdict.peg = best_of(root.candidates, verdict.policy)
    verdict.value = value_of(root)


@kernel
def write_verdicts(forest: Forest, verdicts: NDArray[np.void]) -> None:
    """`verdicts` starts as zeros."""
    for game in range(len(verdicts)):
        tree, verdict = tree_of(forest, game), verdicts[game]
        root = tree.nodes[ROOT]
        verdict.proved, verdict.simulations = root.proved, tree.state.simulations
        if root.proved:
            _proved_verdict(root, verdict)
        elif root.weight == 0:
            verdict.peg, verdict.value = lowest(root.candidates), np.nan
            verdict.policy[verdict.peg] = 1
        elif tree.settings.gumbel:
            _gumbel_verdict(tree, root, verdict)
        else:
            _puct_verdict(tree, root, verdict)
