"""Finds the items of a file of openings, positions or game records.

    file = JSON array | {title} header {row} | {title} {line}

A line is a move list or a JSON object. Blank lines, rules and comments may be anywhere.
"""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS, Game
from stackers_env.games.gravity.notation import SCORED, has_digit_runs, is_scored, parse_moves

# `#` starts a comment, except in a spreadsheet's error such as #REF! and in a header `#,moves`.
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]{3,7}[!?]|[,;\t](?i:.{0,200}\bmove))|//")

_FILLER = re.compile(r"[\s,;:|=*_~\x1a-]*")
_LINE_NUMBER = re.compile(r"^\d{1,9}[.):](?![\d.])[\s,;|]*(?=\S)")
_WORD = re.compile(r"[^\W\d]{3}")
_MAYBE_MOVES = re.compile(r"\b(?:[a-z]\d+)+\b|(?<![\w:/.-])\d+(?![\w:/.-])", re.IGNORECASE)
_COLUMN_NAMES = re.compile(r"(?i)(?:(?:id|index|game|moves?|ply|score|result|winner)[\s_\d]*){2,}")
_MISSING_VALUE = re.compile(r"n/?a|<na>|nan|null|none", re.IGNORECASE)
_NUMBERED_MOVE = re.compile(r"(?:moves?|ply)[_./#[-]*(\d{1,4})\]?")
_FIELDS = ("format_version", "variant", "players", "opening", "forfeit", "values", "score")


class Item(NamedTuple):
    place: str
    """Such as `line 3`."""
    text: str


class ListingError(InputError):
    def __init__(self, place: str, reason: object) -> None:
        super().__init__(f"{place}: {reason}")


class _Header:
    """The first line of a CSV table, which says how to read the rows."""

    def __init__(self, line: str) -> None:
        self.delimiter = max(",;\t|", key=line.count)
        self.names = ["_".join(name.lower().split()) for name in self._cells([line])]
        matches = enumerate(map(_NUMBERED_MOVE.fullmatch, self.names))
        self._numbered = sorted((int(match[1]), column) for column, match in matches if match)

    @property
    def has_moves(self) -> bool:
        """One name alone is a title, since a single column needs no header."""
        return len(self.names) > 1 and ("moves" in self.names or bool(self._numbered))

    def check(self) -> None:
        """Refuse a header that leaves the moves, or their order, in doubt."""
        for name in ("moves", *_FIELDS):
            if self.names.count(name) > 1:
                raise InputError(f"more than one column is called {name}")
        if "moves" in self.names and self._numbered:
            raise InputError("there is a column called moves, and numbered ones too: keep one kind")
        numbers = [number for number, _ in self._numbered]
        if numbers not in (list(range(first, first + len(numbers))) for first in (0, 1)):
            raise InputError("the columns of moves should be numbered 1, 2, 3 and so on, each once")

    def read_row(self, lines: Iterable[str]) -> str:
        """The next row, as a JSON object."""
        return json.dumps(self._fields(self._cells(lines)))

    def _cells(self, lines: Iterable[str]) -> list[str]:
        lines = (line.strip(" ") + "\n" for line in lines)
        rows = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            return [cell.strip() for cell in next(rows)]
        except csv.Error as error:
            raise InputError(f"not valid CSV ({error})") from None

    def _fields(self, cells: list[str]) -> dict[str, object]:
        last_named = max(column for column, name in enumerate(self.names) if name)
        if any(cells[last_named + 1 :]):
            raise InputError("it has more columns than the header names")
        cells += [""] * (len(self.names) - len(cells))
        row = dict(zip(self.names, cells, strict=False))
        if _MISSING_VALUE.fullmatch(row.get("forfeit", "")):
            raise InputError(f"{row['forfeit']} is no reason for a forfeit: leave the cell empty")
        moves = row["moves"] if "moves" in row else self._numbered_moves(cells)
        if not moves:
            raise InputError("it has no moves where the header says")
        return {name: _value(row[name]) for name in _FIELDS if row.get(name)} | {"moves": moves}

    def _numbered_moves(self, cells: list[str]) -> list[object]:
        moves = [cells[column] for _, column in self._numbered]
        while moves and not moves[-1]:
            moves.pop()
        if "" in moves:
            raise InputError(f"move {moves.index('') + 1} is empty, and a later one is not")
        return [_value(move) for move in moves]


def _value(cell: str) -> object:
    """A number or a list if the cell is JSON, and otherwise its text."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    return cell


def items_of(text: str, game: Game | None = STACKERS) -> Iterator[Item]:
    """With no `game`, any word could be a move, so no line is skipped as a title."""
    items = _from_json_array(text, game) or _from_lines(text, game)
    yield from _counted_one_way([*items], game) if game and has_digit_runs(game) else items


def _is_move_list(moves: str | list[object], game: Game | None) -> bool:
    if not game:
        return all(isinstance(move, int) for move in moves)
    with suppress(InputError):
        return parse_moves(moves, game) is not None  # type: ignore[arg-type]
    return False


def _from_json_array(text: str, game: Game | None) -> list[Item]:
    if not re.match(r"\s*\[", text):
        return []
    try:
        array = json.loads(text)
    except (ValueError, RecursionError) as error:
        if re.match(r"\s*\[\s*\{", text):
            raise ListingError("the JSON array", error) from None
        return []
    if _is_move_list(array, game):
        return [Item("line 1", json.dumps(array))]
    texts = (item if isinstance(item, str) else json.dumps(item) for item in array)
    return [Item(f"item {number}", item) for number, item in enumerate(texts, 1)]


def _from_lines(text: str, game: Game | None) -> Iterator[Item]:
    texts = io.StringIO(text.replace("\ufeff", ""), newline=None)
    lines = (Item(f"line {number}", it.rstrip("\n")) for number, it in enumerate(texts, 1))
    with_content, title = filter(_has_content, lines), None
    for line in with_content:
        if "\0" in line.text:
            raise ListingError(line.place, "it is not text, or is UTF-16 with no BOM: use UTF-8")
        header = _as_header(line)
        if header and header.has_moves:
            return _from_table(header, line, lines)
        if not game or not _is_title(line.text, game):
            first = [line, *islice(with_content, 1)]
            _check_no_table([title, line] if title else first, has_title=bool(title))
            items = chain(first, with_content)
            return (Item(place, _LINE_NUMBER.sub("", it.strip())) for place, it in items)
        title = line
    return iter(())


def _has_content(line: Item) -> bool:
    return not _FILLER.fullmatch(line.text) and not COMMENT.match(line.text.lstrip())


def _as_header(line: Item) -> _Header | None:
    with suppress(InputError):
        return None if line.text.lstrip().startswith("{") else _Header(line.text)
    return None


def _from_table(header: _Header, first: Item, rest: Iterator[Item]) -> Iterator[Item]:
    line = first  # the header's own, until a row is read
    try:
        header.check()
        for line in filter(_has_content, rest):
            # A quoted cell takes the lines that it needs from `rest`, whatever is in them.
            yield Item(line.place, header.read_row(each.text for each in chain([line], rest)))
    except InputError as error:
        raise ListingError(line.place, error) from None


def _is_title(line: str, game: Game) -> bool:
    """A title has words and nothing that could be a move, so a mistyped item is never skipped."""
    return (
        bool(_WORD.search(line))
        and not line.lstrip().startswith(("{", "#"))
        and not _MISSING_VALUE.fullmatch(line.strip(" \t,;\"'"))
        and not any(_is_move_list(word, game) for word in set(_MAYBE_MOVES.findall(line)))
    )


def _check_no_table(lines: list[Item], has_title: bool) -> None:
    """Refuse rows under a header that names no moves, since any of their cells could be pegs."""
    if len(lines) < 2 or not (header := _as_header(lines[0])):
        return
    names, row = [name for name in header.names if name], lines[1].text.strip()
    if has_title:
        has_columns = len(header.names) > 1 and any(header.names[1:]) and header.delimiter in row
        is_table = has_columns or bool(_COLUMN_NAMES.fullmatch(lines[0].text.strip()))
    else:  # A data frame numbers its columns 0, 1, 2, which would pass for pegs.
        is_numbered = names == [*map(str, range(len(names)))]
        is_table = is_numbered and (not header.names[0] or row.lstrip("\"['")[:1].isalpha())
    if is_table and not row.startswith("{"):
        raise ListingError(
            lines[0].place,
            "no column is called moves, or move 1, move 2 and so on, with commas or tabs between. "
            "If the line is no header, put # before it",
        )


def _moves_of(item: Item) -> str:
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        return str(json.loads(item.text)["moves"])
    return COMMENT.split(item.text, maxsplit=1)[0].strip(" \t,;\"'")


def _counted_one_way(items: list[Item], game: Game) -> list[Item]:
    """`4` or `4 2` could count pegs from 0 or columns from 1, so the other lines decide."""
    moves = [_moves_of(item) for item in items]
    if any(is_scored(text, game) for text in moves):
        return [_signed(item, text) for item, text in zip(items, moves, strict=True)]
    if any(re.fullmatch(r"[1-9]{2,}", text) for text in moves):
        for item, text in zip(items, moves, strict=True):
            if re.fullmatch(r"\d", text):
                reason = "could be a peg from 0 or, as in other lines, a column from 1"
                raise ListingError(item.place, f"{text} {reason}. Write its name, such as a1")
    return items


def _signed(item: Item, text: str) -> Item:
    """Write the line's score with a sign, so that it is not read as a peg."""
    if item.text.startswith("{") or not (match := SCORED.fullmatch(text)):
        raise ListingError(item.place, "in a file of MOVES SCORE lines, every line must be one")
    return item._replace(text=f"{match['columns']} {int(match['score']):+}")
