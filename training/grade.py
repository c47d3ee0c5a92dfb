"""`python -m training.grade`, also `stackers grade`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents.runtime.commands import GameOption, TrustOption, run
from training import grade_agent
from training.evaluation.display import print_grade, show_and_save


def main(
    spec: Annotated[str, Argument(help="The agent, such as runs/quick,sims=800,solve=off.")],
    positions: Annotated[
        Path | None, Option(help="endgame, middle, connect4, or a file of valued positions.")
    ] = None,
    game: GameOption = None,
    json: Annotated[Path | None, Option(help="Save the results here.")] = None,
    seed: Annotated[int, Option(min=0, help="For agents that play at random.")] = 0,
    workers: Annotated[int, Option(min=0, max=1024, help="Cores to use; 0 is all.")] = 0,
    trust: TrustOption = False,
) -> None:
    """Count how often an agent's move throws away the exact value of a position.

    On a file of MOVES SCORE lines, count how often a network's search names the wrong result.
    """
    work = partial(
        grade_agent,
        spec,
        positions,
        game=game,
        seed=seed,
        workers=workers,
        progress=True,
        trust=trust,
    )
    show_and_save(work, print_grade, json, [positions])


if __name__ == "__main__":
    run(main)
