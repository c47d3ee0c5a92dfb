"""A position as a PNG, and a whole game as an animated GIF."""

import io

from PIL import Image

from stackers_env.games.gravity.board import Board
from stackers_env.records import GameRecord
from stackers_env.rendering.picture import draw

_LAST_FRAME_MILLISECONDS = 3000


def _frame(record: GameRecord, length: int) -> Image.Image:
    """The game after `length` moves. Players are shown if they have names, or one forfeits."""
    moves = record.board.moves
    is_named = record.players != GameRecord(record.board).players or record.forfeit
    return draw(
        Board.from_moves(moves[:length], record.board.game),
        record.red_starts,
        record.players if is_named else None,
        record.forfeit if length == len(moves) else None,
    )


def as_png(record: GameRecord) -> bytes:
    file = io.BytesIO()
    _frame(record, len(record.board.moves)).save(file, "PNG", optimize=True)
    return file.getvalue()


def as_gif(record: GameRecord, milliseconds: int) -> bytes:
    moves = len(record.board.moves)
    # One palette for all frames lets each store only what changed.
    palette = _frame(record, moves).quantize(128, Image.Quantize.MAXCOVERAGE)
    first, *rest = (
        _frame(record, length).quantize(palette=palette, dither=Image.Dither.NONE)
        for length in range(moves + 1)
    )
    durations = [milliseconds] * len(rest) + [_LAST_FRAME_MILLISECONDS]
    file = io.BytesIO()
    first.save(
        file, "GIF", save_all=True, append_images=rest, duration=durations if rest else 0, loop=0
    )
    return file.getvalue()
