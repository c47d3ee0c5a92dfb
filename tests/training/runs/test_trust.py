"""Code that only a saved file names does not run."""

import pytest
from commandline import fail, succeed
from users_code import squared
from users_games import Nim

import agents
import training
from stackers_env import InputError
from training.runs.folder import RunFolder
from training.runs.sweep_folder import SweepFolder
from training.sweeps.grid import make_plan

MODULE = """
open("ran", "w").close()
from users_code import TinyNetwork, first_peg
"""
TINY = {"workers": 1, "monitor.games": 2, "search.simulations": 2, "iterations": 1}


@pytest.fixture(autouse=True)
def _stranger(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stranger.py").write_text(MODULE)


@pytest.mark.parametrize(
    "baseline",
    [
        "engine:touch ran",
        "python:stranger:first_peg",
        "pretrained,select=python:stranger:first_peg",
        "theirs.safetensors, TRUST = on",
    ],
)
def test_a_runs_config_runs_nothing(baseline, run_copy, tmp_path):
    file = run_copy / "config.toml"
    file.write_text(file.read_text().replace("alphabeta,depth=2", baseline))
    for config, folder in ((None, run_copy), ("smoke", run_copy), (file, "new")):
        with pytest.raises(InputError, match="--trust"):
            training.train(config, folder, overrides={"iterations": 9})
    training.write_report(run_copy)
    assert not (tmp_path / "ran").exists()


def test_the_same_command_resumes_and_the_advice_works(tmp_path):
    keys = TINY | {"monitor.games": 0, "network.architecture": "python:stranger:TinyNetwork"}
    command = ["train", "--config=smoke", *(f"--set={key}={value}" for key, value in keys.items())]
    succeed(*command)
    assert "Resuming" in succeed(*command, "--iterations=2")
    (tmp_path / "ran").unlink()
    assert "add --trust" in fail("train", "--run-dir", "runs/smoke")
    assert "add --trust" in fail("engine", "runs/smoke")
    assert not (tmp_path / "ran").exists()
    assert "already finished" in succeed("train", "--run-dir", "runs/smoke", "--trust")
    assert succeed("engine", "runs/smoke,sims=0", "--trust", typed="0\n").strip().isdigit()


def test_a_sweeps_plan_runs_nothing(tmp_path):
    plan = make_plan("smoke", {}, {}, 1, TINY | {"monitor.baseline": "engine:touch ran"})
    (tmp_path / "sweep").mkdir()
    SweepFolder(tmp_path / "sweep").write_plan(plan)
    with pytest.raises(InputError, match="trust=True"):
        training.run_sweep(sweep_dir="sweep")
    assert not (tmp_path / "ran").exists()


def test_a_grid_does_not_vouch_for_the_plan_that_it_extends(tmp_path):
    keys = TINY | {"learning.loss": "python:stranger:first_peg"}
    (tmp_path / "sweep").mkdir()
    plan = make_plan("smoke", {"search.simulations": [4]}, {}, 1, keys)
    SweepFolder(tmp_path / "sweep").write_plan(plan)
    assert "add --trust" in fail("sweep", "--sweep-dir=sweep", "--grid=search.simulations=4")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("key", ["learning.loss", "selfplay.opponents", "game.rules"])
def test_the_parts_of_the_loop_run_nothing_from_a_runs_config(key, run_copy, tmp_path):
    keys = {"workers": 1, "network.features": "discs", key: "python:stranger:first_peg"}
    RunFolder(run_copy).write_config(training.load_config("smoke", keys))
    config = training.Run(run_copy).config
    with pytest.raises(InputError, match="--trust"):
        training.SelfPlay(config, training.Learner(config).weights())
    with pytest.raises(InputError, match="--trust"):
        training.train(config, "new")
    assert not (tmp_path / "ran").exists()


def test_trust_reaches_the_checkpoints_that_a_config_names():
    module = agents.new_module(game=Nim, features=squared)
    keys = TINY | {"game.rules": Nim, "monitor.baseline": agents.save(module, "a.safetensors")}
    with pytest.raises(InputError, match="squared"):
        training.train("smoke", "refused", overrides=keys)
    assert "score" in training.train("smoke", "run", overrides=keys, trust=True).metrics[-1]


def test_a_trusted_run_passes_its_trust_on_as_a_setting():
    plain = TINY | {"game.rules": Nim, "monitor.games": 0, "selfplay.moves_per_iteration": 128}
    training.train("smoke", "first", overrides=plain | {"network.features": squared})
    trusted, stranger = training.Run("first", trust=True), training.Run("first")
    keys = ["start_from", "learning.teacher", "selfplay.opponents", "monitor.baseline"]
    for key in keys:
        with pytest.raises(InputError, match="--trust"):
            training.train("smoke", key, overrides=plain | {key: stranger, "monitor.games": 2})
    settings = plain | dict.fromkeys(keys, trusted) | {"monitor.games": 2}
    grid = {"learning.loss": (loss for loss in [training.default_loss])}
    result = training.run_sweep("smoke", "sweep", grid=grid, seeds=1, overrides=settings)
    [[run]] = result.runs.values()
    assert run.config.network == trusted.config.network
    assert "score" in run.metrics[-1]
    # The same call goes on, though the plan on disk is plain text.
    grid = {"learning.loss": iter([training.default_loss])}
    assert training.run_sweep("smoke", "sweep", grid=grid, overrides=settings).table == result.table


def test_a_module_in_memory_is_the_callers_own():
    module = agents.new_module(knowledge=False, width=12)
    assert (module.config.features, agents.load(module).knowledge) == ("discs", False)
    with pytest.raises(InputError, match="widht"):
        agents.new_module(widht=8)
    with pytest.raises(InputError, match="not int"):
        agents.load(3)
