"""`metrics.jsonl`: one JSON object for each iteration."""

import json
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from stackers_env.errors import InputError
from stackers_env.io.outputs import write_atomically
from training.runs import migrations

Row = dict[str, Any]

_MAX_BYTES = 2**30  # some two million iterations

TRAINERS_NAMES = frozenset(
    {
        *("iteration", "seconds", "cpu_seconds", "games", "positions", "steps", "learning_rate"),
        *("simulations_per_second", "games_per_second", "game_length", "first_player_score"),
        *("workers", "waiting_share", "memory_mb", "simulations"),
        *("evaluations", "flops", "parameters", "tie_share", "cut_off_share"),
    }
)
MEASURES = (
    *("score", "elo", "elo_low", "elo_high", "error_rate", "error_low", "error_high"),
    *("rating", "rating_low", "rating_high"),
)
MONITORS_NAMES = frozenset(
    {"baseline", "monitor_seconds", *MEASURES, *(f"untrained_{name}" for name in MEASURES)}
)
BUILT_IN_NAMES = TRAINERS_NAMES | MONITORS_NAMES


def own_numbers(row: Row) -> dict[str, float]:
    """The losses, and whatever the user's callbacks logged."""
    return {k: v for k, v in row.items() if k not in BUILT_IN_NAMES and isinstance(v, int | float)}


def _with_open_ends(row: Row) -> Row:
    """An end of an interval that is not bounded is stored as null."""
    ends = {"elo_low": -math.inf, "elo_high": math.inf}
    ends |= {"rating_low": -math.inf, "rating_high": math.inf}
    ends |= {f"untrained_{name}": end for name, end in ends.items()}
    return row | {name: end for name, end in ends.items() if row.get(name, 0) is None}


def _line(row: Row) -> bytes:
    """JSON has no infinity."""
    finite = {k: None if isinstance(v, float) and math.isinf(v) else v for k, v in row.items()}
    return json.dumps(finite).encode() + b"\n"


def read_rows(path: Path) -> list[Row]:
    """Every whole line. A kill can leave half of one, and a power cut a run of zeros."""
    if path.is_file() and path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {_MAX_BYTES // 2**20} MB")
    rows = []
    for line in path.read_bytes().replace(b"\0", b"\n").splitlines() if path.is_file() else ():
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(row, dict) and isinstance(row.get("iteration"), int):
            rows.append(_with_open_ends(row))
    return migrations.metrics(rows)


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    write_atomically(path, b"".join(map(_line, rows)))


def append_row(path: Path, row: Row) -> None:
    try:
        with path.open("ab") as file:
            file.write(_line(row))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
