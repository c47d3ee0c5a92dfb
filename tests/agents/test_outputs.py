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
def test_a_command_replaces_only_a_picture(tmp_path, name):
    if name == "a.onnx":
        pytest.importorskip("onnxscript")
    (out := tmp_path / name).write_text("mine")
    succeed(*COMMANDS[name], out)
    kept = [path.read_text() for path in tmp_path.glob("a.1.*")]
    assert kept == ([] if name in ("a.png", "a.gif") else ["mine"])
    assert out.read_bytes() != b"mine"


def test_save_takes_no_name_from_a_run_and_keeps_an_earlier_file(tmp_path):
    run, module = shutil.copytree(RUN, tmp_path / "run"), agents.new_module(width=8)
    for path in (*run.glob("checkpoints/*"), *run.glob("state/*")):
        with pytest.raises(InputError, match="belongs to a run"):
            agents.save(module, path)
        assert path.read_bytes() == (RUN / path.relative_to(run)).read_bytes()
    first = agents.save(module, tmp_path / "a.safetensors").read_bytes()
    with pytest.warns(UserWarning, match="is now"):
        agents.save(agents.new_module(width=16), tmp_path / "a.safetensors")
    assert (tmp_path / "a.1.safetensors").read_bytes() == first


def test_a_module_exports_as_it_is(tmp_path):
    pytest.importorskip("onnxscript")
    module = agents.new_module(width=8, features="discs")
    assert agents.export_onnx(module, tmp_path / "a.onnx", rules=False).stat().st_size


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
