"""Seconds to find the value of every move in the shipped solved positions, on one core."""

import shlex
import subprocess
import time

from agents.classic.solver import Solver
from agents.runtime.commands import run
from benchmarks.timing import use_one_core
from training.evaluation.grading import read_positions


def main(peer: str = "", every: int = 1) -> None:
    """PEER is a command that reads a move list on each line and prints its 16 values.

    With EVERY above 1, only one position in so many is solved.
    """
    use_one_core()
    positions, solver = read_positions()[::every], Solver()
    solver.move_values(positions[0].board)  # compiling is not timed
    start = time.perf_counter()
    wrong = sum(solver.move_values(board) != values for board, values in positions)
    ours = time.perf_counter() - start
    print(f"Stackers: {ours:.1f} s for {len(positions)} positions, {wrong} wrong")
    if peer:
        lines = "".join(" ".join(map(str, board.moves)) + "\n" for board, _ in positions)
        start = time.perf_counter()
        subprocess.run(shlex.split(peer), input=lines, text=True, capture_output=True, check=True)
        theirs = time.perf_counter() - start
        print(f"Peer: {theirs:.1f} s, which is {theirs / ours:.2f} times as long")


if __name__ == "__main__":
    run(main)
