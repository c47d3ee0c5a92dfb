"""Train on a game of your own: all that it needs is the five methods of `agents.Rules`."""

import training

ROWS = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]

State = tuple[int, ...]  # for each square: 1 if it is the mover's, -1 if the other's, else 0


class TicTacToe:
    actions = 9
    most_moves = 9

    def start(self) -> State:
        return (0,) * 9

    def legal(self, state: State) -> list[int]:
        return [] if self.result(state) else [n for n in range(9) if not state[n]]

    def play(self, state: State, action: int) -> State:
        return tuple(-1 if n == action else -mark for n, mark in enumerate(state))

    def result(self, state: State) -> int:
        return -any(state[a] == state[b] == state[c] == -1 for a, b, c in ROWS)

    def observe(self, state: State) -> list[bool]:
        return [mark == side for side in (1, -1) for mark in state]


if __name__ == "__main__":
    settings = {"game.rules": TicTacToe, "iterations": 25, "workers": 1}
    settings |= {"network.width": 64, "network.depth": 1, "search.simulations": 16}
    run = training.train("quick", "runs/examples/tictactoe", overrides=settings)
    print(training.match(run.agent("sims=50"), "random", games=50, openings=0))
