"""The wheel, outside the checkout and beside a user's own folders."""

import os
import subprocess
import sys
import zipfile

import pytest
from commandline import ROOT

MY_AGENT = "def act(board):\n    return board.legal_moves[0]\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    build, folder = pytest.importorskip("hatchling.builders.wheel"), tmp_path_factory.mktemp("site")
    (wheel,) = build.WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture
def python(site, tmp_path):
    def run(*arguments):
        variables = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)

    for name in ("agents/my.py", "agents/base.py", "training/my.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(MY_AGENT)
    return run


def test_the_wheel_trains_and_plays_anywhere(python, site):
    assert (site / "agents/ui/web/static/index.html").is_file()
    assert str(site) in python("-c", "import training; print(training.__file__)")
    python("-m", "training.selfplay", "--config", "smoke")
    specs = ["runs/smoke,sims=4", "pretrained,sims=4", "python:agents.my:act"]
    assert "Elo" in python("-m", "training.evaluate", *specs, "--games", "2")


def test_a_users_folders_import_beside_ours(python):
    code = (
        "import agents.my, training.my; from agents.base import act; print(agents.load('random'))"
    )
    assert python("-c", code) == "agents.load('random')\n"


def test_the_command_works_where_a_users_packages_hide_ours(python, tmp_path):
    for package in ("agents", "training"):
        (tmp_path / package / "__init__.py").touch()
    output = python("-m", "stackers_env", "evaluate", "python:agents.my:act", "random", "--games=2")
    assert "Elo" in output
    assert "forfeit" not in output


def test_only_the_users_errors_lose_their_traceback():
    def error_output(kind):
        code = "from agents.runtime.commands import run; from stackers_env import InputError\n"
        code += f"def main(): raise {kind}('why')\nrun(main)"
        return subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True).stderr

    assert error_output("InputError").strip() == b"error: why"
    assert b"Traceback" in error_output("ValueError")
