"""Searches one position at length: on several threads, in bounded memory, from the last tree.

Threads share the tree with no lock. Each takes new nodes from its own stretch of the array, and a
backup works a node's value out afresh, so the worst that a clash can do is to lose a visit.
"""

import math
import time
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from agents.runtime.crew import Crew
from agents.runtime.machine import require_memory
from agents.search.compiled.correction import forget_errors
from agents.search.compiled.mcts import run_batched
from agents.search.compiled.pruning import Indices, keep_counts_exact, prune
from agents.search.compiled.result import results_of
from agents.search.compiled.selection import puct_move
from agents.search.compiled.simulation import (
    add_virtual_loss,
    advance,
    back_up,
    expand_by,
    is_decided,
    reset,
)
from agents.search.compiled.tree import (
    ROOT,
    STATE,
    STEP,
    UNEXPLORED,
    Forest,
    Tree,
    find_node,
    forest_bytes,
    holds,
    locate,
    new_forest,
    scratch_for,
    tiles_for,
    tree_of,
)
from agents.search.evaluator import CompiledEvaluator, Evaluator
from agents.search.result import SearchResult
from agents.search.settings import SearchSettings, suited
from stackers_env.games.compiled import Actions, Words, enter
from stackers_env.games.interface import AnyGame, Floats
from stackers_env.kernels.jit import as_int, kernel

MOST_NODES = 2_000_000
"""In a tree whose nodes have one tile each, which then takes 0.7 GB."""

_STRETCHES = 32, 1024  # the fewest and most simulations between looks at the clock and Ctrl-C
_BURST = 8  # simulations that a thread runs below one node, before it backs up to the root
_TRUNK_VISITS = 64  # of each move on the way to that node
_VIRTUAL_LOSS = 4.0
_PRUNING_SECONDS = 4e-7  # for each node, at worst


@kernel
def _start(forest: Forest, given: Words, reuse: bool, places: Indices, queue: Indices) -> int:
    """Make the position the root, and return how many records the tree has."""
    tree, position = tree_of(forest, 0), forest.rules.spare[0]
    enter(tree.rules, given, position)
    index = find_node(tree, position)[0]
    is_known = index != UNEXPLORED or holds(tree, index, position)
    if reuse and is_known and tree.nodes[index].visit_count > 0:
        forget_errors(tree)
        return prune(tree, index, len(queue) // 2, places, queue)
    reset(tree, given)
    return int(tree.state.size)


@kernel
def _make_room(forest: Forest, places: Indices, queue: Indices) -> int:
    tree = tree_of(forest, 0)
    size = prune(tree, as_int(ROOT), len(queue) // 2, places, queue)
    keep_counts_exact(tree, size)
    return size


@kernel
def _is_decided(forest: Forest) -> bool:
    return is_decided(tree_of(forest, 0))


@kernel
def _choose_top(tree: Tree) -> None:
    """Walk down the much visited moves. Threads would queue to write these in every simulation."""
    state = tree.state
    while not state.waiting:
        move = puct_move(tree, state.top)
        record, lane = locate(state.top, move)
        child, visits = tree.nodes[record].child[lane], tree.nodes[record].visits[lane]
        has_value = child != UNEXPLORED and tree.nodes[child].visit_count > 0
        if visits < _TRUNK_VISITS or not has_value or tree.nodes[child].proved:
            return
        add_virtual_loss(tree.nodes[record], lane, _VIRTUAL_LOSS)
        tree.path[state.top_depth].node, tree.path[state.top_depth].move = state.top, move
        state.top, state.top_depth = child, state.top_depth + 1


@kernel
def _grow(
    forest: Forest,
    evaluator: CompiledEvaluator,
    actions: Actions,
    logits: Floats,
    target: int,
    dismissed: NDArray[np.bool_],
) -> bool:
    """Search until this thread has run `target` simulations. False if it stops short of that."""
    tree = tree_of(forest, 0)
    state = tree.state
    while not is_decided(tree):
        before = state.simulations
        if state.is_shared:
            _choose_top(tree)
        while advance(tree, min(before + _BURST, target)):
            expand_by(tree, evaluator, actions, logits)
        back_up(tree, state.top, state.top_depth, as_int(0), state.simulations - before)
        state.top = state.top_depth = 0
        if state.simulations >= target or dismissed[0]:
            return not dismissed[0]
    return False


class _Deadline:
    def __init__(self, end: float) -> None:
        self._end, self._last_look = end, time.perf_counter()
        self._stretches_left = math.inf

    def is_near(self) -> bool:
        """Whether another stretch of work like the last would run over."""
        now = time.perf_counter()
        if self._stretches_left > 1:
            self._stretches_left = (self._end - now) / max(now - self._last_look, 1e-9)
        self._last_look = now
        return self._stretches_left <= 1

    def stretch_after(self, simulations: int) -> int:
        """Up to a quarter of the time left: a look costs as much as several simulations."""
        fewest, most = _STRETCHES
        return min(max(int(simulations * min(self._stretches_left / 4, 2)), fewest), most)


class DeepMCTS:
    """PUCT in a tree of at most `nodes` nodes, with a thread for each evaluator.

    With one thread and a new tree that does not fill up, the result is that of `MCTS`.
    """

    def __init__(self, game: AnyGame, evaluators: Sequence[Evaluator], nodes: int) -> None:
        self._game, self._tiles = game, tiles_for(game)
        nodes = min(max(nodes, 64 * len(evaluators)), MOST_NODES // self._tiles)
        require_memory(forest_bytes(game, 1, nodes), "this search")
        self._evaluators, self._crew = evaluators, Crew(len(evaluators))
        self.forest = new_forest(game, 1, SearchSettings(nodes - 1, corrections=True))
        """Its one tree is that of the latest `run`."""
        self._states = np.zeros(len(evaluators), STATE)
        self._rules = [game.compiled_rules() for _ in evaluators]
        self._paths = np.zeros((len(evaluators), game.most_moves + 16), STEP)
        self._scratch = np.zeros(nodes * self._tiles, np.int32), np.zeros(nodes, np.int32)

    def run(
        self, settings: SearchSettings, positions: Words, seconds: float, reuse: bool = False
    ) -> SearchResult:
        """Search the one row of `positions` until its simulations or `seconds` are spent.

        With `reuse`, it keeps what the last search found out about this position.
        """
        end, states, capacity = time.perf_counter() + seconds, self._states, len(self._scratch[0])
        settings, earlier = suited(settings, self._game), self.forest.settings
        self.forest = forest = self.forest._replace(states=states[:1], settings=settings)
        states[:] = 0
        states["is_shared"] = len(states) > 1
        [root] = self._game.unfinished(positions)
        size = _start(forest, root, reuse and settings == earlier, *self._scratch)
        last_pruning = end - capacity * _PRUNING_SECONDS
        while self._fill(size, _Deadline(end)) and time.perf_counter() < last_pruning:
            size = _make_room(forest, *self._scratch)
        results = results_of(forest, 1, self._game.actions)
        results["simulations"] = states["simulations"].sum()
        return results

    def _fill(self, size: int, deadline: _Deadline) -> bool:
        """Search on in a tree of `size` records. Returns whether it stopped for lack of room."""
        states, wanted = self._states, self.forest.settings.simulations
        done, threads = states["simulations"], len(states)
        room = (len(self._scratch[0]) - size) // self._tiles // threads
        states["size"] = size + room * self._tiles * np.arange(threads)
        limits = done + room  # a simulation adds one node at most
        while True:
            shares = (wanted - done.sum() + np.arange(threads)[::-1]) // threads
            targets = np.minimum(done + shares, limits).tolist()
            self._crew.run(partial(self._work, targets, deadline))
            if done.sum() >= wanted or _is_decided(self.forest) or deadline.is_near():
                return False
            if (done >= limits).any():
                return True

    def _work(self, targets: list[int], deadline: _Deadline, thread: int) -> None:
        """Only the caller's thread looks up at the clock."""
        own, rules = slice(thread, thread + 1), self._rules[thread]
        forest = self.forest._replace(states=self._states[own], paths=self._paths[own], rules=rules)
        evaluator, target = self._evaluators[thread], targets[thread]
        if callable(evaluator):
            forest = forest._replace(settings=forest.settings._replace(simulations=target))
            return run_batched(self._game, forest, 1, evaluator, deadline.is_near)
        scratch = scratch_for(forest)
        reached, stretch = int(forest.states[0]["simulations"]), _STRETCHES[0]
        while True:
            reached = target if thread else min(reached + stretch, target)
            goes_on = _grow(forest, evaluator, *scratch, reached, self._crew.dismissed)
            if not goes_on or reached == target or deadline.is_near():
                return None
            stretch = deadline.stretch_after(stretch)
