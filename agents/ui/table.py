"""Games at the terminal, between a person and an agent or another person."""

import random
import sys
from collections.abc import Callable
from dataclasses import dataclass

from agents.players.base import Agent, ForfeitError
from agents.players.series import Series
from agents.ui.terminal import show_board
from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS
from stackers_env.games.gravity.notation import MAX_TEXT_LENGTH
from stackers_env.games.interface import AnyGame, State


def _help(board: State) -> str:
    return f"Type {board.choices()}, or undo, hint or quit."


@dataclass
class Table:
    """Sides are colours: 0 is yellow and 1 is red."""

    agents: tuple[Agent | None, Agent | None]  # `None` is a person
    names: tuple[str, str]
    hint: Callable[[State], int]
    game: AnyGame = STACKERS

    @property
    def _sides(self) -> tuple[str, ...]:
        """In a game without colours, a side goes by its player's name."""
        return self.game.colours or self.names

    def play(self, starter: int | None, series: Series | None) -> None:
        """One game, or a series in which the sides take turns to start. `None` tosses a coin."""
        starter = random.randrange(2) if starter is None else starter
        if self.game.colours:
            print(f"Yellow (Y): {self.names[0]}. Red (R): {self.names[1]}.")
        print(_help(self.game.start()))
        try:
            if series:
                self._play_series(starter, series)
            else:
                self._play_game(starter)
        except EOFError:
            print("\nGoodbye.")

    def _play_series(self, starter: int, series: Series) -> None:
        while series.champion is None:
            print(f"\nGame {series.games + 1}")
            winner = self._play_game((starter + series.games) % 2)
            series.record(winner)
            replay = " A tie is played again." if winner is None else ""
            score = (f"{side} {wins}" for side, wins in zip(self._sides, series.wins, strict=True))
            print(f"Score: {', '.join(score)}.{replay}")
        print(f"Champion: {self._sides[series.champion]} ({self.names[series.champion]})")

    def _play_game(self, starter: int) -> int | None:
        board = start = self.game.start()
        while not board.is_over:
            side = board.to_move ^ starter
            if agent := self.agents[side]:
                try:
                    peg = agent(board)
                except ForfeitError as error:
                    print(f"{self._sides[side].capitalize()} forfeits: {error}")
                    return 1 - side
                print(f"{self._sides[side].capitalize()} plays {board.action_name(peg)}")
                board = board.play(peg)
            else:
                board = self._persons_turn(board, starter)
        print()
        show_board(board, red_starts=bool(starter))
        print(f"Moves: {start.names_of(board.moves)}")
        return None if board.winner is None else board.winner ^ starter

    def _persons_turn(self, board: State, starter: int) -> State:
        print()
        show_board(board, red_starts=bool(starter))
        if not self.game.has_pictures:  # whose diagrams name the moves
            print(f"Play {board.choices()}")
        earlier = [b for b in board.history()[:-1] if not self.agents[b.to_move ^ starter]]
        while True:
            answer = _ask(f"{self._sides[board.to_move ^ starter]}> ")
            try:
                action = board.action_of(answer)  # first, as a move may be called `u` or `h`
            except InputError as error:
                refusal = f"That cannot be played: {error}"
            else:
                return board.after(action)
            match answer.lower():
                case "quit" | "q" | "exit":
                    raise EOFError
                case "undo" | "u" if earlier:
                    return earlier[-1]
                case "undo" | "u":
                    print("There is nothing to undo.")
                case "hint" | "h":
                    print(f"Hint: {board.action_name(self.hint(board))}")
                case "" | "help" | "?":
                    print(_help(board))
                case _:
                    print(refusal)


def _ask(prompt: str) -> str:
    print(prompt, end="", flush=True)
    line = sys.stdin.buffer.readline(MAX_TEXT_LENGTH)
    if not line:
        raise EOFError
    return line.decode("utf-8-sig", "replace").strip()
