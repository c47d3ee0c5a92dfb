"""`python -m agents.engine`, also `stackers engine`."""

from typing import Annotated

from typer import Argument, Exit, Option

from agents.runtime.commands import GameOption, TrustOption, run
from agents.ui.protocol import serve


def main(
    spec: Annotated[str, Argument(help="The agent, such as pretrained,ms=100.")],
    seed: Annotated[int, Option(help="For agents that play at random.")] = 0,
    game: GameOption = None,
    trust: TrustOption = False,
) -> None:
    """Serve the line protocol: read the moves so far on one line, and write the chosen peg.

    A bad line is answered with `error: ...`, and makes the exit status 1.
    """
    raise Exit(0 if serve(spec, seed, game, trust) else 1)


if __name__ == "__main__":
    run(main)
