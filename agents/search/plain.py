"""AlphaZero's search in ordinary Python, for any game. Read this one first.

A simulation walks down the tree to a position that it has not seen (`advance`), asks the network
about it (`expand`), and carries the answer back up. Many games advance together, so that the
network gets their leaves as one batch. With its knowledge of Stackers off, the compiled search
makes the very same visits.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents._support.rules import Rules
from agents.search.evaluator import RULED_OUT, Floats, evaluate_all
from agents.search.result import SearchResult, result_dtype
from agents.search.settings import C_VISIT, SearchSettings, checked
from stackers_env.errors import InputError

Array = NDArray[Any]

StateEvaluator = Callable[[Any], tuple[Floats, Floats]]
"""From a list of states to logits `[n, actions]` and values `[n]`. `-inf` rules a move out."""


class Node:
    """A position in the tree. Its values are for the player to move there.

    The search itself uses plain numbers, which are quicker than arrays this small.
    """

    __slots__ = (
        "actions",
        "children",
        "evaluation",
        "odds",
        "size",
        "state",
        "untried",
        "value",
        "visits",
    )

    def __init__(self, rules: Rules, state: Any) -> None:
        self.state, self.actions, self.size = state, rules.legal(state), rules.actions
        self.odds: Sequence[float] = ()  # the network's policy, once it has been asked
        self.evaluation = 0.0  # the network's value
        self.value = 0.0 if len(self.actions) else float(rules.result(state))
        self.visits = 0  # the one that evaluated it, and those of its children
        self.untried: list[int] = []  # the likeliest first
        self.children: dict[int, Node] = {}

    @property
    def prior(self) -> Array:
        """`[actions]`, as are the next three."""
        return self._array(dict(enumerate(self.odds)))

    @property
    def legal(self) -> Array:
        return self._array(dict.fromkeys(self.actions, 1)) > 0

    @property
    def visit_count(self) -> Array:
        return self._array({action: child.visits for action, child in self.children.items()})

    @property
    def q(self) -> Array:
        """The value of each move, and 0 until it is tried."""
        return self._array({action: -child.value for action, child in self.children.items()})

    def _array(self, entries: dict[int, float]) -> Array:
        return np.array([entries.get(action, 0) for action in range(self.size)], float)


def softmax(logits: Array, allowed: Array) -> Array:
    logits = np.where(allowed, logits, -np.inf)
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def puct(settings: SearchSettings, node: Node) -> int:
    """The move with the best sum of its value and a bonus for being likely but little tried."""
    c_puct, floor = settings.exploration * math.sqrt(node.visits), settings.prior_floor
    best, top, odds = -1, -math.inf, node.odds
    if node.untried:  # these differ only in their priors, so just the likeliest can win
        best = node.untried[0]
        top = node.value - settings.first_play_penalty + c_puct * (odds[best] + floor)
    for action, child in node.children.items():
        score = c_puct * (odds[action] + floor) / (1 + child.visits) - child.value
        if score >= top and (score > top or action < best):
            best, top = action, score
    return best


def greedy_value(node: Node, greed: float) -> float:
    """A mean in which a move counts for less the further it is behind the best."""
    children = node.children.values()
    lowest = min(child.value for child in children)
    weights = [child.visits / (1 + greed * (child.value - lowest)) ** 2 for child in children]
    value_sum = node.evaluation - sum(w * c.value for w, c in zip(weights, children, strict=True))
    return value_sum / (1 + sum(weights))


class GumbelRoot:
    """Sequential halving, from "Policy improvement by planning with Gumbel" (Danihelka, 2022).

    Noise draws a few moves from the prior. They share a round of simulations, the worse half drops
    out, and so on. Even a few simulations then give a policy that is better than the prior.
    """

    def __init__(self, root: Node, noise: Array, settings: SearchSettings) -> None:
        self._root, self._settings, self._logits = root, settings, np.log(root.prior + 1e-12)
        self._drawn = (self._logits + noise).tolist()
        considered = min(settings.considered, len(root.actions))
        self._rounds, self._quota = max(1, math.ceil(math.log2(considered))), 0
        self._contenders = list(root.actions)
        self._start_round(considered)

    def _visits(self, action: int) -> int:
        return child.visits if (child := self._root.children.get(action)) else 0

    def _q(self, action: int) -> float:
        """The root's own value stands in for that of a move that was never tried."""
        return -child.value if (child := self._root.children.get(action)) else self._root.value

    def _scale(self) -> float:
        """Values count for more as the search goes on."""
        most = max((child.visits for child in self._root.children.values()), default=0)
        return (C_VISIT + most) * self._settings.value_scale

    def _ranked(self, actions: list[int]) -> list[int]:
        scale = self._scale()
        return sorted(actions, key=lambda a: (-self._drawn[a] - scale * self._q(a), a))

    def _start_round(self, keep: int) -> None:
        self._contenders = self._ranked(self._contenders)[:keep]
        self._quota += max(1, self._settings.simulations // (self._rounds * len(self._contenders)))

    def select(self) -> int:
        """The best of the contenders whose turn it is, since the budget may end in mid-round."""
        if min(map(self._visits, self._contenders)) >= self._quota:
            self._start_round(max(2, (len(self._contenders) + 1) // 2))
        fewest = min(map(self._visits, self._contenders))
        return self._ranked([a for a in self._contenders if self._visits(a) == fewest])[0]

    def result(self) -> tuple[int, Array, float]:
        q = np.array([self._q(action) for action in range(len(self._logits))])
        policy = softmax(self._logits + self._scale() * q, self._root.legal)
        return self._ranked(self._contenders)[0], policy, float(policy @ q)


class Tree:
    """The search of one position."""

    def __init__(self, search: "PlainMCTS", state: Any, noise: Array) -> None:
        self._rules, self._settings, self._select = search.rules, search.settings, search.select
        self.noise, self.simulations = noise, 0
        self._gumbel: GumbelRoot | None = None
        self.root = Node(search.rules, state)
        self.path = [self.root]
        self.is_forced = self._settings.skip_forced and len(self.root.actions) == 1
        if not len(self.root.actions):
            raise InputError("the game is already over")

    def advance(self) -> bool:
        """Simulate until the path's end needs the network (True), or all are done (False)."""
        while self.simulations < self._settings.simulations:
            self.simulations += 1
            path = self.path = [node := self.root]
            action = self._gumbel.select() if self._gumbel else self._select(node)
            while (node := node.children.get(action) or self._add(node, action)).odds:
                path.append(node)
                action = self._select(node)
            path.append(node)
            if len(node.actions):
                return True
            self._back_up()
        return False

    def _add(self, node: Node, action: int) -> Node:
        if action not in node.actions:
            raise InputError(f"search.select chose {action}, which is not a legal action")
        node.untried.remove(action := int(action))
        child = node.children[action] = Node(self._rules, self._rules.play(node.state, action))
        return child

    def expand(self, odds: list[float], actions: list[int], value: float) -> None:
        leaf = self.path[-1]
        leaf.odds, leaf.actions, leaf.evaluation, leaf.value = odds, actions, value, value
        leaf.untried = actions.copy()
        if leaf is self.root and self._settings.gumbel:
            self._gumbel = GumbelRoot(leaf, self.noise, self._settings)
        self._back_up()

    def _back_up(self) -> None:
        """Each node's value is the mean of all that were found below it."""
        value, greed = self.path[-1].value, self._settings.greed
        for node in reversed(self.path):
            node.visits += 1
            node.value += (value - node.value) / node.visits
            if greed and node.children:
                node.value = greedy_value(node, greed)
            value = -value  # what is good for you is bad for me

    def result(self) -> tuple[int, Array, float]:
        """The move to play, and the policy and the value to learn from."""
        root, caution = self.root, self._settings.caution
        if self.is_forced:
            return root.actions[0], np.arange(self._rules.actions) == root.actions[0], math.nan
        if self._gumbel:
            return self._gumbel.result()
        scores = policy = (visits := root.visit_count) + 0.01 * root.prior  # the prior breaks ties
        if caution and root.children:
            scores = np.where(visits, root.q - caution / np.sqrt(np.maximum(visits, 1)), -np.inf)
        return int(scores.argmax()), policy / policy.sum(), root.value


class PlainMCTS:
    """`select(node) -> action` takes the place of `puct`, everywhere but at a Gumbel root."""

    def __init__(
        self, rules: Rules, settings: SearchSettings, select: Callable[[Node], int] | None = None
    ) -> None:
        self.rules, self.settings = rules, checked(settings)
        self.select = select or partial(puct, self.settings)
        self.roots: list[Node] = []
        """Those of the latest `run`."""

    def run(
        self,
        evaluator: StateEvaluator,
        states: Sequence[Any],
        noise: Array | None = None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> SearchResult:
        """As `MCTS.run`, for a list of unfinished states."""
        actions = self.rules.actions
        noise = np.zeros((len(states), actions)) if noise is None else np.asarray(noise)
        if noise.shape != (len(states), actions) or not np.isfinite(noise).all():
            raise InputError(f"noise should be finite numbers of shape [{len(states)}, {actions}]")
        trees = [Tree(self, state, row) for state, row in zip(states, noise, strict=True)]
        self.roots = [tree.root for tree in trees]
        waiting = [tree for tree in trees if not tree.is_forced]
        while waiting:
            logits, values = evaluate_all(evaluator, [t.path[-1].state for t in waiting], actions)
            priors = self._priors(waiting, logits)
            orders, counts = np.argsort(-priors, kind="stable").tolist(), (priors > 0).sum(axis=1)
            answers = waiting, priors.tolist(), orders, counts.tolist(), values.tolist()
            for tree, prior, order, count, value in zip(*answers, strict=True):
                tree.expand(prior, order[:count], value)
            waiting = [] if should_stop() else [tree for tree in waiting if tree.advance()]
        rows = [(*tree.result(), False, tree.simulations) for tree in trees]
        return np.array(rows, result_dtype(actions))

    def _priors(self, trees: list[Tree], logits: Floats) -> Array:
        """Above 0 for just the moves that are legal, and that the evaluator has not ruled out."""
        legal, lists = np.zeros(logits.shape, bool), [tree.path[-1].actions for tree in trees]
        legal[np.arange(len(lists)).repeat([*map(len, lists)]), [*chain(*lists)]] = True
        wanted = legal & (logits > RULED_OUT)
        legal = np.where(wanted.any(axis=1, keepdims=True), wanted, legal)
        priors = softmax(logits.astype(float) / self.settings.prior_temperature, legal)
        if not trees[0].simulations:  # the roots. Gamma samples are Dirichlet once they sum to 1
            noise = np.array([tree.noise for tree in trees]) * legal
            dirichlet = noise / (np.abs(noise).sum(axis=1, keepdims=True) + 1e-30)
            priors += self.settings.noise_share * (dirichlet - priors)
        return np.where(legal, np.maximum(priors, 1e-30), 0)
