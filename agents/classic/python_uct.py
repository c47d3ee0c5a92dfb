"""`uct.py` for rules in Python: no network, just uniformly random games to the end."""

import math
import random
from itertools import pairwise

from agents.classic.uct import EXPLORATION
from stackers_env.games.interface import State


class _Node:
    def __init__(self, state: State, rng: random.Random) -> None:
        self.state, self.children = state, list[_Node]()
        self.untried = rng.sample(state.legal_moves, len(state.legal_moves))
        self.visits = 0
        self.total = 0  # of the results for the player who moved here

    def bound(self, child: "_Node") -> float:
        bonus = EXPLORATION * math.sqrt(math.log(self.visits) / child.visits)
        return child.total / child.visits + bonus


def best_action(state: State, simulations: int, seed: int) -> int:
    rng = random.Random(seed)
    root = _Node(state, rng)
    for _ in range(simulations):
        path = [node := root]
        while node.children and not node.untried:
            path.append(node := max(node.children, key=node.bound))
        if node.untried:
            node.children.append(_Node(node.state.after(node.untried.pop()), rng))
            path.append(node.children[-1])
        end = path[-1].state
        while not end.is_over:
            end = end.after(rng.choice(end.legal_moves))
        root.visits += 1
        for parent, child in pairwise(path):
            child.visits += 1
            child.total += end.value_for(parent.state.to_move)
    return max(root.children, key=lambda child: (child.visits, child.total)).state.moves[-1]
