"""Game records: one game a line, as a JSON object or as a plain move list."""

import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.files import StrPath, parse_lines, read_text
from stackers_env.geometry import STACKERS, Game
from stackers_env.listings import COMMENT
from stackers_env.notation import format_moves
from stackers_env.outputs import write_atomically

FORMAT_VERSION = 2  # version 1 has no `variant`, and is still written for Stackers


class GameRecord(NamedTuple):
    """One game: its last board, and its players in order of play."""

    board: Board
    players: tuple[str, str] = ("first player", "second player")
    opening: int = 0
    """How many of the first moves were given rather than chosen."""
    forfeit: str | None = None
    """Why the player to move lost without moving."""

    @property
    def winner(self) -> int | None:
        """An index into `players`; `None` for a tie or an unfinished game."""
        return 1 - self.board.to_move if self.forfeit else self.board.winner

    def to_json(self) -> dict[str, Any]:
        """The object that stands for the game in a file."""
        game = self.board.game
        variant = {} if game == STACKERS else {"format_version": 2, "variant": str(game)}
        return {
            "format_version": 1,
            **variant,
            "players": list(self.players),
            "moves": format_moves(self.board.moves, game),
            "opening": self.opening,
            "winner": self.winner,
            "forfeit": self.forfeit,
        }


def _whole_if_possible(text: str) -> float:
    """Data frames write 15 as 15.0."""
    return int(number) if (number := float(text)).is_integer() else number


def parse_line(line: str, game: Game = STACKERS) -> tuple[Board, dict[str, Any]]:
    """The board that a line describes and, if it is a JSON object, that object's fields.

    `game` is for a line that neither names its own, nor is of format 1.
    """
    if not line.startswith("{"):
        return Board.from_moves(COMMENT.split(line)[0], game), {}
    try:
        fields, end = json.JSONDecoder(parse_float=_whole_if_possible).raw_decode(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON ({getattr(error, 'msg', error)})") from None
    if COMMENT.split(line[end:])[0].strip(", \t"):
        raise InputError("there is more text after the JSON object")
    fields = {key.strip().lower(): value for key, value in fields.items()}
    version = fields.get("format_version", 1)
    if not isinstance(version, int):
        raise InputError(f"format_version should be a whole number, not {version!r:.20}")
    if version > FORMAT_VERSION:
        raise InputError(f"format_version {version!r:.20} is from a newer release")
    if not isinstance(fields.get("moves"), str | list):
        raise InputError('"moves" should hold a move list')
    if fields.get("variant"):
        game = Game.parse(str(fields["variant"]))
    elif "format_version" in fields:
        game = STACKERS
    return Board.from_moves(fields["moves"], game), fields


def _parse_record(game: Game, line: str) -> GameRecord:
    board, fields = parse_line(line, game)
    match fields.get("players", GameRecord(board).players), fields.get("opening", 0):
        case [str(first), str(second)], int(opening):
            forfeit = fields.get("forfeit")
            return GameRecord(board, (first, second), opening, str(forfeit) if forfeit else None)
    raise InputError('"players" should be two names, and "opening" a whole number')


def parse_records(text: str, source: object, game: Game = STACKERS) -> list[GameRecord]:
    return parse_lines(text, source, partial(_parse_record, game), game)


def read_records(path: StrPath, game: Game = STACKERS) -> list[GameRecord]:
    """The games in a file of records, or of move lists in `game`."""
    return parse_records(read_text(Path(path)), path, game)


def write_records(path: StrPath, records: Iterable[GameRecord]) -> None:
    """Replace a file with these games, one JSON object a line."""
    write_atomically(Path(path), "".join(json.dumps(r.to_json()) + "\n" for r in records).encode())
