"""AlphaZero's search in ordinary Python, for any game. Read this one first.

A simulation walks down the tree to a position that it has not seen (`advance`), asks the network
about it (`expand`), and carries the answer back up. Many games advance together, so that the
network gets their leaves as one batch. With its knowledge of Stackers off, the compiled search
makes the very same visits.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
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
    """A position. Each array has an entry for every action, and all values are the mover's."""

    def __init__(self, rules: Rules, state: Any) -> None:
        self.state, actions = state, list(rules.legal(state))
        self.legal = np.zeros(rules.actions, bool)
        self.legal[actions] = True
        self.prior = np.zeros(rules.actions)  # the network's policy
        self.visit_count = np.zeros(rules.actions)
        self.q = np.zeros(rules.actions)  # the value of each move; 0 until it is tried
        self.children: dict[int, Node] = {}
        self.is_over = not actions
        self.evaluation = 0.0  # the network's value
        self.value = float(rules.result(state)) if self.is_over else 0.0
        self.visits = 0  # one for the evaluation, and those of its moves


def best(scores: Array, allowed: Array) -> int:
    return int(np.where(allowed, scores, -np.inf).argmax())


def softmax(logits: Array, allowed: Array) -> Array:
    logits = np.where(allowed, logits, -np.inf)
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def puct(node: Node, settings: SearchSettings) -> int:
    """The move with the best sum of its value and a bonus for being likely but little tried."""
    q = np.where(node.visit_count, node.q, node.value - settings.first_play_penalty)
    c_puct = settings.exploration * math.sqrt(node.visits)
    return best(
        q + c_puct * (node.prior + settings.prior_floor) / (1 + node.visit_count), node.legal
    )


def average(node: Node, greed: float) -> float:
    """The mean of all that was found. With `greed`, moves behind the best count for less."""
    if not greed:
        return float(node.evaluation + node.visit_count @ node.q) / node.visits
    behind = node.q[node.visit_count > 0].max() - node.q
    weights = node.visit_count / (1 + greed * np.maximum(behind, 0)) ** 2
    return float((node.evaluation + weights @ node.q) / (1 + weights.sum()))


class GumbelRoot:
    """Sequential halving, from "Policy improvement by planning with Gumbel" (Danihelka, 2022).

    Noise draws a few moves from the prior. They share a round of simulations, the worse half drops
    out, and so on. Even a few simulations then give a policy that is better than the prior.
    """

    def __init__(self, root: Node, noise: Array, settings: SearchSettings) -> None:
        self._root, self._noise, self._settings = root, noise, settings
        self._logits = np.log(root.prior + 1e-12)
        considered = min(settings.considered, int(root.legal.sum()))
        self._rounds = max(1, math.ceil(math.log2(considered)))
        self._contenders, self._quota = np.flatnonzero(root.legal).tolist(), 0
        self._start_round(considered)

    def _completed_q(self) -> Array:
        return np.where(self._root.visit_count, self._root.q, self._root.value)

    def _improved_logits(self) -> Array:
        scale = (C_VISIT + self._root.visit_count.max()) * self._settings.value_scale
        return np.asarray(self._logits + scale * self._completed_q())

    def _ranked(self) -> list[int]:
        scores = (self._improved_logits() + self._noise).tolist()
        return sorted(self._contenders, key=lambda action: (-scores[action], action))

    def _start_round(self, keep: int) -> None:
        self._contenders = self._ranked()[:keep]
        share = self._settings.simulations // (self._rounds * len(self._contenders))
        self._quota += max(1, share)

    def select(self) -> int:
        """The best of the contenders whose turn it is, since the budget may end in mid-round."""
        visits = self._root.visit_count.tolist().__getitem__
        if min(map(visits, self._contenders)) >= self._quota:
            self._start_round(max(2, (len(self._contenders) + 1) // 2))
        return min(self._ranked(), key=visits)

    def result(self) -> tuple[int, Array, float]:
        policy = softmax(self._improved_logits(), self._root.legal)
        return self._ranked()[0], policy, float(policy @ self._completed_q())


class Tree:
    """The search of one position."""

    def __init__(self, search: "PlainMCTS", state: Any, noise: Array) -> None:
        self._rules, self._settings, self._select = search.rules, search.settings, search.select
        self._noise, self._path = noise, list[tuple[Node, int]]()
        self._gumbel: GumbelRoot | None = None
        self.root = self.leaf = Node(search.rules, state)
        self.simulations = 0
        self.is_forced = self._settings.skip_forced and self.root.legal.sum() == 1
        if self.root.is_over:
            raise InputError("the game is already over")

    def advance(self) -> bool:
        """Simulate until `leaf` needs the network (True), or all simulations are done (False)."""
        while self.simulations < self._settings.simulations:
            self.simulations += 1
            node, self._path = self.root, []
            while node.visits:
                gumbel = self._gumbel if node is self.root else None
                action = int(gumbel.select() if gumbel else self._select(node))
                if action not in node.children:
                    node.children[action] = self._child(node, action)
                self._path.append((node, action))
                node = node.children[action]
            self.leaf = node
            if not node.is_over:
                return True
            self._back_up()
        return False

    def _child(self, node: Node, action: int) -> Node:
        if action not in range(len(node.legal)) or not node.legal[action]:
            raise InputError(f"search.select chose {action}, which is not a legal action")
        return Node(self._rules, self._rules.play(node.state, action))

    def expand(self, legal: Array, prior: Array, value: float) -> None:
        leaf, share = self.leaf, self._settings.noise_share
        leaf.legal, leaf.prior, leaf.visits = legal, prior, 1
        leaf.evaluation = leaf.value = value
        if leaf is self.root and share:  # gamma samples are Dirichlet once they sum to 1
            noise = self._noise * legal
            leaf.prior = (1 - share) * prior + share * noise / (noise.sum() + 1e-30)
        if leaf is self.root and self._settings.gumbel:
            self._gumbel = GumbelRoot(leaf, self._noise, self._settings)
        self._back_up()

    def _back_up(self) -> None:
        for node, action in reversed(self._path):
            node.q[action] = -node.children[action].value  # what is good for you is bad for me
            node.visit_count[action] += 1
            node.visits += 1
            node.value = average(node, self._settings.greed)

    def result(self) -> tuple[int, Array, float]:
        """The move to play, and the policy and the value to learn from."""
        root, caution = self.root, self._settings.caution
        if self.is_forced:
            return int(root.legal.argmax()), root.legal, math.nan
        if self._gumbel:
            return self._gumbel.result()
        policy = root.visit_count + 0.01 * root.prior  # the prior breaks ties
        action = best(policy, root.legal)
        if caution and root.visits > 1:
            doubt = caution / np.sqrt(np.maximum(root.visit_count, 1))
            action = best(root.q - doubt, root.visit_count > 0)
        return action, policy / policy.sum(), root.value


class PlainMCTS:
    """`select(node) -> action` takes the place of `puct`, everywhere but at a Gumbel root."""

    def __init__(
        self, rules: Rules, settings: SearchSettings, select: Callable[[Node], int] | None = None
    ) -> None:
        self.rules, self.settings = rules, checked(settings)
        self.select = select or partial(puct, settings=self.settings)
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
            logits, values = evaluate_all(evaluator, [t.leaf.state for t in waiting], actions)
            legal = np.array([tree.leaf.legal for tree in waiting])
            wanted = legal & (logits > RULED_OUT)
            legal = np.where(wanted.any(axis=1, keepdims=True), wanted, legal)
            priors = softmax(logits.astype(float) / self.settings.prior_temperature, legal)
            for tree, *answer in zip(waiting, legal, priors, values.tolist(), strict=True):
                tree.expand(*answer)
            waiting = [] if should_stop() else [tree for tree in waiting if tree.advance()]
        rows = [(*tree.result(), False, tree.simulations) for tree in trees]
        return np.array(rows, result_dtype(actions))
