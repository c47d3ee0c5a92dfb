"""Hex, from its rules to a match. The first player joins top and bottom, the other the sides."""

import numpy as np

import stackers_env
import training

NEIGHBOURS = (0, 1), (1, 0), (1, -1), (0, -1), (-1, 0), (-1, 1)


@stackers_env.compiled
class Hex:
    """A state has 0, 1 or 2 for each cell, then whose turn it is, then whether the game is won."""

    def __init__(self, size: int = 7) -> None:
        self.size = size
        self.actions = self.most_moves = size * size
        grid = np.arange(size * size).reshape(size, size)
        planes = np.arange(4 * size * size).reshape(4, -1)
        # A mirror image swaps the two directions, and so the last two planes.
        images = [(grid.ravel(), planes), (grid.T.ravel(), planes[[0, 1, 3, 2]])]
        self.symmetries = [
            (order[:, cells[::way]].ravel(), cells[::way])
            for cells, order in images
            for way in (1, -1)
        ]

    def start(self) -> np.ndarray:
        return np.array([0] * self.actions + [1, 0], np.int8)

    def legal(self, state: np.ndarray) -> np.ndarray:
        return np.nonzero(state[: 0 if state[-1] else self.actions] == 0)[0]

    def play(self, state: np.ndarray, action: int) -> np.ndarray:
        after, player = state.copy(), state[-2]
        after[action], after[-2] = player, 3 - player
        after[-1] = self.joins_edges(state, action, player)
        return after

    def joins_edges(self, state: np.ndarray, cell: int, player: int) -> bool:
        unseen, group, lowest, highest = state.copy(), [cell], self.size, 0
        while group:
            row, column = divmod(group.pop(), self.size)
            distance = row if player == 1 else column
            lowest, highest = min(lowest, distance), max(highest, distance)
            for down, right in NEIGHBOURS:
                if 0 <= row + down < self.size and 0 <= column + right < self.size:
                    neighbour = (row + down) * self.size + column + right
                    if unseen[neighbour] == player:
                        unseen[neighbour] = 0
                        group.append(neighbour)
        return highest - lowest == self.size - 1

    def result(self, state: np.ndarray) -> int:
        return -1  # whoever moved last has won

    def observe(self, state: np.ndarray) -> np.ndarray:
        """Planes of the mover's stones and the other's, and one of ones for the mover's edges."""
        planes, player = np.zeros((4, self.actions), np.float32), state[-2]
        for cell in range(self.actions):
            planes[0, cell], planes[1, cell] = state[cell] == player, state[cell] == 3 - player
            planes[1 + player, cell] = 1
        return planes.reshape(4, self.size, self.size)

    def state_text(self, state: np.ndarray) -> str:
        rows = state[:-2].reshape(self.size, self.size)
        return "\n".join(" " * n + " ".join(".XO"[c] for c in row) for n, row in enumerate(rows))

    def action_name(self, state: np.ndarray, action: int) -> str:
        row, column = divmod(action, self.size)
        return f"{chr(ord('a') + column)}{row + 1}"


def main(size: int = 7, games: int = 100, settings: dict | None = None) -> None:
    keys = {"game.rules": Hex, "game.arguments": {"size": size}} | (settings or {})
    run = training.train("quick", "runs/examples/hex", overrides=keys)
    print(training.match(run.agent("sims=100"), "mcts,sims=1000", games))


if __name__ == "__main__":
    main()
