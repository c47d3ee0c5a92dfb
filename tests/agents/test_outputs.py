"""What the agents' commands and functions write, and what they open."""

import shutil

import pytest
import users_code
from commandline import ROOT, fail, succeed

import agents
import training
from stackers_env import InputError

RUN = ROOT / "tests/samples/v2/run"
COMMANDS = {
    "a.json": ["analyse", "--agent=pretrained,sims=8", "--json"],
    "a.png": ["render", "a1", "--out"],
    "a.gif": ["render", "a1", "--out"],
    "a.onnx": ["export", RUN, "--no-rules"],
}


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.slow
def test_a_command_replaces_its_own_output_and_no_checkpoint(tmp_path, name):
    if name == "a.onnx":
        pytest.importorskip("onnxscript")
    checkpoint, out = RUN / "checkpoints/00000000.safetensors", tmp_path / name
    for _ in range(2):
        succeed(*COMMANDS[name], out)
    shutil.copy(checkpoint, out)
    assert "it exists and is not" in fail(*COMMANDS[name], out)
    assert (list(tmp_path.iterdir()), out.read_bytes()) == ([out], checkpoint.read_bytes())


def test_save_replaces_only_a_checkpoint(tmp_path):
    run, module = shutil.copytree(RUN, tmp_path / "run"), agents.new_module(width=8)
    agents.save(module, run / "checkpoints/00000000.safetensors")
    for path in (run / "config.toml", *run.glob("state/*")):
        with pytest.raises(InputError, match="not a Stackers checkpoint"):
            agents.save(module, path)
        assert path.read_bytes() == (RUN / path.relative_to(run)).read_bytes()


def test_commands_run_a_checkpoints_code_only_with_trust(tmp_path):
    saved = agents.save(agents.new_module(features=users_code.disc_differences), tmp_path / "a")
    spec, out = f"{saved},sims=2", tmp_path / "a.npz"
    for command in (["analyse", "--agent", spec], ["dataset", spec, "--games=1", "--out", out]):
        assert "add --trust" in fail(*command)
        succeed(*command, "--trust")


def test_export_imports_a_runs_rules_only_with_trust(tmp_path):
    keys = {"game.rules": "python:examples.tictactoe:TicTacToe", "iterations": 1, "workers": 1}
    run = training.train("smoke", tmp_path / "run", overrides=keys)
    assert "add --trust" in fail("export", run.path, tmp_path / "a.npz")
    succeed("export", run.path, tmp_path / "a.npz", "--trust")
