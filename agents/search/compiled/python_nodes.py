"""The compiled tree, for rules in Python.

Every tree descends to a move that it has not made yet. Python then makes all those moves, has the
network judge them in one batch, and hands the new nodes back. This is mctx's `recurrent_fn`.
"""

from array import array
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from agents.search.compiled.result import results_of
from agents.search.compiled.simulation import advance, clear, expand, finish, is_decided
from agents.search.compiled.tree import NO_MOVE, Forest, add_blank, locate, prove, tree_of
from agents.search.evaluator import BatchEvaluator, Floats, evaluate_all
from agents.search.result import SearchResult
from stackers_env.games.interface import Integers, Positions
from stackers_env.games.lookup import value_for
from stackers_env.games.python import PythonGame, Turn, batch_of
from stackers_env.kernels.jit import as_int, kernel
from stackers_env.kernels.lanes import LANES


@kernel
def _clear_all(forest: Forest, noise: Floats) -> None:
    for row in range(len(noise)):
        clear(tree_of(forest, row), noise[row])


@kernel
def _gather_edges(forest: Forest, edges: Integers) -> int:
    """List the tree, node and move of each new edge, and return how many there are."""
    size = 0
    for row in range(len(edges)):
        tree = tree_of(forest, row)
        if advance(tree, forest.settings.simulations):
            last = tree.path[tree.state.depth - 1]
            edges[size, 0], edges[size, 1], edges[size, 2] = row, last.node, last.move
            size += 1
    return size


@kernel
def _add_leaves(
    forest: Forest,
    leaves: Integers,
    actions: Integers,
    logits: Floats,
    values: Floats,
    moves: Floats,
) -> None:
    """A row of `leaves` has the tree, the number of moves, the mover and any result.

    `actions` holds all their legal actions, and the network has judged those that have some.
    The first column is overwritten with the new node. `moves` is scratch space.
    """
    judged = first = 0
    for leaf in leaves:
        tree, size = tree_of(forest, leaf[0]), leaf[1]
        index = leaf[0] = tree.state.leaf = add_blank(tree, size, leaf[2])
        if tree.state.depth:
            last = tree.path[tree.state.depth - 1]
            record, lane = locate(as_int(last.node), as_int(last.move))
            tree.nodes[record].child[lane] = index
        if not size:
            prove(tree.nodes[index], np.float64(leaf[3]), as_int(NO_MOVE))
            finish(tree)
            continue
        for move in range(size):
            moves[move] = logits[judged, actions[first + move]]
        if is_decided(tree):
            tree.state.waiting = False
        else:
            expand(tree, moves, np.float64(values[judged]))
        judged, first = judged + 1, first + size


class PythonNodes:
    def __init__(self, game: PythonGame, forest: Forest, evaluator: BatchEvaluator) -> None:
        self._game, self._forest, self._evaluator = game, forest, evaluator
        self._scratch = np.zeros(LANES * forest.roots.shape[1], np.float32)

    def search(
        self, roots: Positions, noise: NDArray[np.float32], should_stop: Callable[[], bool]
    ) -> SearchResult:
        game, size = self._game, len(roots)
        made = np.empty((size, self._forest.nodes.shape[1]), object)  # each node's `Turn`
        legal = game.masks(roots)
        order = np.argsort(~legal, axis=1, kind="stable")  # from the root's moves to their actions
        _clear_all(self._forest, np.take_along_axis(noise, order, 1))
        self._add(made, np.arange(size), list(roots))
        edges = np.zeros((size, 3), np.int64)
        while not should_stop() and (waiting := _gather_edges(self._forest, edges)):
            rows, nodes, moves = edges[:waiting].T
            parents = zip(made[rows, nodes].tolist(), moves.tolist(), strict=True)
            self._add(made, rows, [turn.after(turn.legal_moves[move]) for turn, move in parents])
        results = results_of(self._forest, size, game.actions)
        results["peg"] = order[np.arange(size), results["peg"]]
        np.put_along_axis(results["policy"], order, results["policy"].copy(), 1)
        return results

    def _add(self, made: Positions, rows: Integers, turns: list[Turn]) -> None:
        game, going_on = self._game, [turn for turn in turns if turn.legal_moves]
        logits, values = evaluate_all(self._evaluator, game.packed(going_on), game.actions)
        leaves, actions = np.zeros((len(turns), 4), np.int64), array("q")
        for turn in going_on:
            actions.fromlist(turn.legal_moves)
        leaves[:, 0], leaves[:, 1] = rows, [len(turn.legal_moves) for turn in turns]
        leaves[:, 2] = [turn.to_move for turn in turns]
        for leaf in np.flatnonzero(leaves[:, 1] == 0).tolist():
            leaves[leaf, 3] = value_for(turns[leaf].to_move, turns[leaf])
        _add_leaves(self._forest, leaves, np.asarray(actions), logits, values, self._scratch)
        made[rows, leaves[:, 0]] = batch_of(turns)
