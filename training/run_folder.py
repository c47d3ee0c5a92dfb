"""A run's folder: who may write to it, and its config, metrics and checkpoints."""

import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from agents.network.checkpoint import Checkpoint
from stackers_env.files import UNFINISHED_SUFFIX, read_text, write_atomically
from training.config import Config
from training.config_files import to_toml

Row = dict[str, Any]
"""One line of `metrics.jsonl`."""

_MARK = "# The resolved config of a Stackers run.\n"
_MAX_METRICS_BYTES = 2**30


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / "config.toml"
        self.metrics_file = path / "metrics.jsonl"
        self.checkpoint_folder = path / "checkpoints"
        self.state_folder = path / "state"
        self._lock_file = path / ".lock"

    @property
    def holds_a_run(self) -> bool:
        if any(self.state_folder.glob("trainer-*.safetensors")):
            return True
        return self.config_file.is_file() and _MARK in read_text(self.config_file)

    def refuse_if_foreign(self) -> None:
        if not self.path.exists() or self.holds_a_run:
            return
        ours = {self._lock_file.name, self.config_file.name + UNFINISHED_SUFFIX, "lost+found"}
        if not self.path.is_dir() or any(item.name not in ours for item in self.path.iterdir()):
            raise ValueError(
                f"{self.path} holds something other than a Stackers run: "
                "give a new or empty folder as --run-dir"
            )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other trainers out. The system lifts the lock if this process dies."""
        self.refuse_if_foreign()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._lock_file).acquire(blocking=False)
        except Timeout:
            raise ValueError(f"another trainer is already running in {self.path}") from None
        with lock:
            yield

    def write_config(self, config: Config) -> None:
        write_atomically(self.config_file, (_MARK + to_toml(config)).encode())

    def read_metrics(self) -> list[Row]:
        """Every whole line. A kill or a full disk can leave half of one."""
        if not self.metrics_file.exists():
            return []
        rows = []
        for line in read_text(self.metrics_file, _MAX_METRICS_BYTES).split("\n"):
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                continue
            if isinstance(row, dict) and isinstance(row.get("iteration"), int):
                rows.append(row)
        return rows

    def append_metrics(self, row: Row) -> None:
        try:
            with self.metrics_file.open("a") as file:
                file.write(json.dumps(row) + "\n")
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.metrics_file)) from None

    def checkpoints(self) -> dict[int, Path]:
        """By iteration, oldest first."""
        paths = sorted(self.checkpoint_folder.glob("[0-9]" * 8 + ".safetensors"))
        return {int(path.stem): path for path in paths}

    def add_checkpoint(self, iteration: int, checkpoint: Checkpoint, limit: int) -> Path:
        """Past `limit`, thin out the others where they are densest, sparing early ones."""
        self.checkpoint_folder.mkdir(exist_ok=True)
        path = self.checkpoint_folder / f"{iteration:08}.safetensors"
        checkpoint.save(path)
        while len(paths := self.checkpoints()) > limit:
            ages = list(paths)
            neighbours = zip(ages, ages[1:], ages[2:], strict=False)
            _, crowded, _ = min(neighbours, key=lambda n: math.sqrt(n[2]) - math.sqrt(n[0]))
            paths[crowded].unlink()
        return path

    def roll_back(self, iteration: int) -> None:
        """Forget what was written after the saved state, since that work is done again."""
        kept = [row for row in self.read_metrics() if row["iteration"] <= iteration]
        write_atomically(self.metrics_file, "".join(json.dumps(r) + "\n" for r in kept).encode())
        for age, path in self.checkpoints().items():
            if age > iteration:
                path.unlink()
        for path in self.checkpoint_folder.glob(f"*{UNFINISHED_SUFFIX}"):
            path.unlink()
