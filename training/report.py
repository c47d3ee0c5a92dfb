"""`stackers report`: the learning curves of runs and sweeps, as PNGs, CSV and one page."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents.runtime.commands import run
from training import write_report


def main(
    runs: Annotated[list[Path], Argument(help="Folders of runs or sweeps; seeds are averaged.")],
    out: Annotated[
        Path | None, Option(help="A folder; by default RUN/report, or ./report for several runs.")
    ] = None,
    against: Annotated[
        str | None, Option(help="minutes, cpu_seconds, games, simulations, evaluations or flops.")
    ] = None,
    trust: Annotated[
        bool, Option("--trust", help="Not needed: a report never runs the code that a run names.")
    ] = False,
) -> None:
    """Plot how training went."""
    print(write_report(runs, out, against, trust=trust))


if __name__ == "__main__":
    run(main)
