"""`metrics.jsonl`: one JSON object for each iteration."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from stackers_env.outputs import write_atomically

Row = dict[str, Any]

TRAINERS_NAMES = frozenset(
    {
        *("iteration", "seconds", "cpu_seconds", "games", "positions", "steps", "learning_rate"),
        *("simulations_per_second", "games_per_second", "game_length", "first_player_score"),
        *("workers", "waiting_share", "memory_mb", "simulations"),
    }
)
MONITORS_NAMES = frozenset(
    {
        *("baseline", "score", "elo", "elo_low", "elo_high", "monitor_seconds"),
        *("error_rate", "error_low", "error_high", "rating", "rating_low", "rating_high"),
    }
)
BUILT_IN_NAMES = TRAINERS_NAMES | MONITORS_NAMES


def own_numbers(row: Row) -> dict[str, float]:
    """The losses, and whatever the user's callbacks logged."""
    return {k: v for k, v in row.items() if k not in BUILT_IN_NAMES and isinstance(v, int | float)}


def with_simulations(rows: Iterable[Row]) -> list[Row]:
    """The first release recorded only their rate, from which this works out the count."""
    filled: list[Row] = [{"seconds": 0, "simulations": 0}]
    for row in rows:
        seconds = row.get("seconds", 0) - filled[-1].get("seconds", 0)
        more = round(seconds * row.get("simulations_per_second", 0))
        filled.append(
            row | {"simulations": row.get("simulations", filled[-1]["simulations"] + more)}
        )
    return filled[1:]


def read_rows(path: Path) -> list[Row]:
    """Every whole line. A kill can leave half of one, and a power cut a run of zeros."""
    rows = []
    for line in path.read_bytes().replace(b"\0", b"\n").splitlines() if path.is_file() else ():
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(row, dict) and isinstance(row.get("iteration"), int):
            rows.append(row)
    return rows


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    write_atomically(path, "".join(json.dumps(row) + "\n" for row in rows).encode())


def append_row(path: Path, row: Row) -> None:
    try:
        with path.open("ab") as file:
            file.write(json.dumps(row).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
