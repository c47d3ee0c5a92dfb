"""A position as a PNG, and a whole game as an animated GIF."""

import io

from PIL import Image

from stackers_env.board import Board
from stackers_env.rendering.picture import draw

_LAST_FRAME_MILLISECONDS = 3000


def as_png(board: Board) -> bytes:
    file = io.BytesIO()
    draw(board).save(file, "PNG", optimize=True)
    return file.getvalue()


def as_gif(board: Board, milliseconds: int) -> bytes:
    # One palette for all frames lets each store only what changed.
    palette = draw(board).quantize(128, Image.Quantize.MAXCOVERAGE)
    first, *rest = (
        draw(Board.from_moves(board.moves[:length], board.game)).quantize(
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
