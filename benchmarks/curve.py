"""Strength against training time: checkpoints of each run play one opponent."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from agents.network.checkpoint import checkpoints_in, load_checkpoint
from agents.runtime.commands import run
from training import match


def spread_out(folder: Path, points: int) -> dict[float, Path]:
    """Checkpoints by their minutes of training, about evenly spaced on a log scale."""
    paths = {load_checkpoint(p).trained["seconds"] / 60: p for p in checkpoints_in(folder)[1:]}
    wanted = np.geomspace(max(min(paths), max(paths) / 100), max(paths), points)
    return {m: paths[m] for m in (min(paths, key=lambda m: abs(np.log(m / w))) for w in wanted)}


def main(
    runs: list[Path],
    opponent: str = "alphabeta,depth=6",
    sims: int = 200,
    games: int = 200,
    points: int = 6,
    out: Path = Path("curve.png"),
) -> None:
    figure = Figure(figsize=(6.4, 3.8), dpi=110, layout="constrained")
    title = f"Score against {opponent}, at {sims} simulations a move"
    axes = figure.add_subplot(title=title, xlabel="Minutes of training", xscale="log", ylim=(0, 1))
    for folder in runs:
        rows = []
        for minutes, path in spread_out(folder, points).items():
            result = match(f"{path},sims={sims},solve=off", opponent, games)
            rows.append((minutes, result.score, result.score_low, result.score_high))
            print(f"{folder.name}, {minutes:.2f} minutes: {result.score:.1%}", flush=True)
        times, scores, lows, highs = zip(*rows, strict=True)
        axes.plot(times, scores, marker="o", label=folder.name)
        axes.fill_between(times, lows, highs, alpha=0.15)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(out)


if __name__ == "__main__":
    run(main)
