"""`uct.py` for rules in Python: no network, just uniformly random games to the end."""

import math
import random
from itertools import pairwise

from agents.classic.uct import EXPLORATION
from stackers_env.games.lookup import value_for
from stackers_env.games.python import Turn


class _Node:
    def __init__(self, turn: Turn, rng: random.Random) -> None:
        self.turn, self.children = turn, list[_Node]()
        self.untried = rng.sample(turn.legal_moves, len(turn.legal_moves))
        self.visits = 0
        self.total = 0  # of the results for the player who moved here

    def bound(self, child: "_Node") -> float:
        bonus = EXPLORATION * math.sqrt(math.log(self.visits) / child.visits)
        return child.total / child.visits + bonus


def best_action(turn: Turn, simulations: int, seed: int) -> int:
    rng = random.Random(seed)
    root = _Node(turn, rng)
    for _ in range(simulations):
        path = [node := root]
        while node.children and not node.untried:
            path.append(node := max(node.children, key=node.bound))
        if node.untried:
            node.children.append(_Node(node.turn.after(node.untried.pop()), rng))
            path.append(node.children[-1])
        end = path[-1].turn
        while not end.is_over:
            end = end.after(rng.choice(end.legal_moves))
        root.visits += 1
        for parent, child in pairwise(path):
            child.visits += 1
            child.total += value_for(parent.turn.to_move, end)
    return max(root.children, key=lambda child: (child.visits, child.total)).turn.moves[-1]
