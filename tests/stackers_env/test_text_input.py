import json
import random
from contextlib import suppress

import pytest
import truth
from hypothesis import given
from hypothesis import strategies as st

from stackers_env import Board, Game, InputError
from stackers_env.games.gravity.game import STACKERS
from stackers_env.games.gravity.notation import parse_moves
from stackers_env.io.files import MAX_TEXT_BYTES, decode_text
from stackers_env.records import (
    GameRecord,
    parse_line,
    parse_records,
    read_record,
    read_records,
    write_records,
)

CONNECT_FOUR = Game(7, 1, 6)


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
    assert parse_moves(STACKERS.write(pegs)) == parse_moves(str(pegs)) == pegs


@given(st.text() | st.text('abd1405 .,[]{}":#\n') | st.text().map('{{"moves": {}}}'.format))
def test_any_text_gives_legal_games_or_a_value_error(text):
    with suppress(ValueError):
        for record in parse_records(text, "text"):
            assert record.board.winner == truth.winner(record.board.moves)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_ordinary_file_reads_like_a_clean_one(tmp_path, encoding):
    path = tmp_path / "games.txt"
    path.write_bytes("# café\r\n\r\nA1, d4 # two\r\n3;4\r\n".encode(encoding))
    assert [record.board.moves for record in read_records(path)] == [(0, 15), (3, 4)]


def test_a_json_array_reads_like_lines():
    records = parse_records('[\n {"moves": [0, 15],\n  "opening": 2}\n]', "games")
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
        parse_records('{"format_version": 99, "moves": "a1"}', "games")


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
        "1. a1 d4 1-0\r2. b2 c3 ½-½\r\x1a",
        "17) 0 15\n40) 5 10",
        ",moves\n0,0 15\n1,5 10",
        "\tMove 1\tMove 2\n0\t0\t15\n\t5\t10",
        "#,move_1,move_0\n1,15,0\n2,10,5",
        "Openings,,\n,,\nid,move 1,move 2,move 3\n1,a1,d4,\n2,b2,c3,",
        "| id | moves |\n|--:|:--|\n| 1 | 0 15 |\n| 2 | 5 10 |",
        'moves,note\na1 d4,"two\n\n# lines"\n# a comment\nb2 c3,',
        "id\tMove 1\tMove 2\tMove 3\n7\t0\t15\t\n9\t5\t10\t",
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
        ("0,a1 d4\n1,b2 c3", "line 1"),
        ('1;"0;15"\n2;"5;10"', "line 1"),
        ("first,second,third\n3,4\n5,6,7", "line 1: no column"),
        ("ply,move\n1,3\n2,4", "line 1: no column"),
        ("line,opening\n1,4", "line 1: no column"),
        ("id moves\n1 3 4", "line 1: no column"),
        ("0,1\na1,d4", "line 1: no column"),
        (",0,1\n0,0,15\n1,5,10", "line 1: no column"),
        (",0\n0,a1 d4\n1,b2 c3", "line 1: no column"),
        ("```\na1 d4\n```", "line 1"),
        ("move 1,move 2\na1,NA", "line 2: move 2"),
        ("move 1,move 2\n5.0,10", "line 2: move 1"),
        ('{"moves": [0.0, 15.0]}', "line 1: move 1"),
        ("moves,forfeit\na1,NA", "line 2: NA is no reason"),
        ('{"moves": "a1", "forfeit": NaN}', 'line 1: "forfeit"'),
        ("players,moves\n\"['a', 'b']\",a1", 'line 2: "players"'),
        ("opening,moves\n2.0,a1 d4", 'line 2: "opening"'),
        ("opening 3\n3 4", "line 1"),
        ("moves,,\n3,4,5", "line 2: it has more columns"),
        ("moves,Moves\n3,4", "line 1: more than one"),
        ("moves,move 1,move 2\n2,3,4", "line 1: .*one kind"),
        ("move 1,move 3\n3,4", "line 1: .*numbered"),
        ("move 2,move 3\n3,4", "line 1: .*numbered"),
        ("move 1,move 01\n3,4", "line 1: .*numbered"),
        ("move 1,move 2,move 3\n3,,4", "line 2: move 2 is empty"),
        ('moves,note\n3,"open\n4,b', "not valid CSV"),
        ('{"moves": "a1", "Moves": "b1"}', "two values"),
    ],
)
def test_no_line_is_dropped_or_misread_in_silence(text, place):
    with pytest.raises(ValueError, match=place):
        parse_records(text, "f")


def test_a_table_of_records_keeps_its_other_columns():
    table = 'players,moves,opening,winner,forfeit\n"[""José"", ""b""]",a1 d4,2,1,it crashed'
    expected = GameRecord(Board.from_moves("a1 d4"), ("José", "b"), 2, "it crashed")
    assert parse_records(table, "f") == [expected]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_name_in_a_one_line_file_keeps_its_accents(tmp_path, encoding):
    (tmp_path / "a").write_bytes('{"players": ["José", "Zoë"], "moves": "a1"}'.encode(encoding))
    assert read_records(tmp_path / "a")[0].players == ("José", "Zoë")


def test_valid_utf8_is_always_utf8(tmp_path):
    moves = "b4 b1 a3 d4 a4 b3 d4 d3 c2 a2 b3 a2 d1 a3 a2 b3"
    for name in ["net\u00d72", "棋", "\u00c3\u00a9", *map(chr, range(0xA1, 0x250, 7))]:
        record = json.dumps({"players": [name, "b"], "moves": moves}, ensure_ascii=False)
        (tmp_path / "a").write_bytes(record.encode())
        assert read_records(tmp_path / "a")[0].players == (name, "b")


@pytest.mark.parametrize(
    "data",
    ["\ufeff# José".encode() + b"\xeb\na1", "# Zoë\na1".encode("cp1252"), b"\xff\xfea\x001"],
    ids=["a BOM and one bad byte", "Windows-1252", "half of a UTF-16 character"],
)
def test_invalid_bytes_are_refused(data):
    with pytest.raises(InputError, match="f is not valid text: save it as UTF-8"):
        decode_text(data, "f")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_is_known_by_its_bom_alone(encoding):
    assert decode_text("\ufeffa1 é".encode(encoding), "f") == "a1 é"
    assert decode_text("\ufeff".encode(encoding), "f") == decode_text(b"", "f") == ""
    with pytest.raises(InputError, match="no BOM"):
        parse_records(decode_text("a1 d4".encode(encoding), "f"), "f")


@pytest.mark.parametrize("header", ["", "moves,note\n"])
def test_one_game_is_read_without_replaying_the_others(header, tmp_path):
    (path := tmp_path / "a").write_text(f"{header}a1 a1 a1 a1 a1\n# mine\nb2 c3\nz9\n")
    assert read_record(path, 2, Game()).board.moves == (5, 10)
    with pytest.raises(InputError, match=r"line [45]: move 1"):
        read_record(path, 3, Game())
    with pytest.raises(InputError, match="holds only 3"):
        read_record(path, 4, Game())


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "a").open("wb") as file:
        file.truncate(MAX_TEXT_BYTES + 1)
    with pytest.raises(InputError, match="limit of 64 MB"):
        read_records(tmp_path / "a")


@pytest.mark.parametrize("seed", range(5))
def test_columns_of_moves_are_played_in_the_order_of_their_numbers(seed):
    moves = truth.long_game(seed).moves
    columns = [(f"move {number}", str(peg)) for number, peg in enumerate(moves, 1)]
    for order in (sorted(columns), random.Random(seed).sample(columns, len(columns))):
        table = "\n".join(map(",".join, zip(*order, strict=True)))
        assert parse_records(table, "f")[0].board.moves == moves


@pytest.mark.parametrize("text", ["moves,forfeit\na1,", '{"moves": "a1", "forfeit": null}'])
def test_a_missing_value_is_no_forfeit(text):
    assert parse_records(text, "f")[0].winner is None


@pytest.mark.parametrize("old", ["a1 d4\n", '{"moves": "a1", "values": []}\n', "\x08\0{}"])
def test_records_keep_whatever_had_their_name(tmp_path, old):
    (path := tmp_path / "a.jsonl").write_text(old)
    with pytest.warns(match=r"is now .*a\.1\.jsonl"):
        write_records(path, [GameRecord(Board.from_moves("b2"))])
    assert (tmp_path / "a.1.jsonl").read_text() == old
    assert read_records(path)[0].board.moves == (5,)


@pytest.mark.parametrize(
    ("text", "game", "pegs"),
    [
        ("4453", CONNECT_FOUR, (3, 3, 4, 2)),
        ('"17" 1-0', CONNECT_FOUR, (0, 6)),
        ("3", CONNECT_FOUR, (3,)),
        ("03", CONNECT_FOUR, (3,)),
        ("4 2", CONNECT_FOUR, (4, 2)),
        ("19", Game(9, 1, 6), (0, 8)),
        ("11", Game(12, 1, 6), (11,)),
        ("11", Game(), (11,)),
    ],
    ids=str,
)
def test_a_run_of_digits_counts_columns_from_one(text, game, pegs):
    assert Board.from_moves(text, game).moves == pegs


@pytest.mark.parametrize(
    ("moves", "game"),
    [
        *((moves, CONNECT_FOUR) for moves in ("4403", "48", "44 2", "44 53", "[44]", ["44"], 44)),
        ("44", Game(12, 1, 6)),
        ("4453", Game()),
    ],
    ids=str,
)
def test_digits_that_are_no_run_are_refused(moves, game):
    with pytest.raises(InputError):
        Board.from_moves(moves, game)


@pytest.mark.parametrize(
    ("line", "pegs", "score"),
    [("4453 -2", (3, 3, 4, 2), -2), ("44 2", (3, 3), 2), ("4\t-1 # one", (3,), -1)],
)
def test_a_scored_line_has_a_score(line, pegs, score):
    board, fields = parse_line(line, CONNECT_FOUR)
    assert (board.moves, fields) == (pegs, {"score": score})


@pytest.mark.parametrize(
    ("text", "games"),
    [
        ("4453\r\n17\r\nd1", [(3, 3, 4, 2), (0, 6), (3,)]),
        ("4 2\n7 0\n1 11\n44 2", [(3,), (6,), (0,), (3, 3)]),
        ("4 2\n4 -1", [(3,), (3,)]),
        ("4 2\n3", [(4, 2), (3,)]),
        ("moves,score\n4453,-2", [(3, 3, 4, 2)]),
    ],
)
def test_a_file_counts_pegs_one_way(text, games):
    assert [record.board.moves for record in parse_records(text, "f", CONNECT_FOUR)] == games


@pytest.mark.parametrize(
    "text", ["4453\n4", "moves,score\n44,2\n4,-1", "44 2\n3 3 4", "3 3\n3 7", "44 2\n44 53"]
)
def test_a_file_that_may_count_both_ways_is_refused(text):
    with pytest.raises(InputError, match=r"line [23]"):
        parse_records(text, "f", CONNECT_FOUR)
