"""The game that a command is given: a move list, or one of a file's records."""

import os
from pathlib import Path

from stackers_env.errors import InputError
from stackers_env.games.interface import AnyGame
from stackers_env.records import GameRecord, read_record


def _is_a_path(source: str) -> bool:
    has_a_folder = "/" in source.replace("1/2-1/2", "")  # which may end a move list
    return os.path.exists(source) or has_a_folder or source.lower().endswith((".jsonl", ".txt"))


def find_record(source: str, number: int, variant: AnyGame) -> GameRecord:
    """`number` counts from 1."""
    if _is_a_path(source):
        return read_record(Path(source), number, variant)
    if number > 1:
        raise InputError(f"there is no game {number}: a move list holds only 1")
    return GameRecord(variant.read(source))
