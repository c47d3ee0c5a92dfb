"""A run ends, and says how its games ended."""

import signal
import threading

import pytest
from users_games import Nim

import training
from agents.network.cost import Cost
from stackers_env import InputError

TINY = {"workers": 1, "monitor.games": 0, "search.simulations": 2}
TINY |= {"selfplay.precision": "float32", "learning.precision": "float32"}


@pytest.mark.parametrize("limit", ["total_games", "iterations", "total_simulations", "minutes"])
def test_games_with_nothing_to_learn_from_are_refused(limit, tmp_path):
    (file := tmp_path / "openings.txt").write_text("0 5 0 5 0 6\n")  # peg 0 wins
    keys = TINY | {"selfplay.openings": file, limit: 3000}
    with pytest.raises(InputError, match="1,024 games in a row had no position to learn from"):
        training.train("smoke", tmp_path / "run", overrides=keys)


def test_the_metrics_count_ties_and_the_games_that_were_cut_off(tmp_path):
    def shares(name, keys):
        [row] = training.train("smoke", tmp_path / name, overrides=TINY | keys).metrics
        return row["tie_share"], row["cut_off_share"]

    nim = {"iterations": 1, "game.rules": Nim, "game.arguments": {"most_moves": 6}}
    # After five moves two stones are left: taking both wins, and taking one is cut off.
    nim |= {"selfplay.openings": lambda _: [0] * 5, "selfplay.opponents": lambda _: 0}
    ties, cut_off = shares("nim", nim)
    assert 0.3 < ties == cut_off < 0.7  # the opponent has the last move in half of the games
    board = {"iterations": 1, "game": {"columns": 3, "rows": 1, "levels": 3, "connect": 3}}
    ties, cut_off = shares("board", board)
    assert ties > cut_off == 0


def test_a_network_that_cannot_be_counted_gets_no_flops(tmp_path, monkeypatch):
    monkeypatch.setattr("training.trainer.cost_of", lambda _: Cost(7, None))
    [row] = training.train("smoke", tmp_path, overrides=TINY | {"iterations": 1}).metrics
    assert row["parameters"] == 7
    assert "flops" not in row


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="Windows has none")
def test_a_signal_does_not_wait_for_a_monitor_that_hangs(tmp_path):
    main, released, waited = threading.main_thread(), threading.Event(), []

    def baseline(board):
        if len(board.moves) > 4 and not released.is_set():
            signal.pthread_kill(main.ident, signal.SIGINT)
            waited.append(released.wait(60))
        return board.legal_moves[0]

    keys = TINY | {"iterations": 1, "monitor.games": 2, "monitor.baseline": baseline}
    with pytest.raises(KeyboardInterrupt):
        training.train("smoke", tmp_path, overrides=keys)
    assert not waited
    released.set()
    [row] = training.Run(tmp_path).metrics
    assert "score" not in row
    assert training.Run(tmp_path).checkpoints[-1].stem == "00000001"
