import shlex
import sys

import pytest
from commandline import STACKERS, fail, succeed

import agents
import training
from agents.players.engine import split_command
from stackers_env import Board


def engine(answer):
    code = f"import sys, time\nfor n, line in enumerate(sys.stdin): {answer}"
    return "engine:" + shlex.join([sys.executable, "-u", "-c", code])


@pytest.mark.parametrize(
    "answer",
    [
        "print(n); print(15)",
        "print(n); time.sleep(0.03); print(15)",
        r"print(f'{n}\n15' if n == 3 else n)",
    ],
)
def test_a_spare_line_is_never_played(answer):
    board = Board()
    with agents.load(engine(answer)) as agent, pytest.raises(agents.ForfeitError, match="one line"):
        for _ in range(6):
            board = board.play(agent(board))
    assert board.moves == tuple(range(len(board.moves)))


def test_blank_lines_are_passed_over():
    with agents.load(engine("print(); print(n); print()")) as agent:
        assert [agent(Board()) for _ in range(3)] == [0, 1, 2]


def test_what_a_served_agent_prints_is_not_an_answer():
    assert succeed("engine", "python:users_code:chatty", typed="\n0\n") == "15\n15\n"
    served = "engine:" + shlex.join([*STACKERS, "engine", "python:users_code:chatty"])
    assert "forfeited" not in succeed("evaluate", served, "random", "--games", 2)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no #! lines")
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (b"#!/bin/sh\r\necho 0\r\n", "CRLF"),
        (b"#!/usr/bin/env sh\r\necho 0\r\n", "CRLF"),
        (b"#!/no/such/python\n", "/no/such/python"),
        (b"echo 0\n", "format"),
    ],
)
def test_an_engine_that_cannot_start_is_refused_before_any_game(script, reason, tmp_path):
    (tmp_path / "bot").write_bytes(script)
    (tmp_path / "bot").chmod(0o755)
    asked = []
    with pytest.raises(ValueError, match=reason):
        training.round_robin([asked.append, "random", f"engine:{tmp_path / 'bot'}"])
    assert not asked


def test_a_windows_path_keeps_its_backslashes():
    command = r'"C:\My Engines\bot.exe" --book C:\engines\book.bin'
    assert split_command(command, True) == [r"C:\My Engines\bot.exe", "--book", command[31:]]
    assert split_command(r"my\ bot 'a b' #1", False) == ["my bot", "a b", "#1"]
    assert r"C:\engines\bot.exe" in fail("evaluate", r"engine:C:\engines\bot.exe", "random")
