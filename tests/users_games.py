"""Games that a researcher might write."""

import numpy as np


class Boxes:
    """Dots and boxes on a row of two boxes. Whoever closes one moves again."""

    actions = most_moves = 7
    BOXES = ({0, 1, 2, 3}, {3, 4, 5, 6})

    def start(self):
        return frozenset(), 0, 0  # the lines, the mover, and the mover's lead

    def mover(self, state):
        return state[1]

    def legal(self, state):
        return [line for line in range(7) if line not in state[0]]

    def play(self, state, action):
        lines, mover, lead = state[0] | {action}, *state[1:]
        closed = sum(action in box and box <= lines for box in self.BOXES)
        return (lines, mover, lead + closed) if closed else (lines, 1 - mover, -lead)

    def result(self, state):
        return int(np.sign(state[2]))

    def observe(self, state):
        return [*(line in state[0] for line in range(7)), state[2]]


class Nim:
    """Take one or two stones. Whoever takes the last wins."""

    actions = 2

    def __init__(self, stones=7, most_moves=20):
        self.stones, self.most_moves = stones, most_moves

    def start(self):
        return self.stones

    def legal(self, state):
        return list(range(min(state, 2)))

    def play(self, state, action):
        return state - action - 1

    def result(self, state):
        return -1

    def observe(self, state):
        return np.eye(self.stones + 1)[state]

    def state_text(self, state):
        return f"{state} stones"

    def action_name(self, state, action):
        return ("one", "two")[action]


class Wide:
    """Chess's sizes, with 1,000 legal actions, in games of four moves."""

    actions, most_moves = 4672, 512

    def start(self):
        return ()

    def legal(self, state):
        return range(1000 if len(state) < 4 else 0)

    def play(self, state, action):
        return (*state, action)

    def result(self, state):
        return sum(state) % 3 - 1

    def observe(self, state):
        return [len(state), sum(state) % 3]
