"""Reading the files that people write."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import charset_normalizer

from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.geometry import STACKERS, Game
from stackers_env.listings import ListingError, items_of

# The last release had these here.
from stackers_env.outputs import (  # noqa: F401
    UNFINISHED_SUFFIX,
    check_writable,
    write_atomically,
    write_json,
)

Item = TypeVar("Item")
StrPath = str | os.PathLike[str]

MAX_TEXT_BYTES = 64 * 2**20
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 2**20} MB")
    return io.StringIO(decode_text(data, path), newline=None).read()  # with any line ends


def decode_text(data: bytes, source: object) -> str:
    """Text in UTF-8, UTF-16 or Windows-1252, with or without a BOM."""
    # Move lists are not prose, so nothing may be turned down for looking unlike it.
    text = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=2).best()
    if text is None:
        raise InputError(f"{source} is not a text file")
    return str(text)


def parse_lines(
    text: str, source: object, parse: Callable[[str], Item], game: Game = STACKERS
) -> list[Item]:
    """One result for each item of a listing."""
    results = []
    try:
        for place, item in items_of(text, game):
            try:
                results.append(parse(item))
            except InputError as error:
                raise ListingError(place, error) from None
    except ListingError as error:
        raise InputError(f"{source}, {error}") from None
    if not results:
        raise InputError(f"{source} is empty, or has no line of moves")
    return results


def unfinished_board(board: Board) -> Board:
    if board.is_over:
        raise InputError(f"the game is over at move {len(board.moves)}")
    return board
