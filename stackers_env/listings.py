"""Finds the items of a file of openings, positions or game records.

    file = JSON array | {title} [header] {item}

An item is a line: a move list or a JSON object, after a line number if the lines have those.
Under a header with several columns it is a row. Blank lines, rules and comments may be anywhere.
"""

import ast
import csv
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from stackers_env.errors import InputError
from stackers_env.geometry import STACKERS, Game
from stackers_env.notation import parse_moves

_CELL_ERROR = r"#(?:N/A|[A-Z/0]{3,7}[!?])"  # a spreadsheet's, such as #REF!
COMMENT = re.compile(f"(?!{_CELL_ERROR})#|//")

_FILLER = re.compile(r"[\s,;|=*_~\x1a-]*|```\w*")
_LINE_NUMBER = re.compile(r"""["']?(\d{1,9})["']?(?:([.):])(?!\d)|[\s,;|])[\s,;|]*(?=\S)""")
_WORD = re.compile(r"[^\W\d]{3}|\bm\d")
_NAME = re.compile(r"[a-z]\d+")
_NAMES = re.compile(rf"\b(?:{_NAME.pattern})+\b")
_NUMBERS = re.compile(r"(?<![\w:/.-])\d\d?[\s,;|]+\d\d?(?![\w:/.-])")
_MISSING_VALUE = re.compile(rf"(?i)^\W*(n/?a|nan|null|none)\W*$|{_CELL_ERROR}")
_MOVES_COLUMN = re.compile(r"(moves?|openings?|move.?list|line|ply|m|)[ _]?\d*")
_JSON_COLUMNS = ("format_version", "variant", "players", "opening", "forfeit", "values")


class Item(NamedTuple):
    place: str
    """Such as `line 3`."""
    text: str


class ListingError(InputError):
    def __init__(self, place: str, reason: object) -> None:
        super().__init__(f"{place}: {reason}")


def items_of(text: str, game: Game = STACKERS) -> list[Item]:
    if items := _from_json_array(text, game):
        return items
    lines = (line.strip().lstrip("\ufeff") for line in re.split(r"\r\n?|\n", text))
    items = [
        Item(f"line {number}", line)
        for number, line in enumerate(lines, 1)
        if not _FILLER.fullmatch(line) and not COMMENT.match(line)
    ]
    start = next(
        (n for n, item in enumerate(items) if not _is_heading(item.text, game)), len(items)
    )
    if start and start < len(items) and (rows := list(_rows(items[start - 1], items[start:]))):
        return rows
    return _without_line_numbers(items[start:], game)


def _is_move_list(text: str, game: Game) -> bool:
    with suppress(InputError):
        return parse_moves(COMMENT.split(text)[0], game) is not None
    return False


def _from_json_array(text: str, game: Game) -> list[Item]:
    if not re.match(r"\s*\[", text):
        return []
    try:
        array = json.loads(text)
    except (ValueError, RecursionError) as error:
        if re.match(r"\s*\[\s*\{", text):
            raise ListingError("the JSON array", error) from None
        return []
    with suppress(InputError):
        return [Item("line 1", str(parse_moves(array, game)))]  # an array of pegs is one move list
    texts = (item if isinstance(item, str) else json.dumps(item) for item in array)
    return [Item(f"item {number}", item) for number, item in enumerate(texts, 1)]


def _is_heading(line: str, game: Game) -> bool:
    """Words, and nothing that could be moves: a mistyped first item is never passed over."""
    if re.fullmatch(r"[,;]0([,;]\d+)+", line):  # a data frame's unnamed columns
        return re.findall(r"\d+", line) == [str(n) for n in range(line.count(line[0]))]
    has_names = any(
        set(_NAME.findall(w)) <= set(game.peg_names) for w in _NAMES.findall(line.lower())
    )
    is_data = (
        line.startswith("{") or has_names or _NUMBERS.search(line) or _MISSING_VALUE.search(line)
    )
    return bool(_WORD.search(line)) and not is_data


def _rows(header: Item, lines: list[Item]) -> Iterator[Item]:
    """Each row of a table as a JSON object. Nothing, if `header` is just a title."""
    delimiter = max(",;\t|", key=header.text.count)

    def cells(line: Item) -> list[str]:
        try:
            return [cell.strip() for cell in next(csv.reader([line.text], delimiter=delimiter))]
        except csv.Error as error:
            raise ListingError(line.place, error) from None

    names = [name.lower() for name in cells(header)]
    if len(names) < 2 or lines[0].text.startswith("{"):
        return
    columns = [n for n, name in enumerate(names) if name and _MOVES_COLUMN.fullmatch(name)]
    columns = [names.index("moves")] if "moves" in names else columns
    if not columns:
        if all(len(cells(line)) == len(names) for line in lines):
            raise ListingError(header.place, "no column is called moves")
        return
    for line in lines:
        row = cells(line)
        moves = [row[n] for n in columns if n < len(row) and row[n]]
        if any(row[len(names) :]) or not moves:
            raise ListingError(line.place, f"its columns do not fit the header in {header.place}")
        named = [(n, names[n], cell) for n, cell in enumerate(row[: len(names)]) if cell]
        fields = {k: _value(v) for n, k, v in named if k in _JSON_COLUMNS and n not in columns}
        fields["moves"] = moves[0] if len(columns) == 1 else [_value(move) for move in moves]
        yield Item(line.place, json.dumps(fields, default=str))


def _value(cell: str) -> object:
    """A data frame writes a list as Python would, and other programs as JSON."""
    for read in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, RecursionError, TypeError, MemoryError):
            return read(cell)
    return cell


def _without_line_numbers(items: list[Item], game: Game) -> list[Item]:
    """A bare number is a line number only if the lines count up, and are not move lists."""
    starts = [_LINE_NUMBER.match(item.text) for item in items]
    numbers = [int(start[1]) for start in starts if start]
    counts_up = any(numbers == list(range(first, first + len(items))) for first in (0, 1))
    all_numbered = counts_up and not all(_is_move_list(item.text, game) for item in items)
    return [
        item._replace(text=item.text[start.end() :])
        if start and (all_numbered or (start[2] and not _is_move_list(item.text, game)))
        else item
        for item, start in zip(items, starts, strict=True)
    ]
