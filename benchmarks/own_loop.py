"""The loop of `examples/own_loop.py` beside the trainer, in positions of self-play a second."""

import tempfile
import time
from contextlib import chdir
from unittest import mock

import training
from agents.runtime.commands import run
from examples import own_loop


def speed(loop: str, iterations: int) -> float:
    """From the first positions that reach the replay buffer to the last."""
    marks, add = [], training.ReplayBuffer.add

    def noting(replay: training.ReplayBuffer, games: training.Games) -> object:
        numbers = add(replay, games)
        if len(games):
            marks.append((time.perf_counter(), replay.end))
        return numbers

    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        mock.patch.object(training.ReplayBuffer, "add", noting),
    ):
        if loop == "own":
            own_loop.main(iterations + 1)
        else:
            keys = {"iterations": iterations, "monitor.games": 0}
            training.train("quick", "run", overrides=keys)
    (start, first), (end, last) = marks[0], marks[-1]
    return (last - first) / (end - start)


def main(iterations: int = 40, rounds: int = 3) -> None:
    """The trainer has its monitor off. The two loops take turns."""
    turns = [[speed(loop, iterations) for loop in ("own", "trainer")] for _ in range(rounds)]
    own, trainer = (sum(rates) / rounds for rates in zip(*turns, strict=True))
    print(f"Positions a second: {own:,.0f}, the trainer {trainer:,.0f}, ratio {own / trainer:.0%}")


if __name__ == "__main__":
    run(main)
