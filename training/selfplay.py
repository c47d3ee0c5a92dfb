"""`python -m training.selfplay`, also `stackers train`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from agents.commands import run
from training.config import Config
from training.config_files import parse_overrides, to_toml
from training.resume import resolve_config
from training.run_folder import RunFolder
from training.saved_state import Snapshot, StateStore


def main(
    config: Annotated[
        str | None, Option(help="smoke, quick (the default), strong, textbook or a TOML file.")
    ] = None,
    run_dir: Annotated[
        Path | None, Option(help="The run's folder; by default runs/ and the config's name.")
    ] = None,
    minutes: Annotated[float | None, Option(help="The run's total training time.")] = None,
    iterations: Annotated[int | None, Option(help="The run's total iterations.")] = None,
    workers: Annotated[int | None, Option(help="How many cores to use; 0 is all.")] = None,
    seed: Annotated[int | None, Option(help="Seeds the network, games and batches.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override any config key.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only print the resolved config.")] = False,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Play on this Ray cluster.")] = None,
) -> None:
    """Train an agent by self-play. The same command again resumes the run."""
    flags = {"minutes": minutes, "iterations": iterations, "workers": workers, "seed": seed}
    overrides = parse_overrides(settings or [])
    overrides |= {key: value for key, value in flags.items() if value is not None}
    folder = RunFolder(run_dir or Path("runs", Path(config or "quick").stem))
    store = StateStore(folder.state_folder)

    def resolve() -> tuple[Config, Snapshot | None]:
        saved = store.load(warn=lambda text: print(f"warning: {text}", file=sys.stderr))
        return resolve_config(folder, saved and saved.header["config"], config, overrides), saved

    if dry_run:
        if not run_dir:  # without a folder, the question is about a new run
            print(to_toml(resolve_config(None, None, config, overrides)), end="")
        else:
            print(to_toml(resolve()[0]), end="")
        return
    if not folder.path.exists():
        resolve()  # a bad config should leave no folder behind
    with folder.claimed():
        resolved, saved = resolve()
        if not saved and any(folder.checkpoints()):  # any but the untrained one, number 0
            raise ValueError(
                f"{folder.path} has checkpoints but no saved state to resume. To go on from the "
                f"newest, train in a new folder with --set start_from={folder.path}"
            )
        from training.session import train  # torch takes seconds to load

        raise Exit(train(resolved, folder, store, saved, ray))


if __name__ == "__main__":
    run(main)
