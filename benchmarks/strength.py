"""Strength at equal time: against an earlier commit's player, and on two threads. Needs git."""

import shlex
import sys

from agents.runtime.commands import run
from benchmarks.checkouts import ROOT, checked_out
from training import match

_SERVE = """import os, runpy, sys
os.chdir(sys.argv.pop(1))
runpy.run_module("agents.engine", run_name="__main__")"""


def engine(checkout: object, spec: str) -> str:
    """Each side is a process, so that neither has to wait for the other's Python."""
    return "engine:" + shlex.join([sys.executable, "-c", _SERVE, str(checkout), spec])


def main(
    commit: str = "e9ced7b",
    network: str = "pretrained",
    ms: int = 50,
    games: int = 400,
    thread_games: int = 400,
) -> None:
    """NETWORK plays the commit's `pretrained`, on one core a game."""
    with checked_out(commit) as checkout:
        if games:
            ours, theirs = (
                engine(ROOT, f"{network},ms={ms}"),
                engine(checkout, f"pretrained,ms={ms}"),
            )
            _report(f"{network} against {commit}, ms={ms}", ours, theirs, games, workers=0)
    if thread_games:
        two, one = (f"{network},ms={2 * ms},threads={threads}" for threads in (2, 1))
        _report(f"Two threads against one, ms={2 * ms}", two, one, thread_games, workers=1)


def _report(title: str, a: str, b: str, games: int, workers: int) -> None:
    result = match(a, b, games, workers=workers)
    interval = f"{result.score_low:.0%} to {result.score_high:.0%}"
    times = " and ".join(f"{ms:.0f}" for ms in result.ms_per_move)
    print(f"{title}: {result.score:.1%} ({interval}), at {times} ms a move", flush=True)


if __name__ == "__main__":
    run(main)
