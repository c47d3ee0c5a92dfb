"""Searches many positions together with one evaluator."""

from collections.abc import Callable

import numpy as np

from agents.runtime.machine import require_memory
from agents.runtime.workspaces import Workspaces
from agents.search.compiled.python_nodes import PythonNodes
from agents.search.compiled.result import results_of
from agents.search.compiled.simulation import advance, expand, reset
from agents.search.compiled.tree import Forest, forest_bytes, new_forest, tree_of
from agents.search.evaluator import (
    BatchEvaluator,
    CompiledEvaluator,
    Evaluator,
    Floats,
    evaluate,
    evaluate_all,
    prefetch,
)
from agents.search.result import SearchResult
from agents.search.settings import SearchSettings, checked
from stackers_env.errors import InputError
from stackers_env.games.boards import board_game
from stackers_env.games.interface import AnyGame, Positions
from stackers_env.games.python import PythonGame
from stackers_env.games.rules import Discs, position_of, read_position, write_discs
from stackers_env.geometry import STACKERS, Game
from stackers_env.kernels.jit import kernel
from stackers_env.kernels.lanes import LANES

_SIMULATIONS_A_CALL = 64  # for each tree; Python sees the clock and Ctrl-C between calls
_GROUP = 4  # trees that take turns, so that one works while another waits for memory
_NO_TACTICS = dict.fromkeys(("knowledge", "chains", "transpositions", "corrections"), False)


@kernel
def _reset_all(forest: Forest, positions: Discs, noise: Floats) -> None:
    for row in range(len(positions)):
        reset(tree_of(forest, row), position_of(forest.game, positions[row]), noise[row])


@kernel
def _gather_leaves(forest: Forest, leaves: Discs) -> int:
    size = 0
    for row in range(len(leaves)):
        tree = tree_of(forest, row)
        if advance(tree, forest.settings.simulations):
            write_discs(leaves[size], read_position(tree.nodes[tree.state.leaf]))
            size += 1
    return size


@kernel
def _expand_leaves(
    forest: Forest, trees: int, logits: Floats, values: Floats, scratch: Floats
) -> None:
    leaf = 0
    for row in range(trees):
        if forest.states[row].waiting:
            for move in range(logits.shape[1]):
                scratch[move] = logits[leaf, move]
            expand(tree_of(forest, row), scratch, np.float64(values[leaf]))
            leaf += 1


@kernel
def _grow(
    forest: Forest, trees: int, evaluator: CompiledEvaluator, logits: Floats, target: int
) -> bool:
    """Search each tree up to `target` simulations. False once all have stopped short of it."""
    for first in range(0, trees, _GROUP):
        end, is_busy = min(first + _GROUP, trees), True
        while is_busy:
            is_busy = False
            for row in range(first, end):
                tree = tree_of(forest, row)
                if advance(tree, target):
                    prefetch(evaluator, read_position(tree.nodes[tree.state.leaf]))
                    is_busy = True
            for row in range(first, end):
                tree = tree_of(forest, row)
                if tree.state.waiting:
                    leaf = read_position(tree.nodes[tree.state.leaf])
                    expand(tree, logits, np.float64(evaluate(evaluator, leaf, logits)))
    goes_on = False
    for row in range(trees):
        goes_on |= forest.states[row].simulations == target
    return goes_on


def logits_for(forest: Forest) -> Floats:
    """Room for one node's, in whole tiles."""
    return np.zeros(LANES * forest.roots.shape[1], np.float32)


def _run_compiled(
    forest: Forest, trees: int, evaluator: CompiledEvaluator, should_stop: Callable[[], bool]
) -> None:
    logits, target = logits_for(forest), 0
    while True:
        target = min(target + _SIMULATIONS_A_CALL, forest.settings.simulations)
        goes_on = _grow(forest, trees, evaluator, logits, target)
        if not goes_on or target == forest.settings.simulations or should_stop():
            return


def run_batched(
    forest: Forest, trees: int, evaluator: BatchEvaluator, should_stop: Callable[[], bool]
) -> None:
    leaves, scratch = np.zeros((trees, 2 * len(forest.game["whole"])), "u8"), logits_for(forest)
    while size := _gather_leaves(forest, leaves):
        logits, values = evaluate_all(evaluator, leaves[:size], int(forest.game["pegs"]))
        _expand_leaves(forest, trees, logits, values, scratch)
        if should_stop():
            return


class MCTS:
    """Monte Carlo tree search, with a tree for each position. The search is deterministic."""

    def __init__(self, settings: SearchSettings, game: Game | AnyGame = STACKERS) -> None:
        self.game = game if isinstance(game, AnyGame) else board_game(game)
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
        self._settings = checked(settings._replace(**{} if self.game.has_tactics else _NO_TACTICS))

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
            if isinstance(game, PythonGame):
                assert callable(evaluator)
                return PythonNodes(game, forest, evaluator).search(positions, noise, should_stop)
            _reset_all(forest, positions, noise)
            if callable(evaluator):
                run_batched(forest, trees, evaluator, should_stop)
            else:
                _run_compiled(forest, trees, evaluator, should_stop)
            return results_of(forest, trees, actions)

    def __reduce__(self) -> tuple[object, ...]:
        return MCTS, (self.settings, self.game)
