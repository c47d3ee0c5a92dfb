"""GRhino, an Othello program from Debian's `grhino` package, as an agent. It is only run."""

import shutil
import subprocess

from agents import Agent
from stackers_env import InputError
from stackers_env.games.interface import State

_COLOURS = "black", "white"


class GRhino(Agent):
    """With no book, it searches `depth` plies, and is exact from twice as many empty squares."""

    is_thread_safe = True  # each move has a process of its own

    def __init__(self, depth: int) -> None:
        super().__init__()
        program = shutil.which("gtp-rhino") or shutil.which("gtp-rhino", path="/usr/games")
        if not program:
            raise InputError("this benchmark needs gtp-rhino: apt-get install grhino")
        self.name, exact = f"GRhino at depth {depth}", str(2 * depth)
        self._command = [program, "-b", "0", "-m", str(depth), "-e", exact, "-w", exact]

    def _choose(self, board: State, seed: int) -> int:
        if len(board.legal_moves) == 1:
            return board.legal_moves[0]
        names = board.game.start().names_of(board.moves).split()
        plays = [f"play {_COLOURS[ply % 2]} {n}" for ply, n in enumerate(names) if n != "pass"]
        lines = [
            "boardsize 8",
            "clear_board",
            *plays,
            f"genmove {_COLOURS[board.to_move]}",
            "quit\n",
        ]
        talk = subprocess.run(self._command, input="\n".join(lines), capture_output=True, text=True)
        answers = talk.stdout.strip().split("\n\n")
        if not all(answer.startswith("=") for answer in answers):
            raise RuntimeError(f"GRhino refused {names}: {talk.stdout}")
        return board.action_of(answers[-2].removeprefix("=").strip())
