import random
import resource
import signal
import time

import numpy as np
import pytest
from commandline import SMOKE, fail, start, succeed, wait_for

import training
from agents.network.checkpoint import find_checkpoint, load_checkpoint
from training.runs.folder import RunFolder

ENDLESS = ["--iterations", 1_000_000]


def weights(run):
    return load_checkpoint(find_checkpoint(str(run))).weights


def iterations(run):
    return [row["iteration"] for row in RunFolder(run).read_metrics()]


def newest_state(run):
    return max(run.glob("state/trainer-*.safetensors"), default=None)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_kills_at_random_moments_change_nothing(tmp_path):
    whole, broken, rng = tmp_path / "whole", tmp_path / "broken", random.Random(0)
    command = ["train", *SMOKE, "--iterations", 80, "--set", "learning.window=3000", "--run-dir"]
    keys = {"workers": 1, "seed": 3, "iterations": 80, "learning.window": 3000}
    training.train("smoke", whole, overrides=keys)
    for number in (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        before = newest_state(broken)
        with start(*command, broken, "--set", "saving.every_seconds=0.03") as trainer:
            wait_for(lambda before=before: newest_state(broken) != before)
            time.sleep(rng.uniform(0.05, 0.3))
            trainer.send_signal(number)
            assert trainer.wait() != 0
    assert "Resuming" in succeed(*command, broken)
    np.testing.assert_equal(weights(broken), weights(whole))
    assert iterations(broken) == list(range(1, 81))


def test_one_trainer_holds_a_folder_until_ctrl_c_saves_it(run_copy):
    command = ["train", "--run-dir", run_copy, "--workers", 2]
    with start(*command, *ENDLESS) as trainer:
        wait_for(lambda: len(iterations(run_copy)) > 10)
        assert "another trainer" in fail(*command)
        trainer.send_signal(signal.SIGINT)
        assert "Stopped and saved" in trainer.communicate(timeout=60)[0]
    assert trainer.returncode == 130
    assert max(RunFolder(run_copy).checkpoints()) == iterations(run_copy)[-1]
    assert len(RunFolder(run_copy).checkpoints()) <= 24


def test_an_unsafe_change_is_refused_by_name(run_copy):
    before = contents(run_copy)
    assert "network.width" in fail("train", "--run-dir", run_copy, "--set", "network.width=64")
    assert contents(run_copy) == before


def test_a_folder_with_something_else_in_it_is_left_alone(tmp_path):
    (tmp_path / "config.toml").write_text("mine = 1")
    assert "something other" in fail("train", *SMOKE, "--run-dir", tmp_path)
    assert contents(tmp_path) == {tmp_path / "config.toml": b"mine = 1"}


def test_a_new_run_can_start_from_a_checkpoint(smoke_run, tmp_path):
    training.train("smoke", tmp_path, overrides={"start_from": smoke_run, "iterations": 1})
    first = load_checkpoint(RunFolder(tmp_path).checkpoints()[0])
    np.testing.assert_equal(first.weights, weights(smoke_run))


def test_a_truncated_state_falls_back_to_the_one_before(run_copy, smoke_run):
    for path in (newest_state(run_copy), run_copy / "metrics.jsonl"):
        path.write_bytes(path.read_bytes()[:-20])
    with pytest.warns(UserWarning, match="lost"):
        training.train(None, run_copy)
    np.testing.assert_equal(weights(run_copy), weights(smoke_run))
    assert iterations(run_copy) == list(range(1, 9))


def no_room_for_large_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))


@pytest.mark.parametrize(
    ("flags", "limit", "reason"),
    [
        ([], no_room_for_large_files, "File too large"),
        (["--set", "learning.learning_rate=1e6"], None, "not finite"),
    ],
)
def test_a_failure_leaves_the_last_good_state_usable(run_copy, flags, limit, reason):
    command = ["train", "--run-dir", run_copy]
    assert reason in fail(*command, *ENDLESS, *flags, preexec_fn=limit)
    training.train(None, run_copy, overrides={"iterations": 12, "learning.learning_rate": 1e-3})
    assert iterations(run_copy) == list(range(1, 13))
