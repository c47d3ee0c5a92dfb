"""`stackers render`: a position as a PNG, or a whole game as an animated GIF."""

import io
import os
from pathlib import Path
from typing import Annotated

from PIL import Image
from typer import Argument, Option

from agents.commands import run
from stackers_env.board import Board
from stackers_env.files import check_writable, write_atomically
from stackers_env.records import read_records
from stackers_env.rendering.picture import draw

_LAST_FRAME_MILLISECONDS = 3000


def _png(board: Board) -> bytes:
    file = io.BytesIO()
    draw(board).save(file, "PNG", optimize=True)
    return file.getvalue()


def _gif(board: Board, milliseconds: int) -> bytes:
    # One palette for all frames lets each store only what changed.
    palette = draw(board).quantize(128, Image.Quantize.MAXCOVERAGE)
    first, *rest = (
        draw(Board.from_moves(board.moves[:length])).quantize(
            palette=palette, dither=Image.Dither.NONE
        )
        for length in range(len(board.moves) + 1)
    )
    durations = [milliseconds] * len(rest) + [_LAST_FRAME_MILLISECONDS]
    file = io.BytesIO()
    first.save(
        file, "GIF", save_all=True, append_images=rest, duration=durations if rest else 0, loop=0
    )
    return file.getvalue()


def _find_board(source: str, game: int) -> Board:
    if os.path.exists(source) or "/" in source or source.lower().endswith((".jsonl", ".txt")):
        boards = [record.board for record in read_records(Path(source))]
    else:
        boards = [Board.from_moves(source)]
    if game > len(boards):
        raise ValueError(f"--game {game}: {source} holds only {len(boards)}")
    return boards[game - 1]


def main(
    source: Annotated[list[str], Argument(help="A move list, or a file of game records.")],
    out: Annotated[
        Path, Option("--out", "-o", help="FILE.png for the last position, FILE.gif for the game.")
    ] = Path("game.png"),
    game: Annotated[int, Option(min=1, help="Which record of the file.")] = 1,
    ms: Annotated[int, Option(min=20, max=60_000, help="How long a GIF shows each move.")] = 600,
) -> None:
    """Draw a position or a game."""
    suffix = out.suffix.lower()
    if suffix not in (".png", ".gif"):
        raise ValueError(f"{out} must end in .png or .gif")
    board = _find_board(" ".join(source), game)
    check_writable(out)
    write_atomically(out, _png(board) if suffix == ".png" else _gif(board, ms))
    print(f"Wrote {out}")


if __name__ == "__main__":
    run(main)
