"""A game with passes, from its rules to a match and a plot: Othello on a 6x6 board."""

import agents
import training

DIRECTIONS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]

State = tuple[int, ...]  # for each square: 1 if it is the mover's, -1 if the other's, else 0


class Othello:
    def __init__(self, size: int = 6) -> None:
        self.size, self.squares = size, size * size
        self.actions = self.squares + 1  # the last action is the pass
        self.most_moves = 2 * self.squares
        self.rays = [[self.ray(n, *way) for way in DIRECTIONS] for n in range(self.squares)]

    def ray(self, square: int, down: int, right: int) -> list[int]:
        row, column = divmod(square, self.size)
        steps = [(row + n * down, column + n * right) for n in range(1, self.size)]
        return [r * self.size + c for r, c in steps if 0 <= r < self.size and 0 <= c < self.size]

    def flips(self, state: State, square: int, player: int) -> list[int]:
        flipped = []
        for ray in self.rays[square]:
            for length, other in enumerate(ray):
                if state[other] != -player:
                    flipped += ray[:length] if state[other] else []
                    break
        return flipped

    def placements(self, state: State, player: int) -> list[int]:
        return [n for n in range(self.squares) if not state[n] and self.flips(state, n, player)]

    def start(self) -> State:
        first = (self.size // 2 - 1) * (self.size + 1)
        discs = {first: -1, first + 1: 1, first + self.size: 1, first + self.size + 1: -1}
        return tuple(discs.get(n, 0) for n in range(self.squares))

    def legal(self, state: State) -> list[int]:
        """A player with no square passes. The game ends when neither player has one."""
        return self.placements(state, 1) or ([self.squares] if self.placements(state, -1) else [])

    def play(self, state: State, action: int) -> State:
        taken = [action, *self.flips(state, action, 1)] if action < self.squares else []
        return tuple(-1 if n in taken else -disc for n, disc in enumerate(state))

    def result(self, state: State) -> int:
        return (sum(state) > 0) - (sum(state) < 0)

    def observe(self, state: State) -> list[list[list[bool]]]:
        rows = [state[n : n + self.size] for n in range(0, self.squares, self.size)]
        return [[[disc == side for disc in row] for row in rows] for side in (1, -1)]

    def observe_waiting(self, state: State) -> list[list[list[bool]]]:
        return self.observe(state)[::-1]

    def state_text(self, state: State) -> str:
        """Optional, like `action_name`. People see them in `stackers play`."""
        marks = [".XO"[disc] for disc in state]
        return "\n".join(
            " ".join(marks[n : n + self.size]) for n in range(0, len(marks), self.size)
        )

    def action_name(self, state: State, action: int) -> str:
        row, column = divmod(action, self.size)
        return "pass" if action == self.squares else f"{'abcdefgh'[column]}{row + 1}"


def main(size: int = 6, games: int = 100, settings: dict | None = None) -> None:
    agents.check_game(Othello(size))
    keys = {"game.rules": Othello, "game.arguments": {"size": size}} | (settings or {"minutes": 3})
    run = training.train("quick", "runs/examples/othello", overrides=keys)
    print(training.match(run.agent("sims=100"), "mcts,sims=100", games))
    print("The plots are in", training.write_report(run))


if __name__ == "__main__":
    main()
