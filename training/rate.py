"""`python -m training.rate`, also `stackers rate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents.runtime.commands import GameOption, TrustOption, run
from training import rate_agent
from training.evaluation.display import print_rating, show_and_save


def main(
    spec: Annotated[str, Argument(help="The agent, such as runs/quick,sims=64.")],
    games: Annotated[int, Option(help="Four times as many halve the interval.")] = 400,
    json: Annotated[Path | None, Option(help="Save the results here.")] = None,
    seed: Annotated[int, Option(min=0, help="Chooses the openings, and random moves.")] = 0,
    workers: Annotated[int, Option(min=0, max=1024, help="Cores to use; 0 is all.")] = 0,
    anchor: Annotated[
        list[str] | None, Option(help="Repeat it, weakest first, for a scale of your own.")
    ] = None,
    game: GameOption = None,
    trust: TrustOption = False,
) -> None:
    """Give an agent an Elo on a fixed scale, where random or the first anchor is 0."""
    rate = partial(rate_agent, spec, games, seed, anchors=anchor or (), game=game)
    work = partial(rate, workers=workers, progress=True, trust=trust)
    show_and_save(work, print_rating, json)


if __name__ == "__main__":
    run(main)
