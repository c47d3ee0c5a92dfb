import os
import subprocess
import sys
import zipfile

import pytest
from commandline import ROOT


def test_the_wheel_trains_and_plays_anywhere(tmp_path):
    build = pytest.importorskip("hatchling.builders.wheel")
    (wheel,) = build.WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert (site / "agents/web/static/index.html").is_file()

    def python(*arguments):
        variables = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)

    assert str(site) in python("-c", "import training; print(training.__file__)")
    python("-m", "training.selfplay", "--config", "smoke")
    specs = ["runs/smoke,sims=4", "pretrained,sims=4"]
    assert "Elo" in python("-m", "training.evaluate", *specs, "--games", "2")
