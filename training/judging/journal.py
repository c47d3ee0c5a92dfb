"""Writes each game of a match as it ends, so that the same match can go on after any stop.

Until the match is over, each record also has the `match` that it belongs to and its `game` number.
A finished file has neither, so an agent that has changed since is never given its old results.
"""

import json
import threading
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from stackers_env.outputs import write_atomically
from stackers_env.records import GameRecord, parse_records, write_records
from training.judging.matches import Game


class Journal:
    def __init__(self, path: Path | None, matches: Collection[str]) -> None:
        self.games: dict[str, dict[int, Game]] = defaultdict(dict)
        """Every finished game, by its match and its number."""
        self._path, self._lock = path, threading.Lock()
        self._file: BinaryIO | None = None
        self._set_aside: Path | None = None
        if path and (path.is_file() or not path.exists()):  # a pipe gets its games at the end
            self._take_over(path, matches)
            self._file = path.open("ab", buffering=0)

    def _take_over(self, path: Path, matches: Collection[str]) -> None:
        """Keep the games of these matches. If the file holds anything else, set a copy aside."""
        old = path.read_bytes() if path.exists() else b""
        *lines, torn = old.replace(b"\0", b"").split(b"\n")
        ours = [line for line in lines if self._read(line, matches)]
        if len(ours) < len(lines) or (torn and not ours):
            names = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in count(1))
            self._set_aside = next(name for name in names if not name.exists())
            write_atomically(self._set_aside, old)
        write_atomically(path, b"".join(line + b"\n" for line in ours))

    def _read(self, line: bytes, matches: Collection[str]) -> bool:
        with suppress(ValueError, RecursionError):
            match json.loads(line):
                case {"match": str(match), "game": int(number)} if match in matches:
                    [record] = parse_records(line.decode(), self._path)
                    game = Game(number, record.board, record.opening, record.forfeit)
                    if game.side_to_move is None:
                        self.games[match][number] = game
                        return True
        return False

    def add(self, match: str, game: Game, record: GameRecord) -> None:
        """Any thread may call this."""
        line = json.dumps(record.to_json() | {"match": match, "game": game.number}) + "\n"
        with self._lock:
            self.games[match][game.number] = game
            if self._file:
                try:
                    self._file.write(line.encode())
                except OSError as error:
                    raise OSError(error.errno, error.strerror, str(self._path)) from None

    def finish(self, records: Iterable[GameRecord]) -> None:
        """Rewrite the file in order."""
        self._stop_writing()
        if self._path:
            write_records(self._path, records)
            if self._set_aside and self._path.read_bytes().startswith(self._set_aside.read_bytes()):
                self._set_aside.unlink()  # the same games have been played again
                self._set_aside = None

    def close(self) -> None:
        self._stop_writing()
        if self._set_aside:
            warnings.warn(
                f"what {self._path} held before is now in {self._set_aside}", stacklevel=1
            )

    def _stop_writing(self) -> None:
        with self._lock:
            file, self._file = self._file, None
        if file:
            file.close()
