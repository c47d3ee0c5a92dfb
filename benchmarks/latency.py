"""How well `ms=N` keeps time, and how soon an engine answers."""

import subprocess
import sys
import time
from collections.abc import Callable

from agents import load
from agents.runtime.commands import run
from benchmarks.timing import use_one_core
from training.evaluation.openings import choose_openings


def move_times(
    milliseconds: int, games: int, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    agent, times = load(f"pretrained,ms={milliseconds}"), []
    for board in choose_openings(games, seed=0):
        while not board.is_over:
            start = clock()
            board = board.play(agent(board))
            times.append(1000 * (clock() - start))
    return times


def seconds_to_first_move() -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "agents.engine", "pretrained"]
    subprocess.run(command, input="0\n", text=True, capture_output=True, check=True)
    return time.perf_counter() - start


def main(games: int = 40) -> None:
    use_one_core()
    # Processor time leaves out the moments when the machine runs something else.
    clocks = {"by the clock": time.perf_counter, "in processor time": time.process_time}
    for milliseconds, count in ((10, games), (100, games // 5)):
        for name, clock in clocks.items() if count else ():
            times = move_times(milliseconds, count, clock)
            late = sum(taken > 1.1 * milliseconds for taken in times)
            print(
                f"ms={milliseconds}, {name}: the longest of {len(times)} moves took "
                f"{max(times):.1f} ms, and {late} were more than 10% late"
            )
    seconds_to_first_move()  # fills the compile cache
    print(f"An engine's start to its first move: {seconds_to_first_move():.2f} s")


if __name__ == "__main__":
    run(main)
