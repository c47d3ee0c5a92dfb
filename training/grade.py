"""`python -m training.grade`, also `stackers grade`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents.commands import run
from agents.cores import usable_cores
from agents.network_agent import NetworkAgent
from agents.spec import factory
from stackers_env.files import check_writable, write_json
from training.judging import grading
from training.judging.entrants import Entrant
from training.judging.tables import print_grade, progress_bar


def main(
    spec: Annotated[str, Argument(help="The agent, such as runs/quick,sims=800,solve=off.")],
    positions: Annotated[Path | None, Option(help="Solved positions, one a line.")] = None,
    json: Annotated[Path | None, Option(help="Save the results here.")] = None,
    seed: Annotated[int, Option(min=0, help="For agents that play at random.")] = 0,
    workers: Annotated[int, Option(min=0, max=1024, help="Cores to use; 0 is all.")] = 0,
) -> None:
    """Count how often an agent's move throws away the exact value of a position."""
    solved = grading.read_positions(positions or grading.SHIPPED)
    with closing(Entrant(spec, factory(spec))) as entrant, progress_bar() as bar:
        if json:
            check_writable(json, spare=positions)
        found = grading.find_errors(entrant, solved, seed, workers or usable_cores())
        errors = list(bar.track(found, total=len(solved), description="positions"))
        agent = entrant.agent
        values = grading.calibration(agent, solved) if isinstance(agent, NetworkAgent) else None
    grade = {"format_version": 1, "agent": spec} | grading.error_summary(errors)
    grade |= {"stages": grading.by_stage(solved, errors), "calibration": values}
    print_grade(grade)
    if json:
        write_json(json, grade)


if __name__ == "__main__":
    run(main)
