"""What each technique is worth: train without it for the same time, and play the default."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agents._support.commands import run
from benchmarks.checkouts import train
from training import match

VARIANTS = {
    "the default, with another seed": "",
    "no line features": "--set network.features=discs",
    "no shared weights": "--set network.share_weights=false",
    "torch in place of int8": "--set selfplay.precision=float32 --set search.simulations=32",
    "no threat chains": "--set search.chains=false",
    "no proofs or transpositions": "--set search.proofs=false --set search.transpositions=false",
    "PUCT in place of the Gumbel root": "--set search.root=puct",
    "no weight averaging": "--set learning.averaging=0",
    "no game knowledge": "--set knowledge=false",
    "the textbook design": "--config textbook",
}


def trained(folder: Path, flags: str, minutes: float, seed: int) -> str:
    """Returns the agent's spec."""
    flags += f" --minutes {minutes} --seed {seed} --workers 1 --set monitor.games=0"
    return f"{train(folder, flags)},sims=64,solve=off"


def main(
    minutes: float = 1, games: int = 400, seed: int = 1, out: Path = Path("runs/ablations")
) -> None:
    """Each variant trains for MINUTES on one core, two at a time."""
    with ThreadPoolExecutor(2) as cores:
        default = cores.submit(trained, out / f"{seed}-default", "", minutes, seed + 1000)
        variants = {
            name: cores.submit(trained, out / f"{seed}-{number}", flags, minutes, seed)
            for number, (name, flags) in enumerate(VARIANTS.items())
        }
    for name, variant in variants.items():
        result = match(variant.result(), default.result(), games)
        interval = f"{result.score_low:.0%} to {result.score_high:.0%}"
        print(f"{name:<42}{result.score:>6.1%}  ({interval})", flush=True)


if __name__ == "__main__":
    run(main)
