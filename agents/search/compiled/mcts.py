"""Searches many positions together with one evaluator."""

from collections.abc import Callable

import numpy as np

from agents.runtime.machine import require_memory
from agents.runtime.workspaces import Workspaces
from agents.search.compiled.python_nodes import search_in_python
from agents.search.compiled.result import results_of
from agents.search.compiled.simulation import (
    advance,
    expand_by,
    expand_by_action,
    reset,
    set_noise,
)
from agents.search.compiled.tree import Forest, forest_bytes, new_forest, scratch_for, tree_of
from agents.search.evaluator import (
    BatchEvaluator,
    CompiledEvaluator,
    Evaluator,
    evaluate_all,
    prefetch,
)
from agents.search.result import SearchResult
from agents.search.settings import SearchSettings, suited
from stackers_env.errors import InputError
from stackers_env.games.compiled import Actions, Words, copy_words
from stackers_env.games.gravity.game import STACKERS
from stackers_env.games.interface import AnyGame, Floats, Positions
from stackers_env.kernels.jit import kernel

_SIMULATIONS_A_CALL = 64  # for each tree; Python sees the clock and Ctrl-C between calls
_GROUP = 4  # trees that take turns, so that one works while another waits for memory


@kernel
def _reset_all(forest: Forest, positions: Words, noise: Floats) -> None:
    for row in range(len(positions)):
        reset(tree_of(forest, row), positions[row])
        set_noise(tree_of(forest, row), noise[row])


@kernel
def _gather_leaves(forest: Forest, leaves: Words) -> int:
    size = 0
    for row in range(len(leaves)):
        tree = tree_of(forest, row)
        if advance(tree, forest.settings.simulations):
            copy_words(tree.positions[tree.state.leaf], leaves[size])
            size += 1
    return size


@kernel
def _expand_leaves(
    forest: Forest, trees: int, logits: Floats, values: Floats, scratch: Floats
) -> None:
    leaf = 0
    for row in range(trees):
        if forest.states[row].waiting:
            expand_by_action(tree_of(forest, row), logits[leaf], np.float64(values[leaf]), scratch)
            leaf += 1


@kernel
def _grow(
    forest: Forest,
    trees: int,
    evaluator: CompiledEvaluator,
    actions: Actions,
    logits: Floats,
    target: int,
) -> bool:
    """Search each tree up to `target` simulations. False once all have stopped short of it."""
    for first in range(0, trees, _GROUP):
        end, is_busy = min(first + _GROUP, trees), True
        while is_busy:
            is_busy = False
            for row in range(first, end):
                tree = tree_of(forest, row)
                if advance(tree, target):
                    prefetch(evaluator, tree.positions[tree.state.leaf])
                    is_busy = True
            for row in range(first, end):
                tree = tree_of(forest, row)
                if tree.state.waiting:
                    expand_by(tree, evaluator, actions, logits)
    goes_on = False
    for row in range(trees):
        goes_on |= forest.states[row].simulations == target
    return goes_on


def _run_compiled(
    forest: Forest, trees: int, evaluator: CompiledEvaluator, should_stop: Callable[[], bool]
) -> None:
    scratch, target = scratch_for(forest), 0
    while True:
        target = min(target + _SIMULATIONS_A_CALL, forest.settings.simulations)
        goes_on = _grow(forest, trees, evaluator, *scratch, target)
        if not goes_on or target == forest.settings.simulations or should_stop():
            return


def run_batched(
    game: AnyGame,
    forest: Forest,
    trees: int,
    evaluator: BatchEvaluator,
    should_stop: Callable[[], bool],
) -> None:
    leaves, (_, scratch) = game.starts(trees), scratch_for(forest)
    while size := _gather_leaves(forest, leaves):
        logits, values = evaluate_all(evaluator, leaves[:size], game.actions)
        _expand_leaves(forest, trees, logits, values, scratch)
        if should_stop():
            return


class MCTS:
    """Monte Carlo tree search, with a tree for each position. The search is deterministic."""

    def __init__(self, settings: SearchSettings, game: AnyGame = STACKERS) -> None:
        self.game = game
        self.settings = settings
        self.forest = new_forest(self.game, 0, self.settings)
        """The trees of the latest `run`."""
        self._forests: Workspaces[list[Forest]] = Workspaces(list)

    @property
    def settings(self) -> SearchSettings:
        """New ones apply from the next `run`."""
        return self._settings

    @settings.setter
    def settings(self, settings: SearchSettings) -> None:
        self._settings = suited(settings, self.game)

    def run(
        self,
        evaluator: Evaluator,
        discs: Positions,
        noise: Floats | None = None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> SearchResult:
        """Search `n` unfinished positions, as `discs_of` gives them.

        `evaluator` maps such positions to logits `[n, actions]` and values `[n]` from -1 to 1.
        `noise` is `[n, actions]`: Gumbel samples for a Gumbel root, gamma samples for PUCT.
        Returns `n` records of `peg`, `policy` `[actions]`, `value`, `proved` and `simulations`.
        """
        game, settings = self.game, self.settings
        positions = game.unfinished(discs)
        trees, actions = shape = len(positions), game.actions
        noise = np.ascontiguousarray(np.zeros(shape) if noise is None else noise, np.float32)
        if noise.shape != shape or not np.isfinite(noise).all():
            raise InputError(f"noise should be finite numbers of shape {list(shape)}")
        with self._forests.borrow() as held:
            if not held or held[0].settings != settings or len(held[0].states) < trees:
                require_memory(forest_bytes(game, trees, settings.simulations), "this search")
                held[:] = [new_forest(game, trees, settings)]
            forest = self.forest = held[0]
            if not game.is_compiled:
                search_in_python(game, forest, evaluator, positions, noise, should_stop)
            elif callable(evaluator):
                _reset_all(forest, positions, noise)
                run_batched(game, forest, trees, evaluator, should_stop)
            else:
                _reset_all(forest, positions, noise)
                _run_compiled(forest, trees, evaluator, should_stop)
            return results_of(forest, trees, actions)

    def __reduce__(self) -> tuple[object, ...]:
        return MCTS, (self.settings, self.game)
