"""Writes each game of a match as it ends, so that the same match can go on after any stop.

Until the match is over its games are in a file beside the one that was asked for, under a name that
says so. There each record also has the `match` that it belongs to and its `game` number.
"""

import glob
import json
import threading
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import partial
from pathlib import Path
from typing import BinaryIO

from stackers_env.games.gravity.game import STACKERS
from stackers_env.games.interface import AnyGame
from stackers_env.io.outputs import (
    discard,
    is_stream,
    naming_errors,
    unfinished_name,
    write_atomically,
)
from stackers_env.records import GameRecord, parse_records, write_records
from training.evaluation.matches import Playthrough

_LONGEST_LINE = 2**20


class Journal:
    """Use it under a claim on `path`."""

    def __init__(
        self, path: Path | None, matches: Collection[str], game: AnyGame = STACKERS
    ) -> None:
        self._game = game
        self.games: dict[str, dict[int, Playthrough]] = defaultdict(dict)
        """Every finished game, by its match and its number."""
        self.resumed: dict[str, set[int]] = defaultdict(set)
        """The numbers of those that an earlier call played."""
        self._path, self._matches, self._lock = path, set(matches), threading.Lock()
        self._file: BinaryIO | None = None
        self._unfinished: Path | None = None
        if path and not is_stream(path):  # a pipe gets its games at the end
            self._unfinished = self._take_over(path)
            self._file = self._unfinished.open("ab", buffering=0)

    def _take_over(self, path: Path) -> Path:
        """Gather the games of these matches in one file. Files with other games stay unchanged."""
        pattern = f"{glob.escape(path.stem)}.unfinished*{glob.escape(path.suffix)}"
        lines, ours, others = dict[bytes, None](), list[Path](), list[Path]()
        for earlier in sorted(filter(Path.is_file, path.parent.glob(pattern))):
            (ours if self._read(earlier, lines) else others).append(earlier)
        if others:
            warnings.warn(
                f"the games in {', '.join(map(str, others))} are left there. A match goes on only "
                "with the same settings and with agents known to be the same, which a function, an "
                "engine or a network of your own code never is",
                stacklevel=1,
            )
        target = ours[0] if ours else unfinished_name(path)
        write_atomically(target, b"".join(lines))
        for copy in ours[1:]:
            discard(copy)
        return target

    def _read(self, path: Path, lines: dict[bytes, None]) -> bool:
        """Take over a file's games of these matches. Return whether it holds nothing else."""
        has_ours = has_others = False
        with path.open("rb") as file:
            for raw in iter(partial(file.readline, _LONGEST_LINE), b""):
                line = raw.strip(b"\0\r\n")
                try:
                    is_ours = self._resume(line)
                except (ValueError, RecursionError):
                    # A kill can leave half of the last line. A bad line elsewhere is not our work.
                    return has_ours and not has_others and not file.read(1)
                if is_ours:
                    lines[line + b"\n"] = None
                has_ours, has_others = has_ours or is_ours, has_others or not is_ours
        return not has_others

    def _resume(self, line: bytes) -> bool:
        match json.loads(line):
            case {"match": str(match)} if match not in self._matches:
                return False
            case {"match": str(match), "game": int(number)}:
                [record] = parse_records(line.decode("utf-8-sig"), self._path, self._game)
                game = Playthrough(number, record.board, record.opening, record.forfeit)
                if game.is_over:
                    self.games[match][number] = game
                    self.resumed[match].add(number)
                    return True
        raise ValueError("not a finished game of a match")

    def add(self, match: str, game: Playthrough, record: GameRecord) -> None:
        """Any thread may call this."""
        line = json.dumps(record.to_json() | {"match": match, "game": game.number}) + "\n"
        with self._lock:
            self.games[match][game.number] = game
            if self._file and self._unfinished:
                with naming_errors(self._unfinished):
                    self._file.write(line.encode())

    def finish(self, records: Iterable[GameRecord]) -> None:
        """Write the file that was asked for, in order."""
        self._stop_writing()
        if self._path:
            write_records(self._path, records)
        if self._unfinished:
            discard(self._unfinished)
            self._unfinished = None

    def close(self) -> None:
        self._stop_writing()
        if self._unfinished and any(self.games.values()):
            warnings.warn(f"the games so far are in {self._unfinished}", stacklevel=1)
        elif self._unfinished:
            discard(self._unfinished)

    def _stop_writing(self) -> None:
        with self._lock:
            file, self._file = self._file, None
        if file:
            file.close()
