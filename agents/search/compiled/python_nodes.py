"""The compiled tree, for rules in Python.

Every tree descends to a move that it has not made yet. Python then makes all those moves, has the
network judge them in one batch, and hands the new nodes back. This is mctx's `recurrent_fn`.
"""

from array import array
from collections.abc import Callable

import numpy as np

from agents.search.compiled.simulation import (
    advance,
    clear,
    expand_by_action,
    finish,
    is_decided,
    set_noise,
)
from agents.search.compiled.tree import (
    Forest,
    action_of,
    add_node,
    locate,
    scratch_for,
    tree_of,
)
from agents.search.evaluator import Evaluator, evaluate_all
from stackers_env.games.compiled import UNDECIDED, Actions
from stackers_env.games.interface import AnyGame, Floats, Integers, Positions, State
from stackers_env.kernels.jit import as_int, kernel


@kernel
def _clear_all(forest: Forest, trees: int) -> None:
    for row in range(trees):
        clear(tree_of(forest, row))


@kernel
def _gather_edges(forest: Forest, edges: Integers) -> int:
    """List the tree, node and action of each new edge, and return how many there are."""
    size = 0
    for row in range(len(edges)):
        tree = tree_of(forest, row)
        if advance(tree, forest.settings.simulations):
            last = tree.path[tree.state.depth - 1]
            edges[size, 0], edges[size, 1] = row, last.node
            edges[size, 2] = action_of(tree, as_int(last.node), as_int(last.move))
            size += 1
    return size


@kernel
def _add_leaves(
    forest: Forest,
    leaves: Integers,
    actions: Actions,
    logits: Floats,
    values: Floats,
    noise: Floats,
    scratch: Floats,
) -> None:
    """A row of `leaves` has the tree, the number of moves, the mover and the first player's result.

    `actions` holds all their legal actions, and the network has judged those that have some.
    The first column is overwritten with the new node.
    """
    judged = first = 0
    for leaf in leaves:
        row, size = leaf[0], leaf[1]
        tree = tree_of(forest, row)
        leaf[0] = tree.state.leaf = add_node(tree, actions[first : first + size], leaf[2], leaf[3])
        if tree.state.depth:
            last = tree.path[tree.state.depth - 1]
            record, lane = locate(as_int(last.node), as_int(last.move))
            tree.nodes[record].child[lane] = tree.state.leaf
        else:
            set_noise(tree, noise[row])
        if not size:
            finish(tree)
            continue
        if is_decided(tree):
            tree.state.waiting = False
        else:
            expand_by_action(tree, logits[judged], np.float64(values[judged]), scratch)
        judged, first = judged + 1, first + size


def search_in_python(
    game: AnyGame,
    forest: Forest,
    evaluator: Evaluator,
    roots: Positions,
    noise: Floats,
    should_stop: Callable[[], bool],
) -> None:
    """Grow a tree of `forest` for each root."""
    made = np.empty((len(roots), forest.nodes.shape[1]), object)  # each node's state
    edges, (_, scratch) = np.zeros((len(roots), 3), np.int64), scratch_for(forest)

    def add(rows: Integers, states: list[State]) -> None:
        going_on = [state for state in states if state.legal_moves]
        logits, values = evaluate_all(evaluator, game.packed(going_on), game.actions)  # type: ignore[arg-type]
        leaves, actions = np.full((len(states), 4), UNDECIDED), array("H")
        for state in going_on:
            actions.extend(state.legal_moves)
        leaves[:, 0], leaves[:, 1] = rows, [len(state.legal_moves) for state in states]
        leaves[:, 2] = [state.to_move for state in states]
        for leaf in np.flatnonzero(leaves[:, 1] == 0).tolist():
            leaves[leaf, 3] = states[leaf].value_for(0)
        _add_leaves(forest, leaves, np.asarray(actions), logits, values, noise, scratch)
        made[rows, leaves[:, 0]] = np.fromiter(states, object)

    _clear_all(forest, len(roots))
    add(np.arange(len(roots)), list(roots))
    while not should_stop() and (waiting := _gather_edges(forest, edges)):
        rows, nodes, actions = edges[:waiting].T
        parents = zip(made[rows, nodes].tolist(), actions.tolist(), strict=True)
        add(rows, [state.after(action) for state, action in parents])
