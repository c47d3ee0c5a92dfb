"""A run's folder: who may write to it, and its config, metrics and checkpoints."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agents.network.checkpoint import FORMAT, NUMBERED, Checkpoint
from agents.runtime.archive import DamagedFileError
from stackers_env.errors import InputError
from stackers_env.io.files import read_text
from stackers_env.io.locks import LOCK_FILES, locked
from stackers_env.io.outputs import UNFINISHED_SUFFIX, as_json, discard, write_atomically
from training.config import Config
from training.config.files import RUN_MARK, Keys, read_keys, to_toml
from training.runs import migrations
from training.runs.metrics import Row, read_rows, write_rows
from training.runs.saved_state import StateStore

_SYSTEMS_FILES = {"lost+found", ".DS_Store", "Thumbs.db", "desktop.ini"}


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / "config.toml"
        self.metrics_file = path / "metrics.jsonl"
        self.checkpoint_folder = path / "checkpoints"
        self.state_folder = path / "state"
        self.states = StateStore(self.state_folder)

    @property
    def holds_a_run(self) -> bool:
        if any(self.state_folder.glob("trainer-*.safetensors")):
            return True
        return RUN_MARK in self._config_text()

    def _config_text(self) -> str:
        with suppress(OSError, InputError):
            return read_text(self.config_file)
        return ""

    def refuse_if_foreign(self) -> None:
        if not self.path.exists() or self.holds_a_run:
            return
        ours = {*LOCK_FILES, self.config_file.name + UNFINISHED_SUFFIX, *_SYSTEMS_FILES}
        if not self.path.is_dir() or any(item.name not in ours for item in self.path.iterdir()):
            raise InputError(
                f"{self.path} holds something other than a Stackers run: "
                "give a new or empty folder as --run-dir"
            )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other trainers out."""
        self.refuse_if_foreign()
        with locked(self.path, "trainer"):
            yield

    def write_config(self, config: Config) -> None:
        write_atomically(self.config_file, (RUN_MARK + to_toml(config)).encode())

    def write_versions(self, versions: list[Row]) -> None:
        """A copy for people to read. The saved state has the original."""
        record = {"format_version": 1, "versions": versions}
        write_atomically(self.path / "versions.json", as_json(record))

    def read_config(self) -> Keys:
        return migrations.run_config(read_keys(self.config_file))

    def edited_config(self, saved: Keys | None) -> Keys:
        """Users may edit the file, so a mistake in it is an error. Damage gives way to `saved`."""
        if not saved:
            return read_keys(self.config_file) if self.config_file.exists() else {}
        text, written = self._config_text(), RUN_MARK + to_toml(saved)
        is_cut = written.startswith(text) and text.strip() != written.strip()
        if not is_cut:
            try:
                return read_keys(self.config_file)
            except InputError as error:
                if RUN_MARK in text and "\0" not in text:
                    raise InputError(f"{error}. Mend it, or delete it to undo your edits") from None
        warnings.warn(
            f"{self.config_file} is missing or damaged, and any edits to it are lost. "
            "Going on with the settings in the saved state.",
            stacklevel=1,
        )
        return {}

    def read_metrics(self) -> list[Row]:
        return read_rows(self.metrics_file)

    def checkpoints(self) -> dict[int, Path]:
        """By iteration, oldest first."""
        return {int(path.stem): path for path in sorted(self.checkpoint_folder.glob(NUMBERED))}

    def check_checkpoints(self, expected: list[int], limit: int) -> None:
        """Warn of lost checkpoints, and rename damaged ones so that nothing plays them."""
        present = self.checkpoints()
        missing = sorted(set(expected) - set(present)) if len(present) < limit else []
        problems = [f"{self._checkpoint_file(iteration)} is missing" for iteration in missing]
        for path in present.values():
            try:
                FORMAT.read(path)
            except DamagedFileError as error:
                problems.append(str(error))
                path.replace(path.with_suffix(".damaged"))
        for problem in problems:
            warnings.warn(f"{problem}. That checkpoint is lost; the run is not.", stacklevel=1)

    def _checkpoint_file(self, iteration: int) -> Path:
        return self.checkpoint_folder / f"{iteration:08}.safetensors"

    def add_checkpoint(self, iteration: int, checkpoint: Checkpoint, limit: int) -> Path:
        """Past `limit`, delete others where they are densest. Early ones may stay closer."""
        self.checkpoint_folder.mkdir(exist_ok=True)
        write_atomically(self._checkpoint_file(iteration), checkpoint.to_bytes())
        paths = self.checkpoints()
        while len(ages := list(paths)) > limit:
            neighbours = zip(ages, ages[1:], ages[2:], strict=False)
            _, crowded, _ = min(neighbours, key=lambda n: math.sqrt(n[2]) - math.sqrt(n[0]))
            discard(paths.pop(crowded))
        return paths[iteration]

    def roll_back(self, iteration: int) -> None:
        """Forget what was written after the saved state, since that work is done again."""
        rows = self.read_metrics()
        kept = [row for row in rows if row["iteration"] <= iteration]
        lines = self.metrics_file.read_bytes().split(b"\n") if self.metrics_file.exists() else [b""]
        is_damaged = lines[-1] != b"" or len(lines) != len(rows) + 1 or b"\0" in b"".join(lines)
        if is_damaged or len(kept) < iteration:
            warnings.warn(
                f"{self.metrics_file} is missing or damaged: the figures of "
                f"{max(0, iteration - len(kept))} of {iteration} iterations are lost.",
                stacklevel=1,
            )
        if is_damaged or kept != rows or not rows:
            write_rows(self.metrics_file, kept)
        for age, path in self.checkpoints().items():
            if age > iteration:
                discard(path)
        for path in self.checkpoint_folder.glob(f"*{UNFINISHED_SUFFIX}"):
            discard(path)
