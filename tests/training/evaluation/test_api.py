import json
import os
import pty
import signal
import subprocess
import sys
import threading

import psutil
import pytest
import users_code
from commandline import fail, start, succeed, wait_for

import agents
import training
from stackers_env import read_records


def lines_in(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def test_a_spec_an_agent_and_a_function_give_the_same_match(capfd, tmp_path):
    agent = agents.load("alphabeta,depth=2")
    players = "alphabeta,depth=2", agent, agent.act, lambda board: agent(board)
    results = [training.match(player, "tactical", games=40, seed=3) for player in players]
    assert len({tuple(record.board for record in result.records) for result in results}) == 1
    assert capfd.readouterr() == ("", "")
    result = results[0]
    winners = [record.players[record.winner] for record in result.records]
    assert (result.wins, result.losses) == (winners.count(result.a), winners.count(result.b))
    assert result.score == (result.wins + result.ties / 2) / 40
    assert result.elo_low < result.elo <= result.elo_high
    assert f"{result.wins} wins" in repr(result)


def test_an_agent_of_ones_own_is_asked_by_one_thread_at_a_time():
    class Mine(agents.Agent):
        lock = threading.Lock()

        def _choose(self, board, seed):
            assert self.lock.acquire(blocking=False)
            threading.Event().wait(0.001)
            self.lock.release()
            return board.legal_moves[0]

    assert len(training.match(Mine(), "random", games=20, workers=4).records) == 20


def test_exiting_forfeits_a_game_or_a_position_and_its_words_stay_text():
    result = training.match(users_code.exits_when_second, "random", games=4)
    assert (result.as_second["losses"], sum(result.forfeits.values())) == (2, 2)
    output = succeed("grade", "python:users_code:exits_when_second")
    assert r"SystemExit: \x1b[2Jgone" in output
    assert "\x1b" not in output
    grade = training.grade_agent(users_code.exits_when_second)
    assert grade.positions == 937 > grade.errors > sum(grade.forfeits.values()) > 300


def test_a_sequential_test_says_what_it_tested():
    result = training.match("tactical", "tactical", until=training.Sprt(-60, -30))
    assert result.decision["sprt"]["accepted"] == "H1"
    assert "logistic Elo, with H0 -60 and H1 -30" in result.decision["verdict"]
    assert "stronger" not in result.decision["verdict"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGHUP, None])
def test_a_match_that_is_killed_keeps_its_games_and_leaves_no_engine(number, tmp_path):
    records, results = tmp_path / "games.unfinished.jsonl", tmp_path / "results.unfinished.json"
    bot = f"engine:{sys.executable} -u -c 'for line in open(0): print(len(line) % 16)'"
    flags = [
        "--games",
        20_000,
        "--records",
        tmp_path / "games.jsonl",
        "--json",
        tmp_path / "results.json",
    ]
    with start("evaluate", bot, "tactical", *flags) as process:
        wait_for(lambda: lines_in(records) > 10)
        children = psutil.Process(process.pid).children()
        process.send_signal(number) if number else process.stdout.close()
        status = process.wait(60)
    wait_for(lambda: not any(c.is_running() and c.status() != "zombie" for c in children), 20)
    games = read_records(records)
    assert len(games) > 10
    assert not (tmp_path / "games.jsonl").exists()
    assert not (tmp_path / "results.json").exists()
    if number != signal.SIGKILL:
        summary = json.loads(results.read_text())
        assert (status, summary["interrupted"]) == (128 + (number or signal.SIGTERM), True)
        assert sum(summary["matches"][0][key] for key in ("wins", "ties", "losses")) == len(games)


@pytest.mark.parametrize("connect", [os.pipe, pty.openpty])
def test_training_saves_when_nobody_reads_its_output(connect, run_copy):
    ours, theirs = connect()
    flags = ["--run-dir", run_copy, "--minutes", 60]
    with start("train", *flags, stdout=theirs, stderr=subprocess.PIPE) as process:
        os.close(theirs)
        seen = b""
        while b"Resuming" not in seen:
            seen += os.read(ours, 1000)
        os.close(ours)
        assert (process.wait(120), process.stderr.read()) == (143, "")
    run = training.Run(run_copy)
    assert int(run.checkpoints[-1].stem) == len(run.metrics)


def test_one_file_cannot_take_both_results_and_records(tmp_path):
    flags = ["--json", "x", "--records", tmp_path / "x"]
    assert "another output" in fail("evaluate", "random", "random", *flags, cwd=tmp_path)


@pytest.mark.parametrize(
    "options", [{"games": 0}, {"games": 2.5}, {"seed": -1}, {"workers": 10**6}], ids=str
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        training.match("random", "random", **options)
