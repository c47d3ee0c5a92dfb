"""A name is not an identity: what a run or a checkpoint rests on may change under its name."""

import json
import shutil
from importlib import metadata

import numba
import pytest
import users_games
from commandline import ROOT

import agents
import training
from agents.network.checkpoint import SHIPPED
from examples.tictactoe import TicTacToe
from stackers_env import InputError
from stackers_env.games import lookup

TINY = {"workers": 1, "monitor.games": 0, "search.simulations": 2, "iterations": 1}
TINY |= {"selfplay.precision": "float32", "learning.precision": "float32"}
TINY |= {"selfplay.moves_per_iteration": 256, "selfplay.parallel_games": 8}


@pytest.fixture
def reverse_observe(monkeypatch):
    def reverse(rules):
        observe = rules.observe
        monkeypatch.setattr(rules, "observe", lambda self, state: observe(self, state)[::-1])
        lookup._python_game.cache_clear()  # as in a new process

    yield reverse
    lookup._python_game.cache_clear()


def test_a_checkpoint_refuses_changed_rules_and_a_new_run_goes_on(reverse_observe, tmp_path):
    keys = TINY | {"game.rules": "python:users_games:Nim(stones=5)"}
    run = training.train("smoke", tmp_path / "a", overrides=keys)
    assert run.config.game.arguments == {"stones": 5}
    alone = str(shutil.copy(run.checkpoints[-1], tmp_path / "alone.safetensors"))
    assert agents.load(alone, trust=True).game.start().state == 5

    reverse_observe(users_games.Nim)
    with pytest.raises(InputError, match="have changed"):
        agents.load(alone, trust=True)
    for key in ("learning.teacher", "selfplay.opponents"):
        with pytest.raises(InputError, match="have changed"):
            training.train("smoke", tmp_path / key, overrides=keys | {key: alone})
    assert training.train("smoke", tmp_path / "b", overrides=keys | {"start_from": alone}).metrics


def test_an_old_checkpoint_knows_its_rules_through_its_run(reverse_observe):
    run = ROOT / "tests/samples/v3-rules/run"
    agents.load(run, trust=True)
    reverse_observe(TicTacToe)
    with pytest.raises(InputError, match="have changed"):
        agents.load(run, trust=True)


@pytest.mark.parametrize("key", ["learning.teacher", "selfplay.opponents", "selfplay.openings"])
def test_a_run_refuses_a_file_that_was_replaced_or_deleted(key, tmp_path):
    versions = [SHIPPED[name].read_bytes() for name in ("pretrained-v1", "pretrained-v2")]
    first, second = [b"0 1\n", b"2 3\n"] if key == "selfplay.openings" else versions
    (file := tmp_path / "file").write_bytes(first)
    run = training.train("smoke", tmp_path / "run", overrides=TINY | {key: file})
    file.write_bytes(second)
    with pytest.raises(InputError, match=f"{key} .* has changed"):
        training.train(None, run, overrides={"iterations": 2})
    file.unlink()
    with pytest.raises(InputError, match=f"{key} .* has gone"):
        training.train(None, run, overrides={"iterations": 2})
    file.write_bytes(first)
    assert len(training.train(None, run, overrides={"iterations": 2}).metrics) == 2


def test_a_run_needs_start_from_only_at_its_start(tmp_path):
    keys = TINY | {"start_from": shutil.copy(SHIPPED["pretrained-v1"], tmp_path / "first")}
    run = training.train("smoke", tmp_path / "run", overrides=keys)
    keys["start_from"].unlink()
    assert len(training.train("smoke", run, overrides=keys | {"iterations": 2}).metrics) == 2


def test_a_run_records_the_versions_that_trained_it(tmp_path, monkeypatch):
    training.train("smoke", tmp_path, overrides=TINY)
    installed = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: {"torch": "9"}.get(name, installed(name)))
    training.train(None, tmp_path, overrides={"iterations": 2})
    first, second = json.loads((tmp_path / "versions.json").read_text())["versions"]
    assert first.keys() == {"iteration", "stackers", "torch", "numba"}
    assert (first["iteration"], first["numba"]) == (0, numba.__version__)
    assert second == first | {"iteration": 1, "torch": "9"}
