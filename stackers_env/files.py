"""Reading the files that people write, and writing files that survive a crash."""

import io
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

import charset_normalizer

from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.geometry import STACKERS, Game
from stackers_env.listings import ListingError, items_of

Item = TypeVar("Item")
StrPath = str | os.PathLike[str]

MAX_TEXT_BYTES = 64 * 2**20
UNFINISHED_SUFFIX = ".partial"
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


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write. Afterwards `path` holds all of its old content or all of the new."""
    if path.exists() and not path.is_file():  # /dev/stdout, or a pipe
        with path.open("wb") as file:
            yield file
        return
    unfinished = path.with_name(path.name + UNFINISHED_SUFFIX)
    try:
        with unfinished.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(unfinished, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        unfinished.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def _replace(source: Path, target: Path) -> None:
    for seconds in (0.05, 0.2, 0.5, 2, None):
        try:
            source.replace(target)
            break
        except PermissionError:  # on Windows, for as long as someone reads the target
            if seconds is None:
                raise
            time.sleep(seconds)
    # The new name survives a power cut only once the folder is synced, where a system can do that.
    with suppress(OSError):
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def discard(path: Path) -> None:
    """Delete a file that is no longer needed. On Windows, one that is open stays until later."""
    with suppress(PermissionError):
        path.unlink(missing_ok=True)


def write_json(path: Path, data: object) -> None:
    write_atomically(path, (json.dumps(data, indent=2) + "\n").encode())


def _is_same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.is_file() and first.samefile(second)  # a terminal or a pipe can take both
    return os.path.normcase(first.resolve()) == os.path.normcase(second.resolve())


def check_writable(path: Path, spare: Path | None = None) -> None:
    """Fail now, rather than after the work whose result is to go to `path`."""
    if spare and _is_same_file(path, spare):
        raise InputError(f"cannot write {path}: it is also an input, or another output")
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")
