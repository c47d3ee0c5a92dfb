"""Othello, from its rules to a match. Without the decorator, the same class runs in Python."""

import numpy as np

import stackers_env
import training

EMPTY, MINE, THEIRS, PLAYABLE = range(4)  # a state holds one of these for each square
DIRECTIONS = np.array(
    [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
)


@stackers_env.compiled
class Othello:
    def __init__(self, size: int = 8) -> None:
        self.size, self.squares = size, size * size
        self.actions = self.squares + 1  # the last action is the pass
        self.most_moves = 2 * self.squares
        grid = np.arange(self.squares).reshape(size, size)
        turns = [np.rot90(side, n).ravel() for side in (grid, grid.T) for n in range(4)]
        planes = np.arange(3 * self.squares).reshape(3, -1)
        self.symmetries = [(planes[:, turn].ravel(), [*turn, self.squares]) for turn in turns]
        # A state has a rim of empty squares, so that no walk along a line can leave it.
        self.places = (grid // size + 1) * (size + 2) + grid % size + 1
        self.steps = DIRECTIONS @ (size + 2, 1)

    def start(self) -> np.ndarray:
        state, middle = np.zeros((self.size + 2) ** 2, np.int8), self.size // 2
        state[self.places[middle - 1 : middle + 1, middle - 1 : middle + 1]] = (2, 1), (1, 2)
        return self.marked(state)

    def flips(self, state: np.ndarray, place: int, step: int) -> int:
        """How many discs a move at `place` would turn in one direction."""
        length = 0
        while state[place + (length + 1) * step] == THEIRS:
            length += 1
        return length if state[place + (length + 1) * step] == MINE else 0

    def marked(self, state: np.ndarray) -> np.ndarray:
        for place in self.places.flat:
            if state[place] == EMPTY:
                for step in self.steps:
                    if state[place + step] == THEIRS and self.flips(state, place, step):
                        state[place] = PLAYABLE
                        break
        return state

    def passed(self, state: np.ndarray) -> np.ndarray:
        other = np.empty_like(state)
        for place in range(len(state)):
            other[place] = 3 - state[place] if state[place] else EMPTY
        return self.marked(other)

    def legal(self, state: np.ndarray) -> list[int]:
        """A player with no square passes. The game ends when neither player has one."""
        squares = [n for n, place in enumerate(self.places.flat) if state[place] == PLAYABLE]
        if not squares and self.passed(state).max() == PLAYABLE:
            squares.append(self.squares)
        return squares

    def play(self, state: np.ndarray, action: int) -> np.ndarray:
        after = state.copy()
        if action < self.squares:
            place = self.places.flat[action]
            for step in self.steps:
                for distance in range(self.flips(state, place, step) + 1):
                    after[place + distance * step] = MINE
        return self.passed(after)

    def result(self, state: np.ndarray) -> int:
        return np.sign(np.sum(state == MINE) - np.sum(state == THEIRS))

    def observe(self, state: np.ndarray) -> np.ndarray:
        """Planes of the mover's discs, the other's, and the squares that can be played."""
        planes = np.zeros((4, self.squares), np.float32)
        for square, place in enumerate(self.places.flat):
            planes[state[place], square] = 1
        return planes[1:].reshape(3, self.size, self.size)

    def observe_waiting(self, state: np.ndarray) -> np.ndarray:
        return self.observe(self.passed(state))

    def state_text(self, state: np.ndarray) -> str:
        """Optional, like `action_name`. People see them in `stackers play`."""
        return "\n".join(" ".join(".XO."[n] for n in row) for row in state[self.places])

    def action_name(self, state: np.ndarray, action: int) -> str:
        row, column = divmod(action, self.size)
        return "pass" if action == self.squares else f"{chr(ord('a') + column)}{row + 1}"


def main(size: int = 8, games: int = 100, settings: dict | None = None) -> None:
    keys = {"game.rules": Othello, "game.arguments": {"size": size}} | (settings or {})
    run = training.train("quick", "runs/examples/othello", overrides=keys)
    print(training.match(run.agent("sims=100"), "mcts,sims=1000", games))
    print("The plots are in", training.write_report(run))


if __name__ == "__main__":
    main()
