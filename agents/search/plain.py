"""AlphaZero's search in ordinary Python and NumPy, for any game. Read this one first.

A simulation walks down the tree to a position that it has not seen (`descend`), asks the network
about it (`expand`), and carries the answer back up (`back_up`). Many games take each step together,
so arrays have a row for each, and the network gets their leaves as one batch. With its tactics
off, the compiled search makes the very same visits.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.search.evaluator import RULED_OUT, evaluate_all
from agents.search.result import SearchResult, result_dtype
from agents.search.settings import C_VISIT, SearchSettings, checked
from stackers_env.errors import InputError
from stackers_env.games.interface import Array, Floats
from stackers_env.games.own.state import Rules

Path = list[tuple[Array, Array]]  # from the top: the nodes at each depth, and the moves made there

StateEvaluator = Callable[[Any], tuple[Floats, Floats]]
"""From a list of states to logits `[n, actions]` and values `[n]`. `-inf` rules a move out."""

NO_CHILD = 0  # node 0 is a root, and so nobody's child


class Node(NamedTuple):
    """A position, or with a leading axis several. All values are for the player to move."""

    prior: Array  # [actions]: the network's policy
    visit_count: Array  # [actions]
    q: Array  # [actions]: each move's value, and 0 until it is tried
    legal: Array  # [actions]
    value: Array  # the mean of all the values that were found here and below
    visits: Array  # 1 for the network's look at it, and those of its moves
    state: Any  # as the rules made it
    depth: Array  # in moves below the root

    def at(self, index: Any) -> "Node":
        return Node(*[field.take(index, axis=0) for field in self])


def best(scores: Array, allowed: Array) -> Array:
    return np.asarray(np.where(allowed, scores, -np.inf).argmax(axis=-1))


def softmax(logits: Array, allowed: Array) -> Array:
    logits = np.where(allowed, logits, -np.inf)
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def puct(nodes: Node, settings: SearchSettings) -> Array:
    """The moves with the best sum of their value and a bonus for being likely but little tried."""
    q = np.where(nodes.visit_count, nodes.q, nodes.value[:, None] - settings.first_play_penalty)
    c_puct = settings.exploration * np.sqrt(nodes.visits[:, None])
    bonus = c_puct * (nodes.prior + settings.prior_floor) / (1 + nodes.visit_count)
    return best(q + bonus, nodes.legal)


def most_visited(roots: Node, caution: float) -> tuple[Array, Array, Array]:
    """What PUCT makes of its roots: the moves to play, and the policies and values to learn."""
    policy = roots.visit_count + 0.01 * roots.prior  # the prior breaks ties
    actions = best(policy, roots.legal)
    if caution and roots.visit_count.any():
        doubt = caution / np.sqrt(np.maximum(roots.visit_count, 1))
        actions = best(roots.q - doubt, roots.visit_count > 0)
    return actions, policy / policy.sum(axis=1, keepdims=True), roots.value


class Gumbel:
    """Sequential halving, from "Policy improvement by planning with Gumbel" (Danihelka, 2022).

    Noise draws a few moves from each root's prior. They share a round of simulations, the worse
    half drops out, and so on. Even a few simulations then give a policy that beats the prior.
    """

    def __init__(self, roots: Node, noise: Array, settings: SearchSettings) -> None:
        self._noise, self._settings = noise, settings
        considered = np.minimum(settings.considered, roots.legal.sum(axis=1))
        self._rounds = np.maximum(1, np.ceil(np.log2(considered)))
        self._contenders, self._quota = roots.legal.copy(), np.zeros(len(noise))
        self._start_round(self._logits(roots) + noise, np.arange(len(noise)), considered)

    def _completed_q(self, roots: Node) -> Array:
        return np.where(roots.visit_count, roots.q, roots.value[:, None])

    def _logits(self, roots: Node) -> Array:
        """The prior, shifted towards better moves; the more so, the longer the search has run."""
        scale = (C_VISIT + roots.visit_count.max(axis=1)) * self._settings.value_scale
        return np.asarray(np.log(roots.prior + 1e-12) + scale[:, None] * self._completed_q(roots))

    def _start_round(self, scores: Array, games: Array, keep: Array) -> None:
        order = np.argsort(np.where(self._contenders, -scores, np.inf)[games], kind="stable")
        self._contenders[games] &= order.argsort() < keep[games, None]
        visits_in_all = self._rounds[games] * self._contenders[games].sum(axis=1)
        self._quota[games] += np.maximum(1, self._settings.simulations // visits_in_all)

    def select(self, roots: Node) -> Array:
        """The best of the contenders whose turn it is, since the budget may end in mid-round."""
        scores = self._logits(roots) + self._noise
        is_behind = self._contenders & (roots.visit_count < self._quota[:, None])
        half = np.maximum(2, (self._contenders.sum(axis=1) + 1) // 2)
        self._start_round(scores, np.flatnonzero(~is_behind.any(axis=1)), half)
        visits = np.where(self._contenders, roots.visit_count, np.inf)
        return best(scores, visits == visits.min(axis=1, keepdims=True))

    def result(self, roots: Node) -> tuple[Array, Array, Array]:
        policy = softmax(self._logits(roots), roots.legal)
        actions = best(self._logits(roots) + self._noise, self._contenders)
        return actions, policy, (policy * self._completed_q(roots)).sum(axis=1)


class Forest:
    """A tree for each game. Nodes are numbered as they are made, so the roots come first."""

    def __init__(self, rules: Rules, settings: SearchSettings, roots: Sequence[Any]) -> None:
        self._rules, self._settings, self.size = rules, settings, 0
        size = len(roots) * (settings.simulations + 1)  # a simulation adds one node at most
        shape = size, rules.actions
        (prior, visit_count, q), (value, visits) = np.zeros((3, *shape)), np.zeros((2, size))
        states, (depth, self.movers, self.trees) = np.empty(size, object), np.zeros((3, size), int)
        self.nodes = Node(
            prior, visit_count, q, np.zeros(shape, bool), value, visits, states, depth
        )
        self.children = np.zeros(shape, np.int32)
        self.evaluation = np.zeros(size)  # the network's value of each node
        self.roots = self.add(roots, depths=0, trees=np.arange(len(roots)))

    def add(self, states: Sequence[Any], depths: Any, trees: Array) -> Array:
        nodes = np.arange(self.size, self.size + len(states))
        self.size += len(states)
        self.nodes.state[nodes] = np.fromiter(states, object)
        self.nodes.depth[nodes], self.trees[nodes] = depths, trees
        mover = getattr(self._rules, "mover", None)
        self.movers[nodes] = [*map(mover, states)] if callable(mover) else depths % 2
        legal = dict(zip(nodes.tolist(), map(self._rules.legal, states), strict=True))
        rows = [node for node, actions in legal.items() for _ in actions]
        self.nodes.legal[rows, [action for actions in legal.values() for action in actions]] = True
        for node, actions in legal.items():
            if not len(actions):
                self.nodes.value[node] = self._rules.result(self.nodes.state[node])
        return nodes

    def descend(self, actions: Array, select: Callable[[Node], Array]) -> tuple[Path, Array]:
        """From the roots by `actions`, and on by `select`. Also returns the nodes that it adds."""
        path, nodes = [], self.roots
        while True:
            path.append((nodes, actions))
            nodes = self.children[nodes, actions]
            nodes = nodes[(nodes != NO_CHILD) & (self.nodes.visits[nodes] > 0)]  # 0 if it is over
            if not len(nodes):
                break
            actions = select(self.nodes.at(nodes))
        nodes, actions = map(np.concatenate, zip(*path, strict=True))
        is_new = self.children[nodes, actions] == NO_CHILD
        parents = nodes[is_new]
        moves = zip(parents.tolist(), actions[is_new].tolist(), strict=True)
        states = [self._rules.play(self.nodes.state[node], action) for node, action in moves]
        leaves = self.add(states, self.nodes.depth[parents] + 1, self.trees[parents])
        self.children[parents, actions[is_new]] = leaves
        return path, leaves

    def expand(self, leaves: Array, evaluator: StateEvaluator) -> None:
        """Give those where the game goes on the network's prior and value."""
        leaves = leaves[self.nodes.legal[leaves].any(axis=1)]
        if len(leaves):
            states, legal = self.nodes.state[leaves].tolist(), self.nodes.legal[leaves]
            logits, values = evaluate_all(evaluator, states, self._rules.actions)
            wanted = legal & (logits > RULED_OUT)
            legal = self.nodes.legal[leaves] = np.where(wanted.any(1, keepdims=True), wanted, legal)
            self.nodes.prior[leaves] = softmax(logits / self._settings.prior_temperature, legal)
            self.nodes.value[leaves] = self.evaluation[leaves] = values
            self.nodes.visits[leaves] = 1

    def back_up(self, path: Path) -> None:
        _, visit_count, q, _, value, visits, *_ = self.nodes
        for nodes, actions in reversed(path):
            children = self.children[nodes, actions]
            moves_again = self.movers[children] == self.movers[nodes]  # else your gain is my loss
            q[nodes, actions] = np.where(moves_again, value[children], -value[children])
            visit_count[nodes, actions] += 1
            visits[nodes] += 1
            weights, values = visit_count.take(nodes, axis=0), q.take(nodes, axis=0)
            if self._settings.greed:  # a move counts for less, the further it is behind the best
                behind = np.where(weights, values, -1).max(axis=1, keepdims=True) - values
                weights /= (1 + self._settings.greed * np.maximum(behind, 0)) ** 2
            value_sum = self.evaluation[nodes] + np.einsum("na,na->n", weights, values)
            value[nodes] = value_sum / (1 + np.einsum("na->n", weights))


class PlainMCTS:
    """`select(node) -> action` takes the place of `puct`, everywhere but at a Gumbel root."""

    def __init__(
        self, rules: Rules, settings: SearchSettings, select: Callable[[Node], int] | None = None
    ) -> None:
        self.rules, self.settings, self._users_rule = rules, checked(settings), select
        self.forest = Forest(rules, self.settings, [])
        """The trees of the latest `run`, which has none for a move that it skips as forced."""

    def run(
        self,
        evaluator: StateEvaluator,
        states: Sequence[Any],
        noise: Array | None = None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> SearchResult:
        """As `MCTS.run`, for a list of unfinished states."""
        shape, legal = (len(states), self.rules.actions), [*map(self.rules.legal, states)]
        noise = np.zeros(shape) if noise is None else np.asarray(noise, float)
        if noise.shape != shape or not np.isfinite(noise).all():
            raise InputError(f"noise should be finite numbers of shape {list(shape)}")
        if not all(map(len, legal)):
            raise InputError("the game is already over")
        results, games = np.zeros(len(states), result_dtype(self.rules.actions)), []
        for game, (first, *others) in enumerate(legal):
            if others or not self.settings.skip_forced:
                games.append(game)
            else:
                results[game] = first, np.arange(shape[1]) == first, np.nan, False, 0, 0
        self.forest = Forest(self.rules, self.settings, [states[game] for game in games])
        found = self._search(evaluator, noise[games], should_stop)
        names = "peg", "policy", "value", "simulations", "evaluations"
        for name, values in zip(names, found, strict=True):
            results[name][games] = values
        return results

    def _search(
        self, evaluator: StateEvaluator, noise: Array, should_stop: Callable[[], bool]
    ) -> tuple[Array, ...]:
        forest, settings = self.forest, self.settings
        forest.expand(forest.roots, evaluator)
        roots = Node(*[field[: len(noise)] for field in forest.nodes])  # views, so never stale
        if settings.noise_share:  # gamma samples are Dirichlet once they sum to 1
            noise = noise * roots.legal / ((noise * roots.legal).sum(axis=1)[:, None] + 1e-30)
            roots.prior[:] += settings.noise_share * (noise - roots.prior)
        gumbel = Gumbel(roots, noise, settings) if settings.gumbel else None
        for _ in range(settings.simulations if len(noise) else 0):
            if should_stop():
                break
            first_moves = gumbel.select(roots) if gumbel else self._select(roots)
            path, leaves = forest.descend(first_moves, self._select)
            forest.expand(leaves, evaluator)
            forest.back_up(path)
        found = gumbel.result(roots) if gumbel else most_visited(roots, settings.caution)
        evaluations = np.bincount(forest.trees[forest.nodes.visits > 0], minlength=len(noise))
        return *found, roots.visits - 1, evaluations

    def _select(self, nodes: Node) -> Array:
        if not self._users_rule:
            return puct(nodes, self.settings)
        actions = [self._users_rule(nodes.at(row)) for row in range(len(nodes.value))]
        for action, legal in zip(actions, nodes.legal, strict=True):
            if action not in np.flatnonzero(legal):
                raise InputError(f"search.select chose {action!s:.40}, which is not a legal action")
        return np.array(actions, int)
