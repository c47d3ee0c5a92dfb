"""Trains one run of a sweep on a Ray cluster. No disk is shared, so its folder travels."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from agents.runtime.machine import code_digest
from stackers_env.errors import InputError
from stackers_env.io.outputs import write_atomically
from training.api import Callbacks, train
from training.callbacks import Callback
from training.config import Config
from training.play.cluster import RayError, check_version, ray
from training.runs.folder import RunFolder
from training.runs.run import Run

Files = dict[str, bytes]

SITTING_SECONDS = 120.0
"""A run's folder is sent back this often, so a lost node or a stopped sweep loses no more."""


_on_gpus: set[Path] = set()  # the runs that now have a share of a GPU
_on_gpus_lock = threading.Lock()


class _PauseError(Exception):
    """Unlike `run.stop()`, it saves the run without ending it with a rating."""


class _Sitting(Callback):
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def on_start(self, run: Run) -> None:
        self._end = time.perf_counter() + self._seconds

    def __call__(self, run: Run) -> None:
        if time.perf_counter() > self._end:
            raise _PauseError


def _read(folder: Path) -> Files:
    """In the order that they were written, which is the order that survives a crash."""
    paths = [path for path in folder.rglob("[!.]*") if path.is_file()]
    paths.sort(key=lambda path: path.stat().st_mtime_ns)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _write(folder: Path, files: Files, before: Files) -> None:
    for name, data in files.items():
        if before.get(name) != data:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / name, data)
    for name in before.keys() - files.keys():
        (folder / name).unlink()


def _sit(
    config: Config,
    name: str,
    files: Files,
    seconds: float,
    code: str,
    trust: bool,
    callbacks: Callbacks,
) -> tuple[Files, bool]:
    """On a node. Returns the run's folder, and whether it is finished."""
    check_version(code)
    with TemporaryDirectory() as temporary:
        _write(folder := Path(temporary, name), files, {})
        with suppress(_PauseError):
            train(config, folder, [*callbacks, _Sitting(seconds)], progress=False, trust=trust)
            return _read(folder), True
        return _read(folder), False


@contextmanager
def gpu_share(config: Config, path: Path, nodes: list[dict[str, float]]) -> Iterator[float]:
    """How much of a GPU a run should ask for. `nodes` has the resources of each node.

    Ray hides the GPUs from a task that asks for none, and keeps a task that asks for one off the
    other nodes. So runs ask only until the cores of the nodes with GPUs are taken.
    """
    hosts = [node for node in nodes if node.get("GPU") and node.get("CPU", 0) >= config.workers]
    slots = [node["CPU"] // config.workers for node in hosts]
    with _on_gpus_lock:
        has_room = len(_on_gpus) < sum(slots)
        if hosts and (config.device.startswith("cuda") or (config.device == "auto" and has_room)):
            _on_gpus.add(path)
    try:
        if path in _on_gpus:
            sharers = max(math.ceil(n / node["GPU"]) for n, node in zip(slots, hosts, strict=True))
            yield math.floor(1000 / sharers) / 1000
        else:
            yield 0
    finally:
        _on_gpus.discard(path)


def train_on_ray(
    config: Config, path: Path, trust: bool, abandoned: threading.Event, callbacks: Callbacks
) -> None:
    sit, is_finished = ray.remote(num_cpus=config.workers)(_sit), False
    code = code_digest()
    with RunFolder(path).claimed():
        while not is_finished:
            before = _read(path)
            nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
            with gpu_share(config, path, nodes) as gpus:
                job = sit.options(num_gpus=gpus).remote(
                    config, path.name, before, SITTING_SECONDS, code, trust, callbacks
                )
                while not ray.wait([job], timeout=0.1)[0]:
                    if abandoned.is_set():
                        return ray.cancel(job, force=True)
            try:
                files, is_finished = ray.get(job)
            except RayError as error:
                raise InputError(str(error).strip().splitlines()[-1]) from None
            _write(path, files, before)
