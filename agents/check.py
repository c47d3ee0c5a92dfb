"""`stackers check`: whether a game's rules keep the contract that training relies on."""

from typing import Annotated

from typer import Argument

from agents import check_game
from agents.runtime.commands import run


def main(
    game: Annotated[str, Argument(help="python:MODULE:NAME, or openspiel:NAME(PARAMETERS).")],
) -> None:
    """Play seeded random games, and name the first fault in the rules, with the moves to it."""
    if survey := check_game(game):
        print(survey)
    print(f"No fault was found in {game}.")


if __name__ == "__main__":
    run(main)
