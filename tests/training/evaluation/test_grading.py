"""Grading other games, against a brute force that shares no code with the project."""

import json
import random
from collections import Counter
from functools import cache

import numpy as np
import pytest
from commandline import fail, succeed

import agents
import training
from agents.players.base import Labels
from stackers_env import Game, InputError
from training.evaluation.grading import read_positions, shipped_positions

CONNECT4 = Game(7, 1, 6)


def columns_of(moves, width=7):
    return tuple("".join("xo"[n % 2] for n, m in enumerate(moves) if m == c) for c in range(width))


def has_line(columns, column, connect):
    """Whether the top disc of a column is in one."""
    level = len(columns[column]) - 1

    def at(x, y):
        return columns[x][y] if 0 <= x < len(columns) and 0 <= y < len(columns[x]) else " "

    return any(
        at(column, level) * connect
        in "".join(at(column + n * dx, level + n * dy) for n in range(1 - connect, connect))
        for dx, dy in ((1, 0), (0, 1), (1, 1), (1, -1))
    )


@cache
def exact(columns, column, levels=6, connect=4, misere=False):
    """The value of a move for its player, or `None` if the column is full."""
    if len(columns[column]) == levels:
        return None
    disc = "xo"[sum(map(len, columns)) % 2]
    after = (*columns[:column], columns[column] + disc, *columns[column + 1 :])
    if has_line(after, column, connect):
        return -1 if misere else 1
    replies = set()
    for reply in range(len(after)):
        replies.add(exact(after, reply, levels, connect, misere))
        if 1 in replies:
            break
    return -max(replies - {None}, default=0)


def first_peg(board):
    return board.legal_moves[0]


def errors_of_first_peg(rows):
    legal = ([value for value in row if value is not None] for row in rows)
    return sum(values[0] < max(values) for values in legal)


def test_the_connect4_set_agrees_with_brute_force_on_late_positions():
    late = [each for each in shipped_positions(CONNECT4) if len(each.board.moves) >= 30]
    assert len(late) > 150
    for board, values in late:
        columns = columns_of(board.moves)
        assert [values.get(peg) for peg in range(7)] == [exact(columns, peg) for peg in range(7)]


def test_the_connect4_set_is_distinct_spread_out_and_has_quiet_errors():
    positions = shipped_positions(CONNECT4)
    shapes = [columns_of(board.moves) for board, _ in positions]
    assert len({min(shape, shape[::-1]) for shape in shapes}) == len(positions) == 1000
    discs = Counter(len(board.moves) for board, _ in positions)
    assert all(discs[count] >= 31 for count in range(4, 36))
    for board, values in positions:
        assert len({values[peg] for peg in board.sensible_moves()}) > 1


def test_a_game_has_its_own_shipped_positions_or_none():
    assert shipped_positions(Game()) == read_positions("endgame")
    for game in (Game(7, 1, 6, misere=True), Game(5, 5, 5), "python:my:Rules", None):
        assert shipped_positions(game) == []


def test_the_game_or_the_sets_name_chooses_connect4():
    expected = errors_of_first_peg(values.values() for _, values in read_positions("connect4"))
    for options in ({"game": CONNECT4}, {"positions": "Connect4"}):
        grade = training.grade_agent(first_peg, **options)
        assert (grade.positions, grade.errors, grade.graded) == (1000, expected, "moves")
    assert " 1000 " in succeed("grade", "tactical", "--game", "7x1x6")


@pytest.mark.parametrize("misere", [False, True])
def test_a_file_of_any_game_is_graded(misere, tmp_path):
    game, rng, rows = Game(4, 1, 3, 3, misere), random.Random(0), []
    for _ in range(60):
        moves = rng.sample([0, 1, 2, 3] * 3, 4)
        values = [exact(columns_of(moves, 4), peg, 3, 3, misere) for peg in range(4)]
        rows.append({"moves": moves, "values": values})
    (path := tmp_path / "mine.json").write_text(json.dumps(rows))
    grade = training.grade_agent(first_peg, path, game=game)
    assert grade.errors == errors_of_first_peg(row["values"] for row in rows) > 0


class Oracle(agents.Agent):
    """It knows the exact value, but reports that times `confidence`."""

    game, batch_size = CONNECT4, 7

    def __init__(self, confidence):
        super().__init__()
        self.confidence = confidence

    def label(self, boards):
        values = [max(exact(columns_of(b.moves), peg) for peg in b.legal_moves) for b in boards]
        return Labels(None, self.confidence * np.float32(values), None)


@pytest.fixture
def scored(tmp_path):
    """A file in Pons's form with 4 lost, 5 drawn and 6 won positions."""
    late = [each for each in shipped_positions(CONNECT4) if len(each.board.moves) >= 33]
    won, drawn = ([each.board for each in late if each.value == value] for value in (1, 0))
    wins = (each.board.play(max(each.values, key=each.values.get)) for each in late if each.value)
    lines = [
        f"{''.join(str(peg + 1) for peg in board.moves)} {score}\r\n"
        for boards, score in ((list(wins)[:4], -2), (drawn[:5], 0), (won[:6], 3))
        for board in boards
    ]
    (path := tmp_path / "Test").write_text("".join(lines), "utf-8-sig", newline="")
    return path


@pytest.mark.parametrize(("confidence", "errors"), [(1, 0), (0.4, 0), (0.3, 10), (-1, 10)])
def test_scores_grade_the_result_that_a_value_names(confidence, errors, scored):
    grade = training.grade_agent(Oracle(confidence), scored)
    assert (grade.positions, grade.errors, grade.graded) == (15, errors, "values")
    assert "wrong values" in repr(grade)


def test_a_network_is_graded_on_its_own_game_and_told_what_was_graded(scored, tmp_path):
    keys = {"game.columns": 7, "game.rows": 1, "game.levels": 6, "monitor.games": 0}
    training.train("smoke", tmp_path / "run", overrides=keys | {"iterations": 1, "workers": 1})
    assert training.grade_agent(f"{tmp_path / 'run'},sims=0").positions == 1000
    spec, saved = f"{tmp_path / 'run'},sims=50", tmp_path / "grade.json"
    assert "not moves" in succeed("grade", spec, "--positions", scored, "--json", saved)
    assert json.loads(saved.read_text())["graded"] == "values"


def test_scores_cannot_grade_an_agent_with_no_values(scored):
    assert "tactical has none" in fail("grade", "tactical", "--positions", scored, "--game=7x1x6")


@pytest.mark.parametrize(
    ("text", "game", "reason"),
    [
        ("4453 -2", None, "--game"),
        ("4453", CONNECT4, "line 1: .* no solver for 7x1x6"),
        ('{"moves": "4453", "score": "won"}', CONNECT4, "whole number"),
        ('{"moves": [3], "values": [1, 0]}', CONNECT4, "a list of 7"),
        ('{"moves": [3], "variant": "5x5x5"}', CONNECT4, "of 5x5x5, not of 7x1x6"),
        ("1212121 -2", CONNECT4, "over at move 7"),
        ('{"moves": [3], "score": 1}\n{"moves": [], "values": [0,0,0,1,0,0,0]}', CONNECT4, "split"),
    ],
)
def test_a_bad_file_is_explained(text, game, reason, tmp_path):
    (path := tmp_path / "positions").write_text(text)
    with pytest.raises(InputError, match=reason):
        training.grade_agent("random", path, game=game)


@pytest.mark.parametrize(
    ("agent", "positions", "game", "reason"),
    [
        ("random", None, Game(5, 5, 5), "no positions are shipped for 5x5x5"),
        ("random", "middle", CONNECT4, "of 4x4x4, not of 7x1x6"),
        ("random", None, 7, "should be a Game"),
        (Oracle(1), "middle", None, "of 4x4x4, not of 7x1x6"),
        (Oracle(1), None, Game(), "plays 7x1x6"),
    ],
)
def test_games_do_not_mix(agent, positions, game, reason):
    with pytest.raises(InputError, match=reason):
        training.grade_agent(agent, positions, game=game)
