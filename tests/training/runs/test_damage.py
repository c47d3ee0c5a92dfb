"""Any one file of a run may be missing, cut or zeroed, and strays may lie among them."""

import errno
import os
import shutil
import sys
import time
import warnings

import numpy as np
import pytest
from commandline import succeed

import training
from agents.network.checkpoint import checkpoints_in, find_checkpoint
from training.runs.saved_state import StateStore, under

KEYS = {"workers": 1, "monitor.games": 0, "search.simulations": 2, "network.width": 8}
DAMAGES = {
    "missing": lambda path, _: path.unlink(),
    "cut": lambda path, data: path.write_bytes(data[: len(data) * 2 // 3]),
    "zeroed": lambda path, data: path.write_bytes(bytes(len(data))),
    "start zeroed": lambda path, data: path.write_bytes(bytes(512) + data[512:]),
    "zeros at the end": lambda path, data: path.write_bytes(data[:-9] + bytes(100)),
}


def sitting(folder, iterations):
    """Stopped short of its end, so that no time goes on a report."""

    def stop(run):
        if run.metrics[-1]["iteration"] >= iterations:
            run.stop()

    source, keys = (None, {}) if folder.exists() else ("smoke", KEYS | {"iterations": 100})
    return training.train(source, folder, [stop], overrides=keys)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damage") / "run"
    for iterations in (1, 2, 3):
        run = sitting(folder, iterations)
    return run


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_run_survives_damage_to_any_one_file(original, damage, tmp_path):
    files = [
        p for p in original.path.rglob("*.*") if p.suffix in (".toml", ".jsonl", ".safetensors")
    ]
    assert len(files) == 2 + 4 + 2 + 3  # with checkpoints, states and samples
    for number, file in enumerate(files):
        folder = shutil.copytree(original, tmp_path / str(number))
        DAMAGES[damage](folder / file.relative_to(original), file.read_bytes())
        with pytest.warns(UserWarning, match=f"({file.name}|trainer files).* lost"):
            run = sitting(folder, 5)
        assert run.metrics[-1]["iteration"] == 5
        assert run.config == original.config
        with warnings.catch_warnings(action="error"):
            assert StateStore(folder / "state").load().header["progress"]["iteration"] == 5


def test_only_the_damaged_positions_leave_the_window(original, tmp_path):
    folder = shutil.copytree(original, tmp_path / "run")
    middle = sorted(folder.glob("state/samples-*"))[1]
    first, end = map(int, middle.stem.split("-")[1:])
    (store := StateStore(folder / "state")).load()
    pieces = list(store.pieces(original.config))
    with np.load(training.export_samples(folder, tmp_path / "a.npz")) as data:
        before, count = (len(under("headers", piece)["length"]) for piece in pieces[:2])
        is_lost = (before <= data["game_ids"]) & (data["game_ids"] < before + count)
        expected = data["observations"][~is_lost]
    middle.write_bytes(b"")
    with pytest.warns(UserWarning, match=f"{end - first} positions lost"):
        sitting(folder, 4)
    with np.load(training.export_samples(folder, tmp_path / "b.npz")) as data:
        assert (data["observations"][: len(expected)] == expected).all()


def test_a_mistake_in_an_edited_config_is_not_taken_for_damage(original, tmp_path):
    config = shutil.copytree(original, tmp_path / "run") / "config.toml"
    config.write_text(config.read_text().replace("reuse = 3.0", "reuse = 3,5"))
    with pytest.raises(ValueError, match="not valid TOML"):
        sitting(config.parent, 4)
    assert "3,5" in config.read_text()


def test_stray_files_are_ignored_and_left_alone(original, tmp_path):
    folder = shutil.copytree(original, tmp_path / "run")
    names = ["checkpoints/best", "checkpoints/._00000001", "state/trainer-copy", "state/samples-x"]
    strays = [folder / f"{name}.safetensors" for name in names]
    for stray in strays:
        stray.write_bytes(b"mine")
    run = sitting(folder, 4)
    assert find_checkpoint(folder).stem == "00000004"
    assert checkpoints_in(folder) == run.checkpoints
    assert all(stray.exists() for stray in strays)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_folder_may_have_a_name_in_latin_1(original, tmp_path):
    folder = shutil.copytree(original, tmp_path / os.fsdecode(b"caf\xe9"))
    assert "report.html" in succeed("report", folder)
    assert "Resuming" in succeed("train", "--run-dir", folder, "--iterations", 4)


def test_a_disk_without_locks_admits_one_trainer(original, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOSYS, "Function not implemented")

    def second_trainer(run):
        with pytest.raises(ValueError, match="already running"):
            training.train(None, run)

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    folder = shutil.copytree(original, tmp_path / "run")
    run = training.train(None, folder, [second_trainer], overrides={"iterations": 4})
    assert len(run.metrics) == 4


def test_a_clock_that_ticks_as_slowly_as_windows_is_enough(tmp_path, monkeypatch):
    exact = time.perf_counter
    monkeypatch.setattr(time, "perf_counter", lambda: exact() // 0.5 * 0.5)
    assert len(sitting(tmp_path / "run", 4).metrics) == 4
