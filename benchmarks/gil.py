"""The share of a self-play worker's time that holds the GIL. Needs the `bench` extra.

py-spy samples a process in which one worker plays, and counts the samples that find the GIL held.
"""

import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from agents.network.checkpoint import find_checkpoint, load_checkpoint
from agents.runtime.commands import run
from training import SelfPlay, fit_config

RATE = 500  # samples a second


def play_for_ever(network: str, simulations: str) -> None:
    checkpoint = load_checkpoint(find_checkpoint(network))
    keys = {
        "start_from": network,
        "selfplay.precision": "int8",
        "search.simulations": int(simulations),
    }
    with SelfPlay(fit_config("quick", keys | {"workers": 1}), checkpoint.weights) as selfplay:
        print("ready", flush=True)
        while True:
            selfplay.start()
            selfplay.finish()
            selfplay.publish(checkpoint.weights)


def samples(pid: int, seconds: int, *flags: str) -> Counter[str]:
    """Of the worker's thread, by the line that it was on."""
    with tempfile.TemporaryDirectory() as folder:
        spy, out = shutil.which("py-spy", path=Path(sys.executable).parent), Path(folder, "stacks")
        options = f"--pid {pid} --duration {seconds} --rate {RATE} --format raw --nonblocking"
        command = [spy or "py-spy", "record", *options.split(), "--output", out, *flags]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        counts: Counter[str] = Counter()
        for stack, _, count in (line.rpartition(" ") for line in out.read_text().splitlines()):
            if "_work (" in stack:
                counts[stack.rpartition(";")[2]] += int(count)
        return counts


def shares_held(network: str, simulations: int, seconds: int) -> dict[str, float]:
    """Of all the worker's time, for each line that holds the GIL, the greatest first."""
    script = "import sys; from benchmarks.gil import play_for_ever; play_for_ever(*sys.argv[1:])"
    command = [sys.executable, "-c", script, network, str(simulations)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as player:
        try:
            player.stdout.readline()
            total = samples(player.pid, seconds, "--idle").total()
            held = samples(player.pid, seconds, "--gil")
        finally:
            player.kill()
    return {line: count / total for line, count in held.most_common()}


def main(network: str = "runs/quick", simulations: int = 16, seconds: int = 20) -> None:
    """NETWORK is a checkpoint or run folder. Sampling another process may need root."""
    shares = shares_held(network, simulations, seconds)
    print(f"The worker holds the GIL for {sum(shares.values()):.1%} of its time")
    for line, share in list(shares.items())[:5]:
        print(f"  {share:.2%}  {line}")


if __name__ == "__main__":
    run(main)
