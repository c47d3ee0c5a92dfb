"""`python -m training.grade`, also `stackers grade`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents._support.commands import run
from stackers_env.outputs import check_writable, write_json
from training import Grade, grade_agent
from training.judging.results import reported
from training.judging.tables import print_grade


def main(
    spec: Annotated[str, Argument(help="The agent, such as runs/quick,sims=800,solve=off.")],
    positions: Annotated[
        Path | None, Option(help="endgame, middle, or a file with a solved position on each line.")
    ] = None,
    json: Annotated[Path | None, Option(help="Save the results here.")] = None,
    seed: Annotated[int, Option(min=0, help="For agents that play at random.")] = 0,
    workers: Annotated[int, Option(min=0, max=1024, help="Cores to use; 0 is all.")] = 0,
) -> None:
    """Count how often an agent's move throws away the exact value of a position."""
    if json:
        check_writable(json, spare=positions)

    def report(grade: Grade) -> None:
        if json:
            write_json(json, grade.to_json())
        if grade.interrupted:
            print("Interrupted. The result so far:")
        print_grade(grade.to_json())

    reported(
        lambda: grade_agent(spec, positions, seed=seed, workers=workers, progress=True), report
    )


if __name__ == "__main__":
    run(main)
