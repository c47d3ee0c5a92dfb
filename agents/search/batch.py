"""Searches many positions together with one network."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.network.sparse import SparseNetwork, announce, evaluate
from agents.search.selection import Floats
from agents.search.simulation import advance, expand, plant
from agents.search.tree import Forest, Settings, new_forest, tree_of
from agents.search.verdict import VERDICT, write_verdicts
from stackers_env.compiled.jit import kernel
from stackers_env.compiled.rules import Discs, position_of, read_position
from stackers_env.geometry import PEGS

BatchEvaluator = Callable[[Discs], tuple[Floats, Floats]]
"""From positions `[n, 2]` to logits `[n, 16]` and values `[n]` between -1 and 1."""

Evaluator = SparseNetwork | BatchEvaluator

_SIMULATIONS_A_CALL = 64  # for each game; Python sees the clock and Ctrl-C between calls
_GROUP = 4  # games that take turns, so that one works while another waits for memory


@kernel
def _plant_all(forest: Forest, discs: Discs, noise: Floats) -> None:
    for game in range(len(discs)):
        plant(tree_of(forest, game), position_of(discs[game, 0], discs[game, 1]), noise[game])


@kernel
def _gather_leaves(forest: Forest, games: int, leaves: Discs) -> int:
    size = 0
    for game in range(games):
        tree = tree_of(forest, game)
        if advance(tree, forest.settings.simulations):
            leaf = tree.nodes[tree.state.leaf]
            leaves[size, 0], leaves[size, 1] = leaf.me, leaf.you
            size += 1
    return size


@kernel
def _expand_leaves(forest: Forest, games: int, logits: Floats, values: Floats) -> None:
    row = 0
    for game in range(games):
        if forest.states[game].waiting:
            expand(tree_of(forest, game), logits[row], np.float64(values[row]))
            row += 1


@kernel
def _take_turns(
    forest: Forest, first: int, end: int, network: SparseNetwork, logits: Floats, target: int
) -> bool:
    """Evaluate one leaf in each of some games. False if none had a leaf left."""
    busy = False
    for game in range(first, end):
        tree = tree_of(forest, game)
        if advance(tree, target):
            announce(network, read_position(tree.nodes[tree.state.leaf]))
            busy = True
    for game in range(first, end):
        tree = tree_of(forest, game)
        if tree.state.waiting:
            leaf = read_position(tree.nodes[tree.state.leaf])
            expand(tree, logits, np.float64(evaluate(network, leaf, logits)))
    return busy


@kernel
def _grow(forest: Forest, games: int, network: SparseNetwork, logits: Floats, target: int) -> bool:
    """Search each game up to `target` simulations. False once all have stopped short of it."""
    for first in range(0, games, _GROUP):
        while _take_turns(forest, first, min(first + _GROUP, games), network, logits, target):
            pass
    unfinished = False
    for game in range(games):
        unfinished |= forest.states[game].simulations == target
    return unfinished


@kernel
def _evaluate_each(network: SparseNetwork, discs: Discs, logits: Floats, values: Floats) -> None:
    for row in range(len(discs)):
        values[row] = evaluate(network, position_of(discs[row, 0], discs[row, 1]), logits[row])


def _floats(values: NDArray[Any]) -> Floats:
    """In the layout that lanes are loaded from."""
    return np.ascontiguousarray(values, np.float32)


def evaluate_all(evaluator: Evaluator, discs: Discs) -> tuple[Floats, Floats]:
    if not isinstance(evaluator, SparseNetwork):
        return evaluator(discs)
    logits, values = np.zeros((len(discs), PEGS), np.float32), np.zeros(len(discs), np.float32)
    _evaluate_each(evaluator, discs, logits, values)
    return logits, values


class Search:
    """Owns the trees. Each thread needs its own."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.forest = new_forest(0, settings)

    def run(
        self,
        evaluator: Evaluator,
        discs: Discs,
        noise: Floats | None = None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> NDArray[np.void]:
        """A `VERDICT` for each unfinished position.

        `noise` is `[n, 16]`: Gumbel samples for a Gumbel root, gamma samples for PUCT.
        The search itself is deterministic.
        """
        games = len(discs)
        if games > len(self.forest.states):
            self.forest = new_forest(games, self.settings)
        noise = np.zeros((games, PEGS), np.float32) if noise is None else noise
        _plant_all(self.forest, np.ascontiguousarray(discs), _floats(noise))
        if isinstance(evaluator, SparseNetwork):
            self._run_compiled(evaluator, games, should_stop)
        else:
            self._run_batched(evaluator, games, should_stop)
        verdicts = np.zeros(games, VERDICT)
        write_verdicts(self.forest, verdicts)
        return verdicts

    def _run_compiled(
        self, network: SparseNetwork, games: int, should_stop: Callable[[], bool]
    ) -> None:
        logits = np.zeros(PEGS, np.float32)
        target = 0
        while True:
            target = min(target + _SIMULATIONS_A_CALL, self.settings.simulations)
            unfinished = _grow(self.forest, games, network, logits, target)
            if not unfinished or target == self.settings.simulations or should_stop():
                return

    def _run_batched(
        self, evaluator: BatchEvaluator, games: int, should_stop: Callable[[], bool]
    ) -> None:
        leaves = np.zeros((games, 2), np.uint64)
        while size := _gather_leaves(self.forest, games, leaves):
            logits, values = evaluator(leaves[:size])
            _expand_leaves(self.forest, games, _floats(logits), values)
            if should_stop():
                return
