"""Move lists as people type them.

    list = "[" list "]" | "(" list ")" | quoted list | {[move number] peg} [result]

Pegs are all names or all numbers, and numbers have one kind of separator. So a number that is
something else, such as an index, a score or a move number, cannot pass for a peg.
"""

import operator
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import SupportsIndex

from stackers_env.errors import InputError
from stackers_env.geometry import STACKERS, Game

Move = SupportsIndex | str
Moves = str | Iterable[Move]

PEG_NAMES = STACKERS.peg_names
MAX_TEXT_LENGTH = 4096

_WRAPPED = re.compile(r"""\[([^][]*)\]|\(([^()]*)\)|"([^"]*)"|'([^']*)'""")
_RESULT = re.compile(r"""(?:^|[\s,;|]+)"?(?:1-0|0-1|1/2-1/2|½-½|0?\.5-0?\.5|\*)"?$""")
_TOKEN = re.compile(
    r"""(?P<gap>[\s,;|]+)
    | (?P<number>\d{1,3})(?:\.\.\.|\.(?!\d)|[):])(?=\s*[^\s,;|])
    | (?P<word>"[^"]*"|'[^']*'|[^\s,;|]+)""",
    re.VERBOSE,
)
_NAME = re.compile(r"[a-z]\d\d?")
_JOINED_NAMES = re.compile(f"(?:{_NAME.pattern}){{2,}}")
_NUMBERED = "move numbers"  # which show what is a peg, whatever the separators
_PADDING = " \t\r\n,;|\ufeff"


@lru_cache(maxsize=16)
def _pegs_by_word(game: Game) -> dict[str, int]:
    names = enumerate(game.peg_names)
    return {word: peg for peg, name in names for word in (name, str(peg), f"{peg:02}")}


def parse_peg(move: Move, game: Game = STACKERS) -> int:
    """A peg from an integer of any kind, its digits, or a name such as `a1`."""
    if isinstance(move, str):
        peg = _pegs_by_word(game).get(move.strip().lower(), -1)
    else:
        try:
            peg = -1 if isinstance(move, bool) else operator.index(move)
        except TypeError:
            peg = -1
    if not 0 <= peg < game.pegs:
        last = game.peg_names[-1]
        raise InputError(f"{move!r:.40} is not a peg: use 0 to {game.pegs - 1}, or a1 to {last}")
    return peg


def _split(text: str, game: Game) -> list[str]:
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"a move list has at most {MAX_TEXT_LENGTH} characters")
    text = _RESULT.sub("", text.lower().strip(_PADDING))
    if wrapped := _WRAPPED.fullmatch(text):
        return _split(wrapped[wrapped.lastindex or 0], game)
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
                moves += _NAME.findall(word)
            else:
                moves.append(word[1:-1] if word[0] == word[-1] and word[0] in "\"'" else word)
    if all(move.strip() in _pegs_by_word(game) for move in moves):  # else `parse_peg` says which
        _check_style(moves, separators)
    return moves


def _check_style(moves: list[str], separators: set[str]) -> None:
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


def parse_moves(moves: Moves, game: Game = STACKERS) -> list[int]:
    """Pegs from a sequence, or from text such as `1. a1 d4 2. d1`, `a1d4d1` or `[0, 15, 3]`."""
    if not isinstance(moves, Iterable):
        raise InputError(f"{moves!r:.40} is not a move list")
    pegs = []
    for number, move in enumerate(_split(moves, game) if isinstance(moves, str) else moves, 1):
        try:
            pegs.append(parse_peg(move, game))
        except ValueError as error:
            raise InputError(f"move {number}: {error}") from None
    return pegs


def format_moves(pegs: Iterable[int], game: Game = STACKERS) -> str:
    """Pegs by name: `a1 d4 d1`."""
    return " ".join(game.peg_names[peg] for peg in pegs)
