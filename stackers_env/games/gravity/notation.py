"""Move lists as people type them.

    list = "[" list "]" | "(" list ")" | quoted list | (run | {[move number] peg}) [result]

Pegs are all names or all numbers, and numbers have one kind of separator. So a number that is
something else, such as an index, a score or a move number, cannot pass for a peg.

A run, such as `4453`, is how Connect Four is written: a digit for each move, counting from 1.
"""

import operator
import re
from collections.abc import Iterable
from functools import lru_cache

from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS, Game
from stackers_env.games.interface import Move, Moves

MAX_TEXT_LENGTH = 4096
SCORED = re.compile(r"(?P<columns>[1-9]+)[\s,;]+(?P<score>[+-]?[0-9]{1,3})")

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
_RUN = re.compile(r"[0-9]{2,}")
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


def has_digit_runs(game: Game) -> bool:
    """In a longer row a digit cannot name every column, and `11` may be a peg."""
    return game.rows == 1 and game.columns <= 9


def _columns(digits: str, game: Game) -> list[str]:
    for number, digit in enumerate(digits, 1):
        if not 1 <= int(digit) <= game.columns:
            raise InputError(
                f"move {number}: {digit} is not a column: a run of digits counts from 1 to "
                f"{game.columns}"
            )
    return [game.peg_names[int(digit) - 1] for digit in digits]


def is_scored(text: str, game: Game) -> bool:
    """Whether the text is a run and a score, such as `44 2` or `4 -1`, and cannot be two pegs."""
    match = SCORED.fullmatch(text) if has_digit_runs(game) else None
    return match is not None and (len(match["columns"]) > 1 or match["score"][0] in "+-")


def parse_scored(text: str, game: Game) -> tuple[list[int], int]:
    """The pegs and the score of a text that `is_scored`."""
    match = SCORED.fullmatch(text)
    assert match
    if abs(score := int(match["score"])) > (most := (game.cells + 1) // 2):
        raise InputError(f"{score} is not a score, which is from -{most} to {most}")
    return parse_moves(_columns(match["columns"][: game.cells + 1], game), game), score


def _split(text: str, game: Game) -> list[str]:
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"a move list has at most {MAX_TEXT_LENGTH} characters")
    text = _RESULT.sub("", text.lower().strip(_PADDING))
    if wrapped := _WRAPPED.fullmatch(text):
        inner = wrapped[wrapped.lastindex or 0]
        is_one_number = text[0] in "[(" and inner.strip().isdigit()  # a peg, and never a run
        return [inner] if is_one_number else _split(inner, game)
    if has_digit_runs(game) and _RUN.fullmatch(text) and text not in _pegs_by_word(game):
        return _columns(text, game)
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
    """Pegs from a sequence, or from text such as `1. a1 d4 2. d1`, `a1d4d1` or `[0, 15, 3]`.

    On one row of up to 9 pegs, a run of digits such as `4453` counts columns from 1.
    """
    if not isinstance(moves, Iterable):
        raise InputError(f"{moves!r:.40} is not a move list")
    pegs = []
    for number, move in enumerate(_split(moves, game) if isinstance(moves, str) else moves, 1):
        try:
            pegs.append(parse_peg(move, game))
        except ValueError as error:
            raise InputError(f"move {number}: {error}") from None
    return pegs
