"""Reading the files that people write."""

import codecs
import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from stackers_env.errors import InputError
from stackers_env.games.lookup import AnyBoard, Variant
from stackers_env.geometry import STACKERS, Game
from stackers_env.listings import ListingError, items_of

Item = TypeVar("Item")
StrPath = str | os.PathLike[str]

MAX_TEXT_BYTES = 64 * 2**20
# Latin-1 takes any bytes, so the library never goes on to ask an installed detector for a guess.
_NOT_TEXT = "iso-8859-1"
_ENCODINGS = ["utf-8", "windows-1252", _NOT_TEXT]


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 2**20} MB")
    return io.StringIO(decode_text(data, path), newline=None).read()  # with any line ends


def decode_text(data: bytes, source: object) -> str:
    """Text in the encoding that its BOM names, or else UTF-8, or else Windows-1252."""
    from bs4 import UnicodeDammit  # which is slow to import, and an environment reads no files

    if data in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return ""  # which the library would report as a failure
    decoded = UnicodeDammit(data, user_encodings=_ENCODINGS)
    text = decoded.unicode_markup or ""
    if decoded.original_encoding == _NOT_TEXT or "\0" in text:
        raise InputError(f"{source} is not a text file, or is UTF-16 with no BOM: save it as UTF-8")
    return text


def parse_lines(
    text: str, source: object, parse: Callable[[str], Item], game: Variant = STACKERS
) -> list[Item]:
    """One result for each item of a listing."""
    results = []
    try:
        for place, item in items_of(text, game if isinstance(game, Game) else None):
            try:
                results.append(parse(item))
            except InputError as error:
                raise ListingError(place, error) from None
    except ListingError as error:
        raise InputError(f"{source}, {error}") from None
    if not results:
        raise InputError(f"{source} is empty, or has no line of moves")
    return results


def unfinished_board(board: AnyBoard) -> AnyBoard:
    if board.is_over:
        raise InputError(f"the game is over at move {len(board.moves)}")
    return board
