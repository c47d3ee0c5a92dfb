"""Finds the items of a file of openings, positions or game records.

    file = JSON array | {title} header {row} | {title} {line}

A line is a move list or a JSON object. Blank lines, rules and comments may be anywhere.
"""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from stackers_env.errors import InputError
from stackers_env.geometry import STACKERS, Game
from stackers_env.notation import SCORED, has_digit_runs, is_scored, parse_moves
from stackers_env.tables import MISSING_VALUE, Header

# Neither a spreadsheet's error, such as #REF!, nor the `#` that heads a column of row numbers.
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]{3,7}[!?]|[,;\t](?i:.{0,200}\bmove))|//")

_FILLER = re.compile(r"[\s,;:|=*_~\x1a-]*|```\w*")
_LINE_NUMBER = re.compile(r"^\d{1,9}[.):](?![\d.])[\s,;|]*(?=\S)")
_WORD = re.compile(r"[^\W\d]{3}")
_MAYBE_MOVES = re.compile(r"\b(?:[a-z]\d+)+\b|(?<![\w:/.-])\d+(?![\w:/.-])", re.IGNORECASE)
_COLUMN_NAMES = re.compile(r"(?i)(?:(?:id|index|game|moves?|ply|score|result|winner)[\s_\d]*){2,}")


class Item(NamedTuple):
    place: str
    """Such as `line 3`."""
    text: str


class ListingError(InputError):
    def __init__(self, place: str, reason: object) -> None:
        super().__init__(f"{place}: {reason}")


def items_of(text: str, game: Game | None = STACKERS) -> Iterator[Item]:
    """With no `game`, moves may have any names, so no line can be passed over as a title."""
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
    title = None
    for line in filter(_has_content, lines):
        if "\0" in line.text:
            raise ListingError(line.place, "it is not text, or is UTF-16 with no BOM: use UTF-8")
        header = _as_header(line)
        if header and header.has_moves:
            yield from _from_table(header, line, lines)
        elif game and _is_title(line.text, game):
            title = line
        else:
            rest = filter(_has_content, lines)
            first = [line, *islice(rest, 1)]
            _check_no_table([title, line] if title else first, has_title=bool(title))
            for place, item in chain(first, rest):
                yield Item(place, _LINE_NUMBER.sub("", item.strip()))


def _has_content(line: Item) -> bool:
    return not _FILLER.fullmatch(line.text) and not COMMENT.match(line.text.lstrip())


def _as_header(line: Item) -> Header | None:
    with suppress(InputError):
        return None if line.text.lstrip().startswith("{") else Header(line.text)
    return None


def _from_table(header: Header, first: Item, rest: Iterator[Item]) -> Iterator[Item]:
    line = first  # the header's own, until a row is read
    try:
        header.check()
        for line in filter(_has_content, rest):
            # A quoted cell takes the lines that it needs from `rest`, whatever is in them.
            yield Item(line.place, header.read_row(each.text for each in chain([line], rest)))
    except InputError as error:
        raise ListingError(line.place, error) from None


def _is_title(line: str, game: Game) -> bool:
    """Words, and nothing that could be moves: a mistyped first item is never passed over."""
    return (
        bool(_WORD.search(line))
        and not line.lstrip().startswith(("{", "#"))
        and not MISSING_VALUE.fullmatch(line.strip(" \t,;\"'"))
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
    else:  # a data frame's numbers for its columns, above pegs by name
        is_table = names == [*map(str, range(len(names)))] and row.lstrip("\"['")[:1].isalpha()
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
    """Pegs count from 0 and runs of digits from 1, and `4` or `4 2` could be either."""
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
    """With its sign, a score cannot pass for a peg."""
    if item.text.startswith("{") or not (match := SCORED.fullmatch(text)):
        raise ListingError(item.place, "in a file of MOVES SCORE lines, every line must be one")
    return item._replace(text=f"{match['columns']} {int(match['score']):+}")
