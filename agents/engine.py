"""`python -m agents.engine`, also `stackers engine`."""

import sys
from typing import Annotated

from typer import Argument, Exit, Option

from agents.commands import run
from agents.spec import load
from stackers_env.board import Board
from stackers_env.notation import MAX_TEXT_LENGTH


def main(
    spec: Annotated[str, Argument(help="The agent, such as pretrained,ms=100.")],
    seed: Annotated[int, Option(help="For agents that play at random.")] = 0,
) -> None:
    """Serve the line protocol: read the moves so far on one line, and write the chosen peg.

    A bad line is answered with `error: ...`, and makes the exit status 1.
    """
    status = 0
    with load(spec, seed) as agent:
        while line := sys.stdin.buffer.readline(2 * MAX_TEXT_LENGTH):
            rest = line
            while rest and not rest.endswith(b"\n"):  # an overlong line still gets one answer
                rest = sys.stdin.buffer.readline(MAX_TEXT_LENGTH)
            try:
                print(agent(Board.from_moves(line.decode(errors="replace"))), flush=True)
            except ValueError as error:
                print(f"error: {error}", flush=True)
                status = 1
    raise Exit(status)


if __name__ == "__main__":
    run(main)
