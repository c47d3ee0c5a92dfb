"""`stackers render`: a position as a PNG, or a whole game as an animated GIF."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents.runtime.commands import run
from agents.ui.pictures import as_gif, as_png
from agents.ui.sources import find_record
from stackers_env.errors import InputError
from stackers_env.games.interface import AnyGame
from stackers_env.games.lookup import find_game
from stackers_env.io.outputs import claimed, write_atomically


def _with_pictures(game: AnyGame) -> AnyGame:
    if not game.has_pictures:
        raise InputError(f"{game} has no pictures. Only a board of pegs does")
    return game


def main(
    source: Annotated[list[str], Argument(help="A move list, or a file of game records.")],
    out: Annotated[
        Path, Option("--out", "-o", help="FILE.png for the last position, FILE.gif for the game.")
    ] = Path("game.png"),
    game: Annotated[int, Option(min=1, help="Which record of the file.")] = 1,
    ms: Annotated[int, Option(min=20, max=60_000, help="How long a GIF shows each move.")] = 600,
    variant: Annotated[str, Option(help="The board of a move list, such as 7x1x6.")] = "4x4x4",
) -> None:
    """Draw a position or a game."""
    suffix = out.suffix.lower()
    if suffix not in (".png", ".gif"):
        raise InputError(f"{out} must end in .png or .gif")
    record = find_record(" ".join(source), game, _with_pictures(find_game(variant)))
    _with_pictures(record.board.game)
    with claimed(out, spare=source):
        write_atomically(out, as_png(record) if suffix == ".png" else as_gif(record, ms))
    print(f"Wrote {out}")


if __name__ == "__main__":
    run(main)
