from contextlib import suppress

import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st

from stackers_env import Board
from stackers_env.notation import format_moves, parse_moves
from stackers_env.records import GameRecord, parse_records, read_records, write_records


@pytest.mark.parametrize(
    "text", ["a1 d4 d1", "A1, D4, D1", "a1d4d1", "1. a1 d4 2. d1", "0,15,3", "[0, 15, 3]"]
)
def test_move_lists_read_as_people_type_them(text):
    assert Board.from_moves(text).moves == (0, 15, 3)


@pytest.mark.parametrize(
    ("moves", "reason"),
    [
        ("a1 e5", "move 2"),
        ("0 16", "move 2"),
        ([0, -1], "move 2"),
        ([1.5], "move 1"),
        ("a1 a1 a1 a1 a1", "move 5.*full"),
        ("a1 b1 a1 b1 a1 b1 a1 b1", "move 8.*over"),
        ("a1 " * 5000, "4096|4,096"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_move_is_named(moves, reason):
    with pytest.raises(ValueError, match=reason):
        Board.from_moves(moves)


@given(st.lists(st.integers(0, 15), max_size=64))
def test_notation_round_trips(pegs):
    assert parse_moves(format_moves(pegs)) == parse_moves(str(pegs)) == pegs


@given(st.text() | st.text('abd1405 .,[]{}":#\n') | st.text().map('{{"moves": {}}}'.format))
def test_any_text_gives_legal_games_or_a_value_error(text):
    with suppress(ValueError):
        for record in parse_records(text, "text"):
            assert record.board.winner == truth.winner(record.board.moves)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_an_ordinary_file_reads_like_a_clean_one(tmp_path, encoding):
    path = tmp_path / "games.txt"
    path.write_bytes("# café\r\n\r\nA1, d4 # two\r\n3;4\r\n".encode(encoding))
    assert [record.board.moves for record in read_records(path)] == [(0, 15), (3, 4)]


def test_a_json_array_from_a_data_frame_reads_like_lines():
    records = parse_records('[\n {"moves": [0.0, 15.0],\n  "opening": 2.0}\n]', "games")
    assert records == parse_records('// one game\n{"moves": "a1 d4", "opening": 2}', "games")


def test_an_illegal_move_is_reported_with_its_line_and_number():
    with pytest.raises(ValueError, match=r"games, line 3: move 5"):
        parse_records("a1\n\nb1 b1 b1 b1 b1", "games")


def test_records_round_trip(tmp_path):
    records = [
        GameRecord(truth.random_game(0), ('<b>"é"', "b"), 4),
        GameRecord(Board.from_moves("a1"), forfeit="it crashed"),
    ]
    write_records(tmp_path / "games.jsonl", records)
    assert read_records(tmp_path / "games.jsonl") == records
    assert records[1].winner == 0


def test_a_newer_record_says_so():
    with pytest.raises(ValueError, match="newer"):
        parse_records('{"format_version": 2, "moves": "a1"}', "games")
