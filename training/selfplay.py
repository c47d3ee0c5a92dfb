"""`python -m training.selfplay`, also `stackers train`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from agents.runtime.commands import TrustOption, run
from agents.runtime.machine import usable_cores
from training import train
from training.config.files import to_toml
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
from training.config.layers import new_config, request_of
from training.config.sizing import sized
from training.runs.folder import RunFolder
from training.runs.resume import resolve_config


def main(
    strays: Strays = None,
    config: ConfigName = None,
    run_dir: Annotated[
        Path | None, Option(help="The run's folder; by default runs/ and the config's name.")
    ] = None,
    minutes: Minutes = None,
    iterations: Iterations = None,
    workers: Annotated[int | None, Option(help="How many cores to use; 0 is all.")] = None,
    seed: Annotated[int | None, Option(help="Seeds the network, games and batches.")] = None,
    settings: Settings = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only print the resolved config.")] = False,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Play on this Ray cluster.")] = None,
    total_games: TotalGames = None,
    total_simulations: TotalSimulations = None,
    trust: TrustOption = False,
) -> None:
    """Train an agent by self-play. The same command again resumes the run."""
    refuse_strays(strays)
    limits = minutes, iterations, total_games, total_simulations
    overrides = overrides_of(settings, limits, workers=workers, seed=seed)
    if dry_run:
        request = request_of(config, overrides)
        if folder := run_dir and RunFolder(run_dir):
            resolved = resolve_config(folder, folder.states.load(), request)
        else:  # the question is about a new run
            resolved = new_config(request)
        print(to_toml(sized(resolved, resolved.workers or usable_cores())), end="")
        return
    trained = train(config, run_dir, overrides=overrides, progress=True, ray=ray, trust=trust)
    if trained.metrics:
        print(f"Report: {trained.path / 'report' / 'report.html'}")
    name = shlex.quote(str(trained))
    flag = " --trust" if trained.config.network.users_code else ""
    opponent = "alphabeta,depth=6" if trained.config.game.board else "mcts,sims=100"
    print(f"Next:\n  stackers evaluate {name},sims=800 {opponent}{flag}")
    print(f"  stackers play {name}{flag}")


if __name__ == "__main__":
    run(main)
