"""How well `ms=N` keeps time, and how soon an engine answers."""

import subprocess
import sys
import time

from agents import load
from benchmarks.timing import use_one_core
from training.judging.openings import choose_openings


def move_times(milliseconds: int, games: int) -> list[float]:
    agent, times = load(f"pretrained,ms={milliseconds}"), []
    for board in choose_openings(games, seed=0):
        while not board.is_over:
            start = time.perf_counter()
            board = board.play(agent(board))
            times.append(1000 * (time.perf_counter() - start))
    return times


def seconds_to_first_move() -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "agents.engine", "pretrained"]
    subprocess.run(command, input="0\n", text=True, capture_output=True, check=True)
    return time.perf_counter() - start


def main() -> None:
    use_one_core()
    for milliseconds, games in ((10, 10), (100, 4)):
        times = move_times(milliseconds, games)
        print(f"ms={milliseconds}: the longest of {len(times)} moves took {max(times):.1f} ms")
    seconds_to_first_move()  # fills the compile cache
    print(f"An engine's start to its first move: {seconds_to_first_move():.2f} s")


if __name__ == "__main__":
    main()
