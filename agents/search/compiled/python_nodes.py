"""The compiled tree, for rules in Python.

Every tree descends to a move that it has not made yet. Python then makes all those moves, has the
network judge them in one batch, and hands the new nodes back. This is mctx's `recurrent_fn`.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from agents.search.compiled.result import results_of
from agents.search.compiled.simulation import advance, clear, expand, finish, is_decided
from agents.search.compiled.tree import NO_MOVE, Forest, add_blank, locate, prove, tree_of
from agents.search.evaluator import BatchEvaluator, Floats, evaluate_all
from agents.search.result import SearchResult
from stackers_env.games.interface import Integers, Positions
from stackers_env.games.python import PythonGame, Turn, batch_of
from stackers_env.kernels.jit import as_int, kernel
from stackers_env.kernels.lanes import LANES

Made = dict[int, tuple[Turn, list[int]]]
"""For each node of one tree, its state and its legal actions."""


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
        made: list[Made] = [{} for _ in roots]
        legal = game.masks(roots)
        order = np.argsort(~legal, axis=1, kind="stable")  # from the root's moves to their actions
        _clear_all(self._forest, np.take_along_axis(noise, order, 1))
        self._add(made, list(range(size)), list(roots))
        edges = np.zeros((size, 3), np.int64)
        while not should_stop() and (waiting := _gather_edges(self._forest, edges)):
            rows, turns = [], []
            for row, node, move in edges[:waiting].tolist():
                turn, actions = made[row][node]
                rows.append(row)
                turns.append(game.after(turn, actions[move]))
            self._add(made, rows, turns)
        results = results_of(self._forest, size, game.actions)
        results["peg"] = order[np.arange(size), results["peg"]]
        np.put_along_axis(results["policy"], order, results["policy"].copy(), 1)
        return results

    def _add(self, made: list[Made], rows: list[int], turns: list[Turn]) -> None:
        game = self._game
        legal = [game.legal(turn.state) for turn in turns]
        facts = [
            (row, len(actions), turn.mover, 0 if actions else game.result(turn.state))
            for row, turn, actions in zip(rows, turns, legal, strict=True)
        ]
        going_on = batch_of(turn for turn, actions in zip(turns, legal, strict=True) if actions)
        logits, values = evaluate_all(self._evaluator, game.packed(going_on), game.actions)
        leaves = np.array(facts, np.int64).reshape(-1, 4)
        flat = np.array([action for actions in legal for action in actions], np.int64)
        _add_leaves(self._forest, leaves, flat, logits, values, self._scratch)
        for row, node, turn, actions in zip(rows, leaves[:, 0].tolist(), turns, legal, strict=True):
            made[row][node] = turn, actions
