"""The time, memory and disk that `stackers dataset` takes, on every core. Needs Linux."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from agents.runtime.commands import run

CASES = (  # about a million positions each
    ("tactical", 23_000, "games.npz"),
    ("pretrained-v1,sims=16,temperature=1,solve=off", 20_000, "games.npz"),
    ("tactical", 23_000, "minari:stackers/games-v0"),
)


def measure(spec: str, games: int, out: str) -> str:
    command = [sys.executable, "-m", "training.generate", spec, f"--games={games}", f"--out={out}"]
    with tempfile.TemporaryDirectory() as folder:
        start, variables = time.perf_counter(), os.environ | {"MINARI_DATASETS_PATH": folder}
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, env=variables).pid, 0)
        seconds = time.perf_counter() - start
        disk = sum(path.stat().st_size for path in Path(folder).rglob("*"))
    if status:
        sys.exit(f"{spec} failed")
    return (
        f"{seconds:.0f} s, {usage.ru_maxrss / 2**10:.0f} MB of memory, {disk / 2**20:.0f} of disk"
    )


def main(share: float = 1) -> None:
    """A smaller SHARE of the games shows how little of the memory depends on them."""
    for spec, games, out in CASES:
        print(f"{spec} to {out}: {measure(spec, round(share * games), out)}", flush=True)


if __name__ == "__main__":
    run(main)
