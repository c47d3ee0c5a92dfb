"""Games that a researcher might write."""

import numba
import numpy as np

import stackers_env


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


class Pawns:
    """Breakthrough on 4x3, seen from the mover's side. A pawn has three actions."""

    actions, most_moves = 36, 30
    action_cells = tuple(action // 3 for action in range(36))
    symmetries = (
        (
            np.arange(24).reshape(2, 4, 3)[:, :, ::-1].ravel(),
            np.arange(36).reshape(4, 3, 3)[:, ::-1, ::-1].ravel(),
        ),
    )

    def start(self):
        return np.array([[1] * 3, [0] * 3, [0] * 3, [-1] * 3], np.int8)

    def legal(self, state):
        if (state[0] == -1).any():
            return []
        moves = []
        for action in range(27):
            row, column, way = action // 9, action // 3 % 3, action % 3 - 1
            if state[row, column] == 1 and 0 <= column + way < 3:
                target = state[row + 1, column + way]
                if target == 0 or (target == -1 and way != 0):
                    moves.append(action)
        return moves

    def play(self, state, action):
        row, column, way = action // 9, action // 3 % 3, action % 3 - 1
        after = state.copy()
        after[row, column], after[row + 1, column + way] = 0, 1
        return -after[::-1]

    def result(self, state):
        return -1

    def observe(self, state):
        return np.stack((state == 1, state == -1))


@numba.njit
def sown(pits, pit):
    """The pits after sowing from one, and where the last stone fell. Pit 7 is the other's store."""
    after, stones = pits.copy(), pits[pit]
    after[pit] = 0
    for _ in range(stones):
        pit = (pit + 1) % 7
        after[pit] += 1
    return after, pit


class Kalah:
    """Three pits and a store for each side, the mover's first, and then who is to move."""

    actions, most_moves = 3, 60

    def __init__(self, stones=2):
        self.stones, self.other_side = stones, np.array([4, 5, 6, 7, 0, 1, 2, 3, 8])

    def start(self):
        return np.array([*[self.stones] * 3, 0] * 2 + [1], np.int16)

    def mover(self, state):
        return state[8]

    def held(self, state, side=0):
        return state[4 * side : 4 * side + 3].sum()

    def legal(self, state):
        if not self.held(state) or not self.held(state, side=1):
            return np.zeros(0, np.int64)
        return np.nonzero(state[:3])[0]

    def play(self, state, action):
        after, last = sown(state, action)
        if last != 3:
            after = after[self.other_side]
            after[8] = 1 - after[8]
        return after

    def result(self, state):
        return np.sign(state[:4].sum() - state[4:8].sum())

    def observe(self, state):
        return state[:8]


@stackers_env.compiled
class CompiledKalah(Kalah):
    pass


@numba.njit
def element(array, index):
    return array[index]


@stackers_env.compiled
class Trap:
    """A count up to 12. Action 0 eight times, as in no random game, reads past an array."""

    actions, most_moves = 8, 12

    def start(self):
        return np.zeros(2, np.int8)  # the count, and the moves that were action 0

    def legal(self, state):
        return range(8 if state[0] < 12 else 0)

    def play(self, state, action):
        after = state.copy()
        after[0] += 1 + action % 2
        after[1] += action == 0
        return after + element(np.zeros(8, np.int8), after[1])

    def result(self, state):
        return -1

    def observe(self, state):
        return state
