"""`python -m training.sweep`, also `stackers sweep`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from agents.runtime.commands import TrustOption, run
from training import run_sweep
from training.config.flags import (
    ConfigName,
    Iterations,
    Minutes,
    Settings,
    Strays,
    TotalGames,
    TotalSimulations,
    overrides_of,
    refuse_strays,
)
from training.evaluation.display import print_table
from training.reports.groups import summary_cells
from training.sweeps.grid import parse_grid


def main(
    strays: Strays = None,
    config: ConfigName = None,
    sweep_dir: Annotated[Path, Option(help="The folder for all the runs.")] = Path("runs/sweep"),
    grid: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B,C", help="A key's values. Give several for every combination."),
    ] = None,
    seeds: Annotated[int | None, Option(help="Runs of each setting; 3 by default.")] = None,
    minutes: Minutes = None,
    iterations: Iterations = None,
    total_games: TotalGames = None,
    total_simulations: TotalSimulations = None,
    settings: Settings = None,
    workers: Annotated[int, Option(min=0, max=1024, help="Cores to use in all; 0 is all.")] = 0,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Train on this Ray cluster.")] = None,
    trust: TrustOption = False,
) -> None:
    """Train a grid of settings over several seeds. The same command again resumes the sweep."""
    refuse_strays(strays)
    result = run_sweep(
        config,
        sweep_dir,
        grid=parse_grid(grid or []),
        seeds=seeds,
        overrides=overrides_of(settings, (minutes, iterations, total_games, total_simulations)),
        workers=workers,
        ray=ray,
        progress=True,
        trust=trust,
    )
    header, *rows = summary_cells(result.table)
    print_table(header, rows)
    print(f"Intervals are 95%, across seeds.\nReport: {result.report}")


if __name__ == "__main__":
    run(main)
