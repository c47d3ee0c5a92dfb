"""What training shows: a live panel on a terminal or in a notebook, and plain lines elsewhere."""

import math
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager
from statistics import fmean
from typing import Any

from numba.core import event
from rich.console import Console, Group, RenderableType
from rich.jupyter import JupyterMixin
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from stackers_env.errors import printable
from training.callbacks.base import Callback
from training.evaluation.statistics import interval_text
from training.runs.metrics import Row, own_numbers
from training.runs.run import LiveRun, Run

_SECONDS_BETWEEN_LINES = 10
_SECONDS_BETWEEN_FRAMES = 0.5
_SECONDS_BEFORE_ADVICE = 15
_LONG_WAIT = 0.2  # of the time
_PARTS = {
    "stackers_env.games": "the rules",
    "agents.network.backprop": "the learner",
    "agents.search": "the search",
    "agents.classic": "the monitor's opponent",
    "agents.ladder": "the rating ladder",
}
_TITLES = {"policy_loss": "policy loss", "value_loss": "value loss"}


def is_notebook() -> bool:
    return Console().is_jupyter


def say(text: str) -> None:
    print(text, flush=True)


class _CompileNotes(event.Listener):
    def __init__(self) -> None:
        self._parts: set[str] = set()

    def on_start(self, compiling: Any) -> None:
        module = compiling.data["dispatcher"].__module__
        part = next((words for name, words in _PARTS.items() if module.startswith(name)), None)
        if part and part not in self._parts:
            once = "" if self._parts else " A machine does this once, in about half a minute."
            self._parts.add(part)
            say(f"Compiling {part}.{once}")

    def on_end(self, compiling: Any) -> None:
        pass


def compiling_shown() -> AbstractContextManager[object]:
    notes: AbstractContextManager[object] = event.install_listener("numba:compile", _CompileNotes())
    return notes


def _clock(seconds: float) -> str:
    minutes, second = divmod(max(0, round(seconds)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"


class Display(Callback):
    def __init__(self, changes: Iterable[str] = ()) -> None:
        """`changes` are those that this call makes to a saved run's settings."""
        self._changes = list(changes)
        self._console = Console()
        self._live: Live | None = None
        self._cell: Any = None
        self._shown_at = -math.inf
        self._waits: list[Row] | None = []  # until the advice is given

    def on_start(self, run: Run) -> None:
        assert isinstance(run, LiveRun)
        config, done = run.config, run.progress.iteration
        if run.is_finished:
            say(f"{run} is already finished. Raise --minutes or --iterations to extend it.")
        else:
            action = f"Resuming after iteration {done}" if run.progress.seconds else "Training"
            say(
                f"{action} in {run}, on {run.device}: self-play in {config.selfplay.precision}, "
                f"learning in {config.learning.precision}."
            )
            for change in self._changes:
                say(f"Changing {printable(change)}.")
            if config.is_plain:
                say(f"Playing {config.game} with the plain search, which is in Python.")
            if not config.search.simulations and config.learning.loss == "default":
                say("With no search, the default loss improves only the values.")
            if config.monitor.games:
                say("At the end it is measured, which takes minutes if its network is slow.")
        self._share_done = 0.0
        self._config, self._updated_at = config, time.perf_counter()
        self._latest: Row = {"seconds": run.progress.seconds}
        if self._console.is_jupyter:  # where rich's `Live` would need ipywidgets
            from IPython.display import display

            self._cell = display(self._panel(), display_id=True)
        elif self._console.is_terminal:
            self._live = Live(console=self._console, get_renderable=self._panel)
            self._live.start()

    def __call__(self, run: Run) -> None:
        assert isinstance(run, LiveRun)
        self._share_done = run.progress.share_done(self._config)
        self._latest, self._updated_at = self._latest | run.metrics[-1], time.perf_counter()
        gap = _SECONDS_BETWEEN_FRAMES if self._cell else _SECONDS_BETWEEN_LINES
        if self._updated_at - self._shown_at >= gap:
            self._show()
        self._advise(self._latest)

    def _advise(self, row: Row) -> None:
        if self._waits is None or not self._config.search.simulations:
            return
        self._waits.append(row)
        if row["seconds"] - self._waits[0]["seconds"] < _SECONDS_BEFORE_ADVICE:
            return
        share, self._waits = fmean(row["waiting_share"] for row in self._waits), []
        if share > _LONG_WAIT:
            self._waits = None
            simulations = round(self._config.search.simulations / max(1 - share, 0.1))
            say(
                f"The workers wait for the learner {share:.0%} of the time. To use them, raise "
                f"search.simulations to about {simulations:,}, or lower learning.reuse."
            )

    def on_end(self, run: Run, error: BaseException | None = None) -> None:
        assert isinstance(run, LiveRun)
        if "iteration" in self._latest and self._shown_at < self._updated_at:
            self._show()
        if self._live:
            self._live.stop()
        if not error:
            zero = printable([*self._config.monitor.anchors, "random"][0])
            for row in (row for row in run.metrics[-1:] if "rating" in row):
                say(
                    f"Rating at sims={self._config.monitor.simulations}: {row['rating']:.0f} "
                    f"({interval_text(row['rating_low'], row['rating_high'])}), where {zero} is 0"
                )
            say(f"Checkpoint: {run.checkpoints[-1]}")
            if not run.is_finished:
                say("Stopped and saved. The same command resumes the run.")

    def _show(self) -> None:
        self._shown_at = time.perf_counter()
        if self._cell:
            self._cell.update(self._panel())
        elif not self._live:
            say(" | ".join(f"{name} {value}" for name, value in self._facts().items()))

    def _times(self) -> tuple[float, float]:
        """The seconds so far, and those that the whole run should take."""
        row, config = self._latest, self._config
        total = 60 * config.minutes or math.inf
        if self._share_done:
            total = min(total, row["seconds"] / self._share_done)
        return row["seconds"] + time.perf_counter() - self._updated_at, total

    def _facts(self) -> dict[str, str]:
        row, (elapsed, total) = self._latest, self._times()
        facts = {"time left": _clock(total - elapsed) if total < math.inf else "unknown"}
        if "iteration" in row:
            facts["iteration"] = f"{row['iteration']:,}"
            facts["games"] = f"{row['games']:,}"
            facts["simulations/s"] = f"{row['simulations_per_second']:,.0f}"
        for name, value in own_numbers(row).items():
            facts[_TITLES.get(name, printable(name))] = f"{value:#.4g}"
        if "rating" in row:
            facts["rating"] = f"{row['rating']:.0f}"
        if "score" in row:
            facts[f"score against {row.get('baseline', 'the baseline')}"] = f"{row['score']:.0%}"
        if "error_rate" in row:
            facts["errors"] = f"{row['error_rate']:.1%}"
        return facts

    def _panel(self) -> RenderableType:
        elapsed, total = self._times()
        table = Table.grid(padding=(0, 2))
        table.add_column(style="dim")
        table.add_column(style="bold", justify="right")
        for name, value in self._facts().items():
            table.add_row(Text(name), value)
        return _Panel(ProgressBar(1, elapsed / max(total, 1e-9), width=48), Text(), table)


class _Panel(Group, JupyterMixin):
    pass
