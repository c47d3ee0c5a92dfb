"""A run, as users and their callbacks see it."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import SupportsFloat

from agents import Agent, load
from agents.network.checkpoint import Checkpoint
from agents.players.spec import as_text, load_network
from agents.runtime.commands import STOP_SIGNALS
from stackers_env.errors import InputError
from stackers_env.io.files import StrPath
from stackers_env.io.imports import own
from training.config import Config
from training.config.files import make_config
from training.runs.folder import RunFolder
from training.runs.metrics import TRAINERS_NAMES, Row, append_row, write_rows
from training.runs.progress import Progress

_PATIENCE_SECONDS = 3  # after which a second Ctrl-C acts at once, for a callback that hangs


class _Abandoned(BaseException):
    """Ends an `interruptible` block. A match would take an `Exception` for a forfeit."""


class Run:
    """A run folder. It stands for its `path` wherever a path or an agent's spec is taken.

    With `trust`, its `agent` may import the code that the run names.
    """

    def __init__(self, path: StrPath, trust: bool = False) -> None:
        self.path, self.trust = Path(path).expanduser(), trust
        self._folder = RunFolder(self.path)
        if not self._folder.holds_a_run:
            raise InputError(f"{self.path} is not a run folder")

    @property
    def config(self) -> Config:
        """Its settings, with the precisions that were chosen."""
        keys = self._folder.read_config()
        return make_config({k: own(value) for k, value in keys.items()} if self.trust else keys)

    @property
    def metrics(self) -> list[Row]:
        """A dict for each iteration, oldest first. In a callback, the last has just ended."""
        return self._folder.read_metrics()

    @property
    def checkpoints(self) -> list[Path]:
        """The networks that were saved, oldest first. The first is untrained."""
        return list(self._folder.checkpoints().values())

    def agent(self, options: str = "", seed: int | None = None, *, trust: bool = False) -> Agent:
        """Its newest network, with a spec's options such as `sims=64,solve=off`.

        In a callback that is this iteration's network, which may not have been saved.
        """
        spec = f"{self.path.absolute()},{options}".rstrip(",")
        return load(spec, seed, trust=trust or self.trust)

    def stop(self) -> None:
        """Make `train` save and return. A callback, or a thread that it tells, may call this."""
        raise InputError("stop() is for the run that a callback is given")

    def log(self, **values: SupportsFloat | str) -> None:
        """From a callback, add figures to this iteration's metrics, display and report."""
        raise InputError("log() is for a callback, at the end of an iteration")

    def __fspath__(self) -> str:
        return as_text(self.path)

    __str__ = __fspath__

    def __repr__(self) -> str:
        last = (self.metrics or [{}])[-1]
        iterations, games, seconds = (last.get(k, 0) for k in ("iteration", "games", "seconds"))
        return f"<Run {self.path}: {iterations:,} iterations, {games:,} games, {seconds:,.0f} s>"


class LiveRun(Run):
    """A run that this process trains, or has trained."""

    def __init__(
        self, folder: RunFolder, config: Config, device: str, progress: Progress, newest: Checkpoint
    ) -> None:
        super().__init__(folder.path, trust=True)  # `train` has checked the code that it names
        self.device, self.progress, self.is_stopping = device, progress, False
        self.is_interrupted = self._is_interruptible = False
        self._config, self._newest = config, newest
        self._rows: list[Row] | None = folder.read_metrics()
        self._is_recording = False

    @property
    def config(self) -> Config:
        return self._config

    @property
    def metrics(self) -> list[Row]:
        return super().metrics if self._rows is None else list(self._rows)

    @property
    def is_finished(self) -> bool:
        return self.progress.is_finished(self._config)

    def agent(self, options: str = "", seed: int | None = None, *, trust: bool = False) -> Agent:
        return load_network(self._newest, str(self), options, seed)

    def stop(self) -> None:
        self.is_stopping = True

    @contextmanager
    def stopping_on_signals(self) -> Iterator[None]:
        """A signal only stops the run, so that the trainer can save. It is then sent again."""
        caught: list[tuple[int, float]] = []

        def interrupt(number: int, _frame: object) -> None:
            caught.append((number, time.perf_counter()))
            self.is_stopping = self.is_interrupted = True
            if number == signal.SIGINT and caught[-1][1] - caught[0][1] > _PATIENCE_SECONDS:
                caught.clear()
                raise KeyboardInterrupt
            if self._is_interruptible:
                self._is_interruptible = False
                raise _Abandoned

        is_main_thread = threading.current_thread() is threading.main_thread()
        with ExitStack() as restore:
            for number in STOP_SIGNALS if is_main_thread else ():
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    restore.callback(signal.signal, number, signal.signal(number, interrupt))
            yield
        if caught:
            signal.raise_signal(caught[0][0])

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """A signal leaves the block at once. It is for work that may hang, and need not finish."""
        with suppress(_Abandoned):
            try:
                self._is_interruptible = True
                yield
            finally:
                self._is_interruptible = False

    def log(self, **values: SupportsFloat | str) -> None:
        if not (self._rows and self._is_recording):
            return super().log()
        if taken := sorted(TRAINERS_NAMES & values.keys()):
            raise InputError(f"{taken[0]} is the name of a built-in metric")
        self._rows[-1] |= {
            k: v if isinstance(v, str | int) else float(v) for k, v in values.items()
        }

    @contextmanager
    def recording(self, row: Row, newest: Checkpoint) -> Iterator[None]:
        """The row is written once the callbacks have added to it."""
        assert self._rows is not None
        self._rows.append(row)
        self._newest, self._is_recording = newest, True
        try:
            yield
        finally:
            self._is_recording = False
            append_row(self._folder.metrics_file, row)

    @contextmanager
    def amending(self, figures: Row) -> Iterator[None]:
        """Add to the last row, once training is over. A run too short for any gets a row 0."""
        counts = {key: getattr(self.progress, key) for key in ("iteration", "seconds", "games")}
        *earlier, last = self.metrics or [counts]
        self._rows, self._is_recording = [*earlier, last | figures], True
        try:
            yield
        finally:
            self._is_recording = False
            write_rows(self._folder.metrics_file, self._rows)

    def close(self) -> None:
        """From now on `metrics` reads the file, as a later call of `train` may add to it."""
        self._rows = None
