"""The game that a command is given: a move list, or one of a file's records."""

import os
from pathlib import Path

from stackers_env.errors import InputError
from stackers_env.games.lookup import Variant, board_after
from stackers_env.records import GameRecord, read_records


def _is_a_path(source: str) -> bool:
    has_a_folder = "/" in source.replace("1/2-1/2", "")  # which may end a move list
    return os.path.exists(source) or has_a_folder or source.lower().endswith((".jsonl", ".txt"))


def find_record(source: str, number: int, variant: Variant) -> GameRecord:
    """`number` counts from 1."""
    if _is_a_path(source):
        records = read_records(Path(source), variant)
    else:
        records = [GameRecord(board_after(source, variant))]
    if number > len(records):
        raise InputError(f"--game {number}: {source} holds only {len(records)}")
    return records[number - 1]
