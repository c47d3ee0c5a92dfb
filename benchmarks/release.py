"""Self-play and learning on one core, beside an earlier commit of this project. Needs git.

Each side is a process of its own, and they take short turns. The jobs use the names of the first
release, which every later one keeps.
"""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from agents.runtime.commands import run
from benchmarks.checkouts import ROOT, checked_out
from benchmarks.timing import Job, compare, use_one_core

SERVER = """
import sys
import numpy as np
import torch
from agents.network.checkpoint import find_checkpoint, load_checkpoint
from agents.network.evaluators import make_evaluator
from training.config_files import make_config
from training.games import samples_from
from training.learner import Learner
from training.replay import Replay
from training.worker import Worker, combine

torch.set_num_threads(1)
checkpoint = load_checkpoint(find_checkpoint(sys.argv[1]))
keys = {"selfplay.parallel_games": 128, "selfplay.random_opening_moves": 6}
config = make_config(keys | {f"network.{key}": value for key, value in checkpoint.config})
evaluator = make_evaluator(checkpoint.config, checkpoint.weights)
worker, rng = Worker(config, np.random.default_rng(0)), np.random.default_rng(0)
games = combine([worker.play_move(evaluator, lambda: False) for _ in range(100)]).games
replay, learner = Replay(10_000, 1.0), Learner(config, torch.device("cpu"), "float32")
learner.start_from(checkpoint.weights)  # fresh weights leave far more units active
replay.add(samples_from(games, 0.9, True))
for job in sys.stdin:
    if job == "play\\n":
        print(worker.play_move(evaluator, lambda: False).simulations, flush=True)
    else:
        size = int(job) or config.learning.batch_size
        for _ in range(5):
            learner.step(replay.draw(size, True, rng), 1.0)
        print(5 * size, flush=True)
"""


JOBS = {
    "play": "Self-play simulations a second",
    "0": "Learner samples a second, each at its own default batch",
    "256": "Learner samples a second, both at a batch of 256",
}


def job_on(server: subprocess.Popen[str], name: str) -> Job:
    def job() -> int:
        print(name, file=server.stdin, flush=True)
        return int(server.stdout.readline())

    return job


def main(commit: str = "b7ee2d2", network: Path = Path("runs/quick")) -> None:
    """NETWORK is a checkpoint, which both sides play with and go on training."""
    use_one_core()
    with ExitStack() as stack:
        old = stack.enter_context(checked_out(commit))
        command, pipe = [sys.executable, "-c", SERVER, network.resolve()], subprocess.PIPE
        servers = {
            name: stack.enter_context(
                subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, text=True)
            )
            for name, folder in (("This checkout", ROOT), (commit, old))
        }
        for job, title in JOBS.items():
            jobs = {name: job_on(server, job) for name, server in servers.items()}
            compare(title, jobs, rounds=60, seconds=0.1)


if __name__ == "__main__":
    run(main)
