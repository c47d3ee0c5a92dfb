"""Reading the files that people write, and writing files that survive a crash."""

import codecs
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from stackers_env.board import Board

Item = TypeVar("Item")

MAX_TEXT_BYTES = 64 * 2**20
UNFINISHED_SUFFIX = ".partial"


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise ValueError(f"{path} is larger than the limit of {max_bytes // 2**20} MB")
    return decode_text(data, path)


def decode_text(data: bytes, source: object) -> str:
    """Text in UTF-8, UTF-16 or Windows-1252, with any line ends and with or without a BOM."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif 0 in data[:2]:  # UTF-16 without a BOM, starting with a plain character
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    raise ValueError(f"{source} is not a text file")


def parse_lines(text: str, source: object, parse: Callable[[str], Item]) -> list[Item]:
    """One item from each line that is not blank or a comment, or each object of a JSON array."""
    items = []
    unit, lines = "line", text.split("\n")
    if re.match(r"\s*\[\s*\{", text):
        try:
            unit, lines = "item", [json.dumps(item) for item in json.loads(text)]
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{source} is not a valid JSON array: {error}") from None
    for number, line in enumerate(lines, 1):
        content = line.strip().lstrip("\ufeff")
        if content.strip(",; \t") and not content.startswith(("#", "//")):
            try:
                items.append(parse(content))
            except ValueError as error:
                raise ValueError(f"{source}, {unit} {number}: {error}") from None
    if not items:
        raise ValueError(f"{source} is empty")
    return items


def unfinished_board(board: Board) -> Board:
    if board.is_over:
        raise ValueError(f"the game is over at move {len(board.moves)}")
    return board


def write_atomically(path: Path, data: bytes) -> None:
    """Afterwards `path` holds all of the old content or all of the new, whatever happens."""
    if path.exists() and not path.is_file():  # /dev/stdout, or a pipe
        path.write_bytes(data)
        return
    unfinished = path.with_name(path.name + UNFINISHED_SUFFIX)
    try:
        with unfinished.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        unfinished.unlink(missing_ok=True)


def write_json(path: Path, data: object) -> None:
    write_atomically(path, (json.dumps(data, indent=2) + "\n").encode())


def check_writable(path: Path, spare: Path | None = None) -> None:
    """Fail now, rather than after the work whose result is to go to `path`."""
    if spare and path.exists() and path.samefile(spare):
        raise ValueError(f"cannot write {path}: it is also an input")
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: permission denied")
