"""Reads CSV as its header describes it."""

import ast
import csv
import json
import re
from collections.abc import Iterable
from contextlib import suppress

from stackers_env.errors import InputError

MISSING_VALUE = re.compile(r"n/?a|<na>|nan|null|none", re.IGNORECASE)

_NUMBERED_MOVE = re.compile(r"(?:moves?|ply)[_./#[-]*(\d{1,4})\]?")
_FIELDS = ("format_version", "variant", "players", "opening", "forfeit", "values", "score")


class Header:
    """A line, taken as the names of columns."""

    def __init__(self, line: str) -> None:
        self.delimiter = max(",;\t|", key=line.count)
        self.names = ["_".join(name.lower().split()) for name in self._cells([line])]
        # A data frame without names numbers its columns, and leaves the index's cell empty.
        if self.names[1:] and self.names == ["", *map(str, range(len(self.names) - 1))]:
            numbered = [name and f"move_{name}" for name in self.names]
            self.names = numbered if len(numbered) > 2 else ["", "moves"]
        matches = enumerate(map(_NUMBERED_MOVE.fullmatch, self.names))
        self._numbered = sorted((int(match[1]), column) for column, match in matches if match)

    @property
    def has_moves(self) -> bool:
        """A single column needs no header, so one name alone is a title."""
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
        return json.dumps(self._fields(self._cells(lines)), default=str)

    def _cells(self, lines: Iterable[str]) -> list[str]:
        lines = (line.strip(" ") + "\n" for line in lines)
        rows = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            return [cell.strip() for cell in next(rows)]
        except csv.Error as error:
            raise InputError(f"not valid CSV ({error})") from None

    def _fields(self, cells: list[str]) -> dict[str, object]:
        cells = ["" if MISSING_VALUE.fullmatch(cell) else cell for cell in cells]
        last_named = max(column for column, name in enumerate(self.names) if name)
        if any(cells[last_named + 1 :]):
            raise InputError("it has more columns than the header names")
        cells += [""] * (len(self.names) - len(cells))
        row = dict(zip(self.names, cells, strict=False))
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
    """A data frame writes a list as Python would, and other programs as JSON."""
    for read in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, RecursionError, TypeError, MemoryError):
            return read(cell)
    return cell
