"""What each technique is worth: train without it for the same time, and play the default."""

import subprocess
import sys
from pathlib import Path

from agents._support.commands import run
from training import match

VARIANTS = {
    "the default, with another seed": "",
    "no line features": "--set network.features=discs",
    "no shared weights": "--set network.share_weights=false",
    "torch in place of the compiled network": "--set selfplay.precision=float32",
    "no threat chains": "--set search.chains=false",
    "no proofs or transpositions": "--set search.proofs=false --set search.transpositions=false",
    "PUCT in place of the Gumbel root": "--set search.root=puct",
    "no weight averaging": "--set learning.averaging=0",
    "no game knowledge": "--set knowledge=false",
    "the textbook design": "--config textbook",
}


def train(folder: Path, flags: str, minutes: float, seed: int) -> str:
    """Returns the agent's spec. A run that is already finished is not trained again."""
    flags += f" --minutes {minutes} --seed {seed} --workers 1 --set monitor.games=0"
    command = [sys.executable, "-m", "training.selfplay", "--run-dir", str(folder), *flags.split()]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return f"{folder},sims=64,solve=off"


def main(
    minutes: float = 1, games: int = 400, seed: int = 1, out: Path = Path("runs/ablations")
) -> None:
    """Each variant trains for MINUTES on one core."""
    default = train(out / f"{seed}-default", "", minutes, seed + 1000)
    for number, (name, flags) in enumerate(VARIANTS.items()):
        result = match(train(out / f"{seed}-{number}", flags, minutes, seed), default, games)
        interval = f"{result.score_low:.0%} to {result.score_high:.0%}"
        print(f"{name:<42}{result.score:>6.1%}  ({interval})", flush=True)


if __name__ == "__main__":
    run(main)
