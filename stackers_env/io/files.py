"""Reading the files that people write."""

import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import webencodings

from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS, Game
from stackers_env.games.interface import AnyGame
from stackers_env.io.listings import Item, ListingError, items_of

Parsed = TypeVar("Parsed")
StrPath = str | os.PathLike[str]

MAX_TEXT_BYTES = 64 * 2**20


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 2**20} MB")
    return io.StringIO(decode_text(data, path), newline=None).read()  # with any line ends


def decode_text(data: bytes, source: object) -> str:
    """UTF-8, or the UTF-16 that a BOM names."""
    try:
        return webencodings.decode(data, "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        raise InputError(f"{source} is not valid text: save it as UTF-8 ({error})") from None


def parse_lines(
    text: str, source: object, parse: Callable[[str], Parsed], game: AnyGame = STACKERS
) -> list[Parsed]:
    """One result for each item of a listing."""
    return [parse_item(item, source, parse) for item in find_items(text, source, game)]


def find_items(text: str, source: object, game: AnyGame) -> Iterator[Item]:
    """The items of a listing, each found when it is asked for. There is at least one."""
    items = items_of(text, game if isinstance(game, Game) else None)
    try:
        if not (first := next(items, None)):
            raise InputError(f"{source} is empty, or has no line of moves")
        yield first
        yield from items
    except ListingError as error:
        raise InputError(f"{source}, {error}") from None


def parse_item(item: Item, source: object, parse: Callable[[str], Parsed]) -> Parsed:
    try:
        return parse(item.text)
    except InputError as error:
        raise InputError(f"{source}, {item.place}: {error}") from None
