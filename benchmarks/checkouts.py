"""This checkout, and earlier commits of it."""

import io
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]


@contextmanager
def checked_out(commit: str) -> Iterator[Path]:
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    with (
        tempfile.TemporaryDirectory() as folder,
        tarfile.open(fileobj=io.BytesIO(archive)) as files,
    ):
        files.extractall(folder, filter="data")
        yield Path(folder)


def train(folder: Path, flags: str, checkout: Path = ROOT) -> Path:
    """By that checkout's own command. A run that is already finished is not trained again."""
    command = [sys.executable, "-m", "training.selfplay", "--run-dir", folder.resolve()]
    subprocess.run([*command, *flags.split()], cwd=checkout, stdout=subprocess.DEVNULL, check=True)
    return folder
