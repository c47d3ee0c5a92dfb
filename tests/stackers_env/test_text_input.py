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
        parse_records('{"format_version": 3, "moves": "a1"}', "games")


@pytest.mark.parametrize(
    "text",
    [
        "1) a1 d4 2) d1",
        "1.a1 1...d4 2.d1 1-0",
        "1: 0 15 2: 3 *",
        "('a1', 'd4', 'd1')",
        "[ 0 15  3]",
    ],
)
def test_move_numbers_results_and_brackets_are_never_moves(text):
    assert parse_moves(text) == [0, 15, 3]


@pytest.mark.parametrize(
    "text",
    [
        "0,a1 d4",
        "a1 d4 1",
        "0,3 4",
        "3 4 5;1",
        "(1) 3 4",
        "[1. 5.]",
        "a1 7. d4",
        "[0, 1], [2, 3]",
        '["a1 d4", "b2 c3"]',
        '["a1d4", "b2c3"]',
        '"3 4","5"',
        "0,[3, 4]",
        "a1 1-0 d4",
    ],
)
def test_a_list_that_may_hold_something_else_is_refused(text):
    with pytest.raises(ValueError):
        parse_moves(text)


@pytest.mark.parametrize(
    "text",
    [
        '["a1 d4", "b2 c3"]',
        "[[0, 15],\n [5, 10]]",
        "[0, 15]\n[5, 10]",
        "My openings, 2026-12-01\n=========\n\nmoves\na1 d4\nb2 c3",
        "0,a1 d4\n1,b2 c3",
        '1;"0;15"\n2;"5;10"',
        "1. a1 d4 1-0\r2. b2 c3 ½-½\r\x1a",
        "17) 0 15\n40) 5 10",
        ",moves\n0,0 15\n1,5 10",
        ",0,1\n0,0,15\n1,5,10",
        "id\tMove 1\tMove 2\tMove 3\n7\t0\t15\t\n9\t5.0\t10\t",
        'sep=;\nname;moves;score\n#N/A;a1 d4;1\n"x;y";[5, 10];0',
    ],
)
def test_titles_headers_and_line_numbers_read_like_a_clean_file(text):
    assert [record.board.moves for record in parse_records(text, "f")] == [(0, 15), (5, 10)]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("a1 d4\n#N/A,b2 c3", "line 2"),
        ("#REF!\na1 d4", "line 1"),
        ("a1,#N/A,d4", "line 1"),
        ("e5 f6\na1 d4", "line 1"),
        ("Mine: a1 d4\nb2 c3", "line 1"),
        ("a1 d4\nmore\nb2 c3", "line 2"),
        ("3,a1 d4\n7,b2 c3", "line 1"),
        ("id,first,second\n0,3,4", "line 1: no column"),
        ("id,moves\n0,3,4", "line 2"),
        ("id,moves\n0,", "line 2"),
    ],
)
def test_no_line_is_dropped_or_misread_in_silence(text, place):
    with pytest.raises(ValueError, match=place):
        parse_records(text, "f")


def test_a_table_of_records_keeps_its_other_columns():
    table = "players,moves,opening,winner,forfeit\n\"['José', 'b']\",a1 d4,2.0,1,it crashed"
    expected = GameRecord(Board.from_moves("a1 d4"), ("José", "b"), 2, "it crashed")
    assert parse_records(table, "f") == [expected]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_name_in_a_one_line_file_keeps_its_accents(tmp_path, encoding):
    (tmp_path / "a").write_bytes('{"players": ["José", "Zoë"], "moves": "a1"}'.encode(encoding))
    assert read_records(tmp_path / "a")[0].players == ("José", "Zoë")
