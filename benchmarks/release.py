"""Stackers on one core, beside an earlier commit: the same search, at what speed? Needs git.

Each side is a process of its own, and they take short turns. `release_side.py` has their jobs.
"""

import json
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from agents.network.checkpoint import find_checkpoint
from agents.runtime.commands import run
from benchmarks.checkouts import ROOT, checked_out
from benchmarks.timing import compare, use_one_core

JOBS = {
    "play": "Self-play simulations a second",
    "solve": "Positions solved a minute",
    "learn": "Learner samples a second",
}


def ask(side: subprocess.Popen[str], job: str) -> Any:
    print(job, file=side.stdin, flush=True)
    return json.loads(side.stdout.readline())


def main(commit: str = "f40eda7", network: str = "pretrained-v3", rounds: int = 40) -> None:
    """COMMIT is f40eda7 or later. Both sides play with NETWORK, and go on training it."""
    use_one_core()
    script, pipe = Path(__file__).with_name("release_side.py").read_text(), subprocess.PIPE
    command = [sys.executable, "-c", script, find_checkpoint(network).resolve()]
    with ExitStack() as stack:
        old = stack.enter_context(checked_out(commit))
        sides = {
            name: stack.enter_context(
                subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, text=True)
            )
            for name, folder in (("This checkout", ROOT), (commit, old))
        }
        ours, theirs = (ask(side, "visits") for side in sides.values())
        print("Positions in which every move has the same visit count")
        for search, visits in ours.items():
            same = sum(a == b for a, b in zip(visits, theirs[search], strict=True))
            print(f"  {search:<40}{same:>7} of {len(visits)}", flush=True)
        for job, title in JOBS.items():
            jobs = {name: partial(ask, side, job) for name, side in sides.items()}
            compare(title, jobs, max(1, rounds // 4) if job == "solve" else rounds, seconds=0.1)
    if ours != theirs:
        sys.exit("The visit counts differ")


if __name__ == "__main__":
    run(main)
