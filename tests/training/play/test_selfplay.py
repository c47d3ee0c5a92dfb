"""Workers take new weights, stop whatever they are doing, and resume where they were."""

import signal
import threading
import time

import numpy as np
import pytest
from commandline import wait_for
from users_games import Nim

import training
from agents.network.modules import build, weights_of
from training import SelfPlay, load_config
from training.runs.saved_state import under

TINY = {"workers": 1, "selfplay.parallel_games": 8, "search.simulations": 4}
TINY |= {"selfplay.moves_per_iteration": 64, "learning.precision": "float32", "monitor.games": 0}
NIM = TINY | {"selfplay.precision": "float32", "game.rules": "python:users_games:Nim"}


def new_selfplay(keys, seed=0):
    config = load_config("smoke", keys)
    return SelfPlay(config, weights_of(build(config.network, seed)))


def play(selfplay, moves, should_stop=bool):
    selfplay.start(moves, should_stop=should_stop)
    return selfplay.finish()


def test_published_weights_leave_no_trace_of_those_before():
    keys = TINY | {"selfplay.precision": "int8", "selfplay.random_opening_moves": 0}
    with new_selfplay(keys, seed=0) as used, new_selfplay(keys, seed=1) as fresh:
        beginning = fresh.state()
        play(used, 24)
        used.restore(beginning)
        np.testing.assert_equal(*([*play(each, 400).games] for each in (used, fresh)))


def test_a_past_that_is_added_on_resuming_starts_from_the_saved_network():
    keys = TINY | {"selfplay.precision": "int8"}
    with (
        new_selfplay(keys, seed=1) as before,
        new_selfplay(keys | {"selfplay.opponents": ["self", "past"]}, seed=2) as resumed,
    ):
        resumed.restore(before.state())
        np.testing.assert_equal(under("past0", resumed.state().arrays), before.weights)


def test_processes_keep_their_games_through_a_stop_and_a_loss_of_workers(monkeypatch):
    with new_selfplay(NIM | {"workers": 2}) as two, new_selfplay(NIM) as one:
        play(two, 32)
        answers = iter([False])  # so that one thread gets as far as asking for a move
        with monkeypatch.context() as patch:
            patch.setattr("training.play.host.POLL_SECONDS", 0)
            play(two, 8, lambda: next(answers, True))
        one.restore(two.state())
        np.testing.assert_equal(one.state(), two.state())
        for _ in range(6):
            np.testing.assert_equal(*([*play(each, 8).games] for each in (two, one)))


@pytest.mark.parametrize("method", ["play", "start"])
def test_rules_that_loop_for_ever_are_saved_on_a_signal_and_resume_exactly(
    method, monkeypatch, tmp_path
):
    keys, usual, stuck = NIM | {"iterations": 4, "seed": 1}, getattr(Nim, method), []

    def loop(*arguments):
        if threading.current_thread() is threading.main_thread():
            return usual(*arguments)
        stuck.append(threading.current_thread())
        signal.raise_signal(signal.SIGINT)
        while True:
            time.sleep(0.001)

    whole = training.train("smoke", tmp_path / "whole", overrides=keys)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("training.play.selfplay._POLLS_TO_STOP", 2)
        callbacks = [lambda _: patch.setattr(Nim, method, loop)]
        training.train("smoke", tmp_path / "broken", callbacks, overrides=keys)
    assert stuck[0].daemon
    wait_for(lambda: not stuck[0].is_alive())
    assert len(training.Run(tmp_path / "broken").metrics) == 1
    resumed = training.train("smoke", tmp_path / "broken", overrides=keys)
    assert [row["policy_loss"] for row in resumed.metrics] == [
        row["policy_loss"] for row in whole.metrics
    ]
