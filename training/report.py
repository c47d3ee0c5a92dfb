"""`stackers report`: the learning curves of one or more runs, as PNGs and one HTML page."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents._support.commands import run
from training import write_report


def main(
    runs: Annotated[list[Path], Argument(help="Run folders; several are overlaid.")],
    out: Annotated[
        Path | None, Option(help="A folder; by default RUN/report, or ./report for several runs.")
    ] = None,
) -> None:
    """Plot how training went."""
    print(write_report(runs, out))


if __name__ == "__main__":
    run(main)
