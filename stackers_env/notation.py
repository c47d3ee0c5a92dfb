"""Move lists as people type them.

    list = "[" list "]" | "(" list ")" | quoted list | {[move number] peg} [result]

Pegs are all names or all numbers, and numbers have one kind of separator. So a number that is
something else, such as an index, a score or a move number, cannot pass for a peg.
"""

import operator
import re
from collections.abc import Iterable
from typing import SupportsIndex

from stackers_env.errors import InputError
from stackers_env.geometry import PEGS

Move = SupportsIndex | str
Moves = str | Iterable[Move]

PEG_NAMES = tuple(f"{column}{row}" for row in "1234" for column in "abcd")
MAX_TEXT_LENGTH = 4096

_PEG_BY_WORD = {word: peg for peg, name in enumerate(PEG_NAMES) for word in (name, str(peg))}
_PEG_BY_WORD |= {f"{peg:02}": peg for peg in range(10)}
_WRAPPED = re.compile(r"""\[([^][]*)\]|\(([^()]*)\)|"([^"]*)"|'([^']*)'""")
_RESULT = re.compile(r"""(?:^|[\s,;|]+)"?(?:1-0|0-1|1/2-1/2|½-½|0?\.5-0?\.5|\*)"?$""")
_TOKEN = re.compile(
    r"""(?P<gap>[\s,;|]+)
    | (?P<number>\d{1,2})(?:\.\.\.|\.(?!\d)|[):])(?=\s*[^\s,;|])
    | (?P<word>"[^"]*"|'[^']*'|[^\s,;|]+)""",
    re.VERBOSE,
)
_JOINED_NAMES = re.compile(r"(?:[a-z]\d){2,}")
_NUMBERED = "move numbers"  # which show what is a peg, whatever the separators
_PADDING = " \t\r\n,;|\ufeff"


def parse_peg(move: Move) -> int:
    """A peg from an integer of any kind, its digits, or a name from `a1` to `d4`."""
    if isinstance(move, str):
        peg = _PEG_BY_WORD.get(move.strip().lower(), -1)
    else:
        try:
            peg = -1 if isinstance(move, bool) else operator.index(move)
        except TypeError:
            peg = -1
    if not 0 <= peg < PEGS:
        raise InputError(f"{move!r:.40} is not a peg: use 0 to 15, or a1 to d4")
    return peg


def _split(text: str) -> list[str]:
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"a move list has at most {MAX_TEXT_LENGTH} characters")
    text = _RESULT.sub("", text.lower().strip(_PADDING))
    if wrapped := _WRAPPED.fullmatch(text):
        return _split(wrapped[wrapped.lastindex or 0])
    moves: list[str] = []
    separators, gap = set(), ""
    for token in _TOKEN.finditer(text):
        if token["gap"]:
            gap = token["gap"].strip()[:1] or ("\t" if "\t" in token["gap"] else " ")
        elif token["number"]:
            if int(token["number"]) not in (len(moves) // 2 + 1, len(moves) + 1):
                raise InputError(f"move {len(moves) + 1}: {token[0]!r} is not its number")
            separators.add(_NUMBERED)
        else:
            word, separators = token["word"], separators | {gap} - {""}
            if _JOINED_NAMES.fullmatch(word):
                moves += re.findall("..", word)
            else:
                moves.append(word[1:-1] if word[0] == word[-1] and word[0] in "\"'" else word)
    _check_style(moves, separators)
    return moves


def _check_style(moves: list[str], separators: set[str]) -> None:
    if not all(move.strip() in _PEG_BY_WORD for move in moves):
        return  # `parse_peg` will say which
    are_numbers = [move.strip().isdigit() for move in moves]
    if any(are_numbers) and not all(are_numbers):
        raise InputError(
            f"move {are_numbers.index(True) + 1}: {moves[are_numbers.index(True)]} is a number "
            "among names. Write all pegs one way, and leave out other columns"
        )
    if any(are_numbers) and len(separators) > 1 and _NUMBERED not in separators:
        raise InputError(
            "the numbers have more than one kind of separator, so some may not be pegs"
        )


def parse_moves(moves: Moves) -> list[int]:
    """Pegs from a sequence, or from text such as `1. a1 d4 2. d1`, `a1d4d1` or `[0, 15, 3]`."""
    if not isinstance(moves, Iterable):
        raise InputError(f"{moves!r:.40} is not a move list")
    pegs = []
    for number, move in enumerate(_split(moves) if isinstance(moves, str) else moves, 1):
        try:
            pegs.append(parse_peg(move))
        except ValueError as error:
            raise InputError(f"move {number}: {error}") from None
    return pegs


def format_moves(pegs: Iterable[int]) -> str:
    """Pegs by name: `a1 d4 d1`."""
    return " ".join(PEG_NAMES[peg] for peg in pegs)
