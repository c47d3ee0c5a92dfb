"""`uct.py` in plain Python, for boards of any game."""

import math
import random
from dataclasses import dataclass, field

from agents.classic.uct import EXPLORATION
from stackers_env.board import Board


@dataclass
class _Node:
    board: Board
    untried: list[int]
    children: list["_Node"] = field(default_factory=list)
    visits: int = 0
    total: int = 0  # of the results for the player who moved here

    def most_promising_child(self) -> "_Node":
        bonus = EXPLORATION * math.sqrt(math.log(self.visits))
        return max(self.children, key=lambda c: c.total / c.visits + bonus / math.sqrt(c.visits))


def best_peg(board: Board, simulations: int, seed: int) -> int:
    rng, root = random.Random(seed), _Node(board, list(board.legal_moves))
    for _ in range(simulations):
        path = [node := root]
        while node.children and not node.untried:
            path.append(node := node.most_promising_child())
        board = node.board
        if node.untried:
            board = board.play(node.untried.pop(rng.randrange(len(node.untried))))
            node.children.append(_Node(board, list(board.legal_moves)))
            path.append(node.children[-1])
        while moves := board.legal_moves:
            board = board.play(rng.choice(moves))
        for node in path:
            node.visits += 1
            if board.winner is not None:
                node.total += -1 if board.winner == node.board.to_move else 1
    return max(root.children, key=lambda child: child.visits).board.moves[-1]
