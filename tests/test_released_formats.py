"""Files saved by a release must open in every later one. Never regenerate these samples."""

import hashlib
import json
import shutil
import warnings

import numpy as np
import pytest
from commandline import ROOT

import agents
import training
from agents.network.checkpoint import find_checkpoint, load_checkpoint, read_checkpoint
from agents.network.evaluators import make_evaluator
from agents.search.evaluator import evaluate_all
from examples.tictactoe import TicTacToe
from stackers_env import Board, Game
from stackers_env.games.gravity.game import discs_of
from stackers_env.games.lookup import find_game
from stackers_env.records import read_records
from training.config.files import keys_of, read_keys
from training.config.sizing import sized
from training.runs.sweep_folder import SweepFolder

V1 = ROOT / "tests/samples/v1"


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0.001), ("int8", 0.05)])
def test_a_checkpoint_gives_the_outputs_that_it_gave_then(precision, tolerance):
    checkpoint = load_checkpoint(V1 / "checkpoint.safetensors")
    evaluator = make_evaluator(checkpoint.config, checkpoint.weights, precision)
    for expected in map(json.loads, (V1 / "outputs.jsonl").read_text().splitlines()):
        board = Board.from_moves(expected["moves"])
        (logits,), (value,) = evaluate_all(evaluator, discs_of([board]), 16)
        assert logits[list(board.legal_moves)] == pytest.approx(expected["logits"], abs=tolerance)
        assert value == pytest.approx(expected["value"], abs=tolerance)


@pytest.mark.parametrize("sample", sorted(V1.parent.glob("*/run")), ids=lambda run: run.parent.name)
def test_a_run_resumes_with_its_config_and_history(sample, tmp_path):
    run, seen = shutil.copytree(sample, tmp_path / "run"), []
    with warnings.catch_warnings(action="error", category=UserWarning):
        resumed = training.train(None, run, [seen.append], overrides={"iterations": 3}, trust=True)
    assert len(seen) == 1
    stored = read_keys(sample / "config.toml")
    if sample.parent.name == "v2-rules":  # its baseline could not play its game, and never did
        stored["monitor.baseline"] = "tactical"
    assert keys_of(resumed.config).items() >= (stored | {"iterations": 3}).items()
    assert resumed.config.learning.optimiser == "adamw"  # version 1 does not name it
    assert resumed.config == training.Run(sample).config.model_copy(update={"iterations": 3})
    *history, newest = resumed.metrics
    assert history == training.Run(sample).metrics
    assert newest["positions"] >= history[-1]["positions"]
    assert newest["steps"] > history[-1]["steps"]


@pytest.mark.parametrize(
    "sample", sorted(V1.parent.glob("*/positions.npz")), ids=lambda f: f.parent.name
)
def test_a_runs_positions_and_network_are_what_its_release_exported(sample, tmp_path):
    run = training.Run(sample.with_name("run"), trust=True)
    then, now = np.load(sample), np.load(training.export_samples(run, tmp_path / "a.npz"))
    for name in set(now) & set(then) - {"format_version"}:
        np.testing.assert_array_equal(now[name], then[name], name)
    checkpoint, game = run.agent().checkpoint, run.config.game.load()
    seen = then["observations"]
    positions = game.from_observations(seen) if game.is_observable else seen
    logits, values = make_evaluator(checkpoint.config, checkpoint.weights, "float32")(positions)
    assert logits == pytest.approx(then["network_logits"], abs=1e-4)
    assert values == pytest.approx(then["network_values"], abs=1e-4)


def test_an_old_sweep_of_a_board_with_one_level_keeps_its_network(tmp_path):
    plan = {"format_version": 2, "seeds": [0], "settings": {"default": {"game.levels": 1}}}
    (tmp_path / "sweep.json").write_text(json.dumps(plan))
    [keys] = SweepFolder(tmp_path).read_plan().settings.values()
    assert training.load_config(keys).network.features == "patterns"


def test_an_old_run_of_another_game_resumes_by_a_file_that_asked_for_knowledge(tmp_path):
    run = shutil.copytree(V1.with_name("v2-other-game") / "run", tmp_path / "run")
    (file := tmp_path / "mine.toml").write_text("knowledge = true\ngame.misere = true")
    for iterations in (3, 4):
        resumed = training.train(file, run, overrides={"iterations": iterations})
        assert (len(resumed.metrics), resumed.config.knowledge) == (iterations, False)


@pytest.mark.parametrize(
    "sample", sorted(V1.parent.glob("*/games.jsonl")), ids=lambda f: f.parent.name
)
def test_game_records_open_whole(sample):
    saved = [json.loads(line) for line in sample.read_text().splitlines()]
    is_own = "python:" in saved[0].get("variant", "")
    assert [
        record.to_json() for record in read_records(sample, TicTacToe if is_own else Game())
    ] == saved


def test_a_checkpoint_of_version_4_has_the_fingerprint_that_its_rules_still_have():
    checkpoint = read_checkpoint(find_checkpoint(V1.with_name("v4") / "run"))
    assert checkpoint.fingerprint == find_game(TicTacToe).fingerprint


def test_a_checkpoint_of_another_game_names_it():
    assert training.Run(V1.with_name("v2-other-game") / "run").agent().game == Game(
        3, 1, 3, 3, True
    )


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("v1", "d72ba0dba0938f7c50f05d4b"),
        ("v2", "46e8ffd2bc3b73f3686acc61"),
        ("v3", "556381a7a3664b2e867c2b2d"),
        ("v4", "0146d0e49317dfb3e5fffb7b"),
    ],
)
def test_a_pretrained_network_with_a_version_never_changes(name, start):
    digest = hashlib.sha256(find_checkpoint(f"pretrained-{name}").read_bytes()).hexdigest()
    assert digest.startswith(start)


def test_the_connect_four_network_is_small_and_opens_in_the_middle():
    assert find_checkpoint("pretrained-connect4").stat().st_size < 2_000_000
    assert agents.load("pretrained-connect4,sims=200")(Board(Game(7, 1, 6))) == 3


@pytest.mark.parametrize(("version", "expected"), [(2, (192, 0, 1, 0)), (3, (256, 32, 3, 0.2))])
def test_a_sweep_keeps_the_defaults_of_its_day(version, expected):
    [keys] = SweepFolder(V1.with_name(f"sweep-v{version}")).read_plan().settings.values()
    config = sized(training.load_config(keys), workers=1)
    network, learning = config.network, config.learning
    assert (network.width, network.value_width, learning.value_weight, config.growth.at) == expected
