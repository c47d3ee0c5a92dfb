"""Move lists as people type them."""

import operator
import re
from collections.abc import Iterable
from typing import SupportsIndex

from stackers_env.geometry import PEGS

Move = SupportsIndex | str
Moves = str | Iterable[Move]

PEG_NAMES = tuple(f"{column}{row}" for row in "1234" for column in "abcd")
MAX_TEXT_LENGTH = 4096

_PEG_BY_WORD = {word: peg for peg, name in enumerate(PEG_NAMES) for word in (name, str(peg))}
_PEG_BY_WORD |= {f"{peg:02}": peg for peg in range(10)}
_SEPARATORS = re.compile(r"""[\s,;|\[\]()"'\ufeff]+""")
_MOVE_NUMBER = re.compile(r"(\d{1,2})\.(?!\d)(.*)")
_JOINED_NAMES = re.compile(r"(?:[a-z]\d){2,}")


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
        raise ValueError(f"{move!r:.40} is not a peg: use 0 to 15, or a1 to d4")
    return peg


def _split(text: str) -> list[str]:
    if len(text) > MAX_TEXT_LENGTH:
        raise ValueError(f"a move list has at most {MAX_TEXT_LENGTH} characters")
    words = [word for word in _SEPARATORS.split(text.lower()) if word]
    moves: list[str] = []
    for place, word in enumerate(words, 1):
        numbered = _MOVE_NUMBER.fullmatch(word)
        # "3." is a move number only where one is due, so a peg is never dropped silently.
        due = (len(moves) // 2 + 1, len(moves) + 1)
        if numbered and int(numbered[1]) in due and (numbered[2] or place < len(words)):
            word = numbered[2]
        if _JOINED_NAMES.fullmatch(word):
            moves += re.findall("..", word)
        elif word:
            moves.append(word)
    return moves


def parse_moves(moves: Moves) -> list[int]:
    """Pegs from a sequence, or from text such as `1. a1 d4 2. d1`, `a1d4d1` or `[0, 15, 3]`."""
    if not isinstance(moves, Iterable):
        raise ValueError(f"{moves!r:.40} is not a move list")
    pegs = []
    for number, move in enumerate(_split(moves) if isinstance(moves, str) else moves, 1):
        try:
            pegs.append(parse_peg(move))
        except ValueError as error:
            raise ValueError(f"move {number}: {error}") from None
    return pegs


def format_moves(pegs: Iterable[int]) -> str:
    """Pegs by name: `a1 d4 d1`."""
    return " ".join(PEG_NAMES[peg] for peg in pegs)
