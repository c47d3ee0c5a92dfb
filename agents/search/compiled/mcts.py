"""Searches many positions together with one evaluator."""

from collections.abc import Callable

import numpy as np

from agents._support.machine import require_memory
from agents._support.workspaces import Workspaces
from agents.search.compiled.result import SEARCH_RESULT, SearchResult, write_results
from agents.search.compiled.simulation import advance, expand, reset
from agents.search.compiled.tree import Forest, forest_bytes, new_forest, tree_of
from agents.search.evaluator import (
    BatchEvaluator,
    CompiledEvaluator,
    Evaluator,
    Floats,
    evaluate,
    evaluate_all,
    not_finite,
    prefetch,
)
from agents.search.settings import SearchSettings, checked
from stackers_env.compiled.jit import kernel
from stackers_env.compiled.observed import unfinished
from stackers_env.compiled.rules import Discs, position_of, read_position
from stackers_env.errors import InputError
from stackers_env.geometry import PEGS

_SIMULATIONS_A_CALL = 64  # for each game; Python sees the clock and Ctrl-C between calls
_GROUP = 4  # games that take turns, so that one works while another waits for memory


@kernel
def _reset_all(forest: Forest, discs: Discs, noise: Floats) -> bool:
    """Returns whether the noise is finite."""
    is_finite = True
    for game in range(len(discs)):
        reset(tree_of(forest, game), position_of(discs[game, 0], discs[game, 1]), noise[game])
        for peg in range(PEGS):
            is_finite &= np.isfinite(noise[game, peg])
    return is_finite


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
    forest: Forest, first: int, end: int, evaluator: CompiledEvaluator, logits: Floats, target: int
) -> bool:
    """Evaluate one leaf in each of some games. False if none had a leaf left."""
    busy = False
    for game in range(first, end):
        tree = tree_of(forest, game)
        if advance(tree, target):
            prefetch(evaluator, read_position(tree.nodes[tree.state.leaf]))
            busy = True
    for game in range(first, end):
        tree = tree_of(forest, game)
        if tree.state.waiting:
            leaf = read_position(tree.nodes[tree.state.leaf])
            expand(tree, logits, np.float64(evaluate(evaluator, leaf, logits)))
    return busy


@kernel
def _grow(
    forest: Forest, games: int, evaluator: CompiledEvaluator, logits: Floats, target: int
) -> bool:
    """Search each game up to `target` simulations. False once all have stopped short of it."""
    for first in range(0, games, _GROUP):
        while _take_turns(forest, first, min(first + _GROUP, games), evaluator, logits, target):
            pass
    goes_on = False
    for game in range(games):
        goes_on |= forest.states[game].simulations == target
    return goes_on


def _run_compiled(
    forest: Forest, games: int, evaluator: CompiledEvaluator, should_stop: Callable[[], bool]
) -> None:
    logits, target = np.zeros(PEGS, np.float32), 0
    while True:
        target = min(target + _SIMULATIONS_A_CALL, forest.settings.simulations)
        goes_on = _grow(forest, games, evaluator, logits, target)
        if not goes_on or target == forest.settings.simulations or should_stop():
            return


def run_batched(
    forest: Forest, games: int, evaluator: BatchEvaluator, should_stop: Callable[[], bool]
) -> None:
    leaves = np.zeros((games, 2), np.uint64)
    while size := _gather_leaves(forest, games, leaves):
        _expand_leaves(forest, games, *evaluate_all(evaluator, leaves[:size]))
        if should_stop():
            return


class MCTS:
    """Monte Carlo tree search, with a tree for each position. The search is deterministic."""

    def __init__(self, settings: SearchSettings) -> None:
        self.settings = settings
        self.forest = new_forest(0, self.settings)
        """The trees of the latest `run`."""
        self._forests: Workspaces[list[Forest]] = Workspaces(list)

    @property
    def settings(self) -> SearchSettings:
        """New ones apply from the next `run`."""
        return self._settings

    @settings.setter
    def settings(self, settings: SearchSettings) -> None:
        self._settings = checked(settings)

    def run(
        self,
        evaluator: Evaluator,
        discs: Discs,
        noise: Floats | None = None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> SearchResult:
        """Search the unfinished positions `discs`, `[n, 2]`.

        `evaluator` maps such positions to logits `[n, 16]` and values `[n]` from -1 to 1.
        `noise` is `[n, 16]`: Gumbel samples for a Gumbel root, gamma samples for PUCT.
        Returns `n` records of `peg`, `policy` `[16]`, `value`, `proved` and `simulations`.
        """
        discs = unfinished(discs)
        games, settings = len(discs), self.settings
        noise = np.zeros((games, PEGS), np.float32) if noise is None else noise
        noise = np.ascontiguousarray(noise, np.float32)
        results = np.zeros(games, SEARCH_RESULT)
        with self._forests.borrow() as held:
            if not held or held[0].settings != settings or len(held[0].states) < games:
                require_memory(forest_bytes(games, settings.simulations), "this search")
                held[:] = [new_forest(games, settings)]
            forest = self.forest = held[0]
            if noise.shape != (games, PEGS) or not _reset_all(forest, discs, noise):
                raise InputError(f"noise should be finite numbers of shape [{games}, {PEGS}]")
            if callable(evaluator):
                run_batched(forest, games, evaluator, should_stop)
            else:
                _run_compiled(forest, games, evaluator, should_stop)
            if not write_results(forest, results):
                raise not_finite()
        return results

    def __reduce__(self) -> tuple[object, ...]:
        return MCTS, (self.settings,)
