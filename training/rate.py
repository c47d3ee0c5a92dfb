"""`python -m training.rate`, also `stackers rate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents._support.commands import run
from stackers_env.outputs import check_writable, write_json
from training import Rating, rate_agent
from training.judging.results import reported
from training.judging.tables import print_rating


def main(
    spec: Annotated[str, Argument(help="The agent, such as runs/quick,sims=64.")],
    games: Annotated[int, Option(help="Four times as many halve the interval.")] = 400,
    json: Annotated[Path | None, Option(help="Save the results here.")] = None,
    seed: Annotated[int, Option(min=0, help="Chooses the openings, and random moves.")] = 0,
    workers: Annotated[int, Option(min=0, max=1024, help="Cores to use; 0 is all.")] = 0,
) -> None:
    """Give an agent an Elo on the fixed scale, where random is 0."""
    if json:
        check_writable(json)

    def report(rating: Rating) -> None:
        if json:
            write_json(json, rating.to_json())
        if rating.interrupted:
            print("Interrupted. The result so far:")
        print_rating(rating.to_json())

    reported(lambda: rate_agent(spec, games, seed, workers=workers, progress=True), report)


if __name__ == "__main__":
    run(main)
