"""Game records: one game a line, as a JSON object or as a plain move list."""

import json
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS, Game
from stackers_env.games.gravity.notation import is_scored, parse_scored
from stackers_env.games.interface import AnyGame, State
from stackers_env.games.lookup import GameName, find_game
from stackers_env.io.files import StrPath, find_items, parse_item, parse_lines, read_text
from stackers_env.io.listings import COMMENT
from stackers_env.io.outputs import write_output

# A record has the oldest version that can hold it: 1 for Stackers, 2 for moves by name.
FORMAT_VERSION = 3


class GameRecord(NamedTuple):
    """One game: its last board, and its players in order of play."""

    board: Any
    """A `Board`. For your own rules, its `state` is the rules' own."""
    players: tuple[str, str] = ("first player", "second player")
    opening: int = 0
    """How many of the first moves were given rather than chosen."""
    forfeit: str | None = None
    """Why the player to move lost without moving."""
    red_starts: bool = False
    """Whether the first player had the red discs, as in every other game of a series."""

    @property
    def winner(self) -> int | None:
        """An index into `players`; `None` for a tie or an unfinished game."""
        winner: int | None = 1 - self.board.to_move if self.forfeit else self.board.winner
        return winner

    def to_json(self) -> dict[str, Any]:
        """The object that stands for the game in a file."""
        game, moves = self.board.game, self.board.game.write(self.board.moves)
        version = 2 if isinstance(moves, str) else 3
        variant = {} if game == STACKERS else {"format_version": version, "variant": str(game)}
        return {
            "format_version": 1,
            **variant,
            "players": list(self.players),
            "moves": moves,
            "opening": self.opening,
            "winner": self.winner,
            "forfeit": self.forfeit,
            **({"red_starts": True} if self.red_starts else {}),
        }


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        name = key.strip().lower()
        if name in fields and fields[name] != value:
            raise ValueError(f"{key!r:.20} has two values")
        fields[name] = value
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def parse_line(line: str, game: AnyGame = STACKERS) -> tuple[State, dict[str, Any]]:
    """The board that a line describes and, if it is a JSON object, that object's fields.

    A `MOVES SCORE` line has the field `score`. The game is the line's `variant`, or Stackers if it
    has only a `format_version`, or else `game`.
    """
    if not line.startswith("{"):
        if not isinstance(game, Game):  # whose names may end in a #, as a mate in chess does
            return game.read(re.split(rf"\s(?:{COMMENT.pattern})", line, maxsplit=1)[0]), {}
        moves = COMMENT.split(line, maxsplit=1)[0].strip()
        if not is_scored(moves, game):
            return game.read(moves), {}
        pegs, score = parse_scored(moves, game)
        return game.read(pegs), {"score": score}
    try:
        fields, end = _DECODER.raw_decode(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON ({getattr(error, 'msg', error)})") from None
    if COMMENT.split(line[end:], maxsplit=1)[0].strip(", \t"):
        raise InputError("there is more text after the JSON object")
    version = fields.get("format_version", 1)
    if not isinstance(version, int):
        raise InputError(f"format_version should be a whole number, not {version!r:.20}")
    if version > FORMAT_VERSION:
        raise InputError(f"format_version {version!r:.20} is from a newer release")
    if not isinstance(fields.get("moves"), str | list):
        raise InputError('"moves" should hold a move list')
    if fields.get("variant"):
        game = _variant(str(fields["variant"]), game)
    elif "format_version" in fields:
        game = STACKERS
    return game.read(fields["moves"]), fields


def _variant(name: str, given: AnyGame) -> AnyGame:
    """The game that a record names. Rules in Python must be the ones that the caller gave."""
    if name == str(given):
        return given
    if name.startswith("python:"):
        raise InputError(f"it is a game of {name:.200}. To run those rules, name them as the game")
    return find_game(name)


def _parse_record(game: AnyGame, line: str) -> GameRecord:
    board, fields = parse_line(line, game)
    forfeit, red_starts = fields.get("forfeit") or None, fields.get("red_starts") or False
    if not isinstance(forfeit, str | None):
        raise InputError(f'"forfeit" should be a reason or null, not {forfeit!r:.20}')
    if red_starts not in (True, False):
        raise InputError('"red_starts" should be true or false')
    if not isinstance(opening := fields.get("opening", 0), int):
        raise InputError(f'"opening" should be a whole number, not {opening!r:.20}')
    match fields.get("players", GameRecord(board).players):
        case [str(first), str(second)]:
            return GameRecord(board, (first, second), opening, forfeit, bool(red_starts))
    raise InputError('"players" should be two names, as in ["a", "b"]')


def parse_records(text: str, source: object, game: AnyGame = STACKERS) -> list[GameRecord]:
    return parse_lines(text, source, partial(_parse_record, game), game)


def read_records(path: StrPath, game: GameName = STACKERS) -> list[GameRecord]:
    """The games in a file of records, or of move lists in `game`. Your own rules must be named."""
    return parse_records(read_text(Path(path)), path, find_game(game))


def read_record(path: Path, number: int, game: AnyGame) -> GameRecord:
    """One game of a file, counting from 1. The others are not replayed."""
    for count, item in enumerate(find_items(read_text(path), path, game), 1):
        if count == number:
            return parse_item(item, path, partial(_parse_record, game))
    raise InputError(f"there is no game {number}: {path} holds only {count}")


def write_records(path: StrPath, records: Iterable[GameRecord]) -> None:
    """Write these games, one JSON object a line. A file of that name moves to `NAME.1.EXT`."""
    write_output(Path(path), "".join(json.dumps(r.to_json()) + "\n" for r in records).encode())
