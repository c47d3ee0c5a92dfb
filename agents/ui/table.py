"""Games at the terminal, between a person and an agent or another person."""

import random
import sys
from collections.abc import Callable
from dataclasses import dataclass

from agents.players.base import Agent, ForfeitError
from agents.players.series import Series
from agents.ui.terminal import show_board
from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.geometry import STACKERS, Game
from stackers_env.notation import MAX_TEXT_LENGTH, format_moves, parse_moves
from stackers_env.rendering.text import COLOURS


def _help(game: Game) -> str:
    pegs = f"a1 to {game.peg_names[-1]} (or 0 to {game.pegs - 1})"
    return f"Type a peg from {pegs}, or undo, hint or quit."


@dataclass
class Table:
    """Sides are colours: 0 is yellow and 1 is red."""

    agents: tuple[Agent | None, Agent | None]  # `None` is a person
    names: tuple[str, str]
    hint: Callable[[Board], int]
    game: Game = STACKERS

    def play(self, starter: int | None, series: Series | None) -> None:
        """One game, or a series in which the sides take turns to start. `None` tosses a coin."""
        starter = random.randrange(2) if starter is None else starter
        print(f"Yellow (Y): {self.names[0]}. Red (R): {self.names[1]}.\n{_help(self.game)}")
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
            print(f"Score: yellow {series.wins[0]}, red {series.wins[1]}.{replay}")
        print(f"Champion: {COLOURS[series.champion]} ({self.names[series.champion]})")

    def _play_game(self, starter: int) -> int | None:
        board = Board(self.game)
        while not board.is_over:
            side = board.to_move ^ starter
            if agent := self.agents[side]:
                try:
                    peg = agent(board)
                except ForfeitError as error:
                    print(f"{COLOURS[side].capitalize()} forfeits: {error}")
                    return 1 - side
                print(f"{COLOURS[side].capitalize()} plays {self.game.peg_names[peg]}")
                board = board.play(peg)
            else:
                board = self._persons_turn(board, starter)
        print()
        show_board(board, red_starts=bool(starter))
        print(f"Moves: {format_moves(board.moves, self.game)}")
        return None if board.winner is None else board.winner ^ starter

    def _persons_turn(self, board: Board, starter: int) -> Board:
        print()
        show_board(board, red_starts=bool(starter))
        own_move_ago = 2 if any(self.agents) else 1
        while True:
            match answer := _ask(f"{COLOURS[board.to_move ^ starter]}> "):
                case "quit" | "q" | "exit":
                    raise EOFError
                case "undo" | "u" if len(board.moves) >= own_move_ago:
                    return Board.from_moves(board.moves[:-own_move_ago], self.game)
                case "undo" | "u":
                    print("There is nothing to undo.")
                case "hint" | "h":
                    print(f"Hint: {self.game.peg_names[self.hint(board)]}")
                case "" | "help" | "?":
                    print(_help(self.game))
                case _:
                    try:
                        return board.play(_one_peg(answer, self.game))
                    except ValueError as error:
                        print(f"That cannot be played: {error}")


def _ask(prompt: str) -> str:
    print(prompt, end="", flush=True)
    line = sys.stdin.buffer.readline(MAX_TEXT_LENGTH)
    if not line:
        raise EOFError
    return line.decode("utf-8-sig", "replace").strip().lower()


def _one_peg(answer: str, game: Game) -> int:
    try:
        (peg,) = parse_moves(answer, game)
    except ValueError:
        raise InputError(f"{answer!r:.30} is not one peg. {_help(game)}") from None
    return peg
