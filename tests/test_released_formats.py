"""Files saved by a release must open in every later one. Never regenerate these samples."""

import hashlib
import json
import shutil
import warnings

import pytest
from commandline import ROOT
from stackers_env.kernels.rules import discs_of

import training
from agents.network.checkpoint import find_checkpoint, load_checkpoint
from agents.network.evaluators import make_evaluator
from agents.search.evaluator import evaluate_all
from stackers_env import Board, Game
from stackers_env.records import read_records

V1 = ROOT / "tests/samples/v1"


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0.001), ("int8", 0.05)])
def test_a_checkpoint_gives_the_outputs_that_it_gave_then(precision, tolerance):
    checkpoint = load_checkpoint(V1 / "checkpoint.safetensors")
    evaluator = make_evaluator(checkpoint.config, checkpoint.weights, precision)
    for expected in map(json.loads, (V1 / "outputs.jsonl").read_text().splitlines()):
        board = Board.from_moves(expected["moves"])
        (logits,), (value,) = evaluate_all(evaluator, discs_of([board]))
        assert logits[list(board.legal_moves)] == pytest.approx(expected["logits"], abs=tolerance)
        assert value == pytest.approx(expected["value"], abs=tolerance)


@pytest.mark.parametrize("sample", sorted(V1.parent.glob("*/run")), ids=lambda run: run.parent.name)
def test_a_run_resumes_with_its_config_and_history(sample, tmp_path):
    run, seen = shutil.copytree(sample, tmp_path / "run"), []
    with warnings.catch_warnings(action="error", category=UserWarning):
        resumed = training.train(None, run, [seen.append], overrides={"iterations": 3})
    assert len(seen) == 1
    assert resumed.config == training.load_config(sample / "config.toml", {"iterations": 3})
    *history, newest = resumed.metrics
    assert history == training.Run(sample).metrics
    assert newest["positions"] >= history[-1]["positions"]
    assert newest["steps"] > history[-1]["steps"]


@pytest.mark.parametrize(
    "sample", sorted(V1.parent.glob("*/games.jsonl")), ids=lambda f: f.parent.name
)
def test_game_records_open_whole(sample):
    saved = [json.loads(line) for line in sample.read_text().splitlines()]
    assert [record.to_json() for record in read_records(sample)] == saved


def test_a_checkpoint_of_another_game_names_it():
    assert training.Run(V1.with_name("v2-other-game") / "run").agent().game == Game(
        3, 1, 3, 3, True
    )


def test_the_first_pretrained_network_never_changes():
    digest = hashlib.sha256(find_checkpoint("pretrained-v1").read_bytes()).hexdigest()
    assert digest.startswith("d72ba0dba0938f7c50f05d4b")
