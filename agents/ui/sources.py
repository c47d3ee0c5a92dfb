"""The game that a command is given: a move list, or one of a file's records."""

import os
from pathlib import Path

from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.geometry import Game
from stackers_env.records import GameRecord, read_records


def find_record(source: str, number: int, variant: Game) -> GameRecord:
    """`number` counts from 1."""
    if os.path.exists(source) or "/" in source or source.lower().endswith((".jsonl", ".txt")):
        records = read_records(Path(source), variant)
    else:
        records = [GameRecord(Board.from_moves(source, variant))]
    if number > len(records):
        raise InputError(f"--game {number}: {source} holds only {len(records)}")
    return records[number - 1]
