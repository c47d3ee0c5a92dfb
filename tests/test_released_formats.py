"""Files saved by a release must open in every later one. Never regenerate these samples."""

import json
import shutil
import warnings

import pytest
from commandline import ROOT

import training
from agents.network.checkpoint import load_checkpoint
from agents.network.evaluators import make_evaluator
from agents.search.evaluator import evaluate_all
from stackers_env import Board
from stackers_env.compiled.rules import discs_of
from stackers_env.records import read_records

V1 = ROOT / "tests/samples/v1"


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0.001), ("int8", 0.05)])
def test_a_checkpoint_gives_the_outputs_that_it_gave_then(precision, tolerance):
    checkpoint = load_checkpoint(V1 / "checkpoint.safetensors")
    evaluator = make_evaluator(checkpoint.design, checkpoint.weights, precision)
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


def test_game_records_open_whole():
    saved = [json.loads(line) for line in (V1 / "games.jsonl").read_text().splitlines()]
    assert [record.to_json() for record in read_records(V1 / "games.jsonl")] == saved
