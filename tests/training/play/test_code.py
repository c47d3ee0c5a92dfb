"""A node is refused if any of the code behind its worker differs from the trainer's."""

import shutil
import sys

import pytest
from commandline import ROOT

from training.play import code

WORKER = "training.play.cluster"
PACKAGES = "stackers_env", "agents", "training"


def test_it_covers_every_module_whose_names_the_worker_can_reach():
    covered = code.sources_behind(WORKER).keys()
    assert covered >= {"stackers_env.games.chains", "stackers_env.kernels.lanes"}
    assert covered >= {"training.learning.games", "training.play.worker"}
    for name in covered & sys.modules.keys():
        for value in vars(sys.modules[name]).values():
            home = str(getattr(value, "__module__", ""))
            assert home in covered or home.partition(".")[0] not in PACKAGES, name


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    root, others = tmp_path_factory.mktemp("node"), shutil.ignore_patterns("*.pyc", "*.safetensors")
    for package in PACKAGES:
        shutil.copytree(ROOT / package, root / package, ignore=others)
    return root


@pytest.mark.parametrize(
    "file",
    [
        "stackers_env/games/chains.py",
        "stackers_env/kernels/lanes.py",
        "agents/search/compiled/selection.py",
        "agents/network/modules.py",  # which is imported inside a function
        "training/learning/games.py",
    ],
)
def test_an_edit_to_a_module_changes_the_digest(file, copy):
    before = code.playing_code.__wrapped__(WORKER, copy)
    with (copy / file).open("a") as source:
        source.write("EDITED = True\n")
    assert code.playing_code.__wrapped__(WORKER, copy) != before


def test_other_line_endings_are_the_same_code(copy):
    before = code.playing_code.__wrapped__(WORKER, copy)
    file = copy / "training/play/worker.py"
    file.write_text(file.read_text("utf-8"), "utf-8", newline="\r\n")
    assert code.playing_code.__wrapped__(WORKER, copy) == before
