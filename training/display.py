"""What training shows: a live panel on a terminal, and plain lines anywhere else."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from training.config import Config
from training.run_folder import Row

_SECONDS_BETWEEN_LINES = 10


def say(text: str) -> None:
    print(text, flush=True)


def _clock(seconds: float) -> str:
    minutes, second = divmod(max(0, round(seconds)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"


class Display:
    def __init__(self, config: Config, seconds: float) -> None:
        self._config = config
        self._console = Console()
        self._latest: Row = {"seconds": seconds}
        self._updated_at = time.monotonic()
        self._printed_at = -math.inf

    @contextmanager
    def shown(self) -> Iterator[None]:
        if self._console.is_terminal:
            with Live(console=self._console, get_renderable=self._panel, refresh_per_second=2):
                yield
        else:
            yield
            if "iteration" in self._latest and self._printed_at < self._updated_at:
                self._print_line()

    def update(self, row: Row) -> None:
        self._latest = self._latest | row
        self._updated_at = time.monotonic()
        is_due = self._updated_at - self._printed_at >= _SECONDS_BETWEEN_LINES
        if is_due and not self._console.is_terminal:
            self._print_line()

    def _print_line(self) -> None:
        self._printed_at = time.monotonic()
        say(" | ".join(f"{name} {value}" for name, value in self._facts().items()))

    def _times(self) -> tuple[float, float]:
        """The seconds so far, and those that the whole run should take."""
        row, config = self._latest, self._config
        total = 60 * config.minutes or math.inf
        if config.iterations and "iteration" in row:
            total = min(total, row["seconds"] * config.iterations / row["iteration"])
        return row["seconds"] + time.monotonic() - self._updated_at, total

    def _facts(self) -> dict[str, str]:
        row, (elapsed, total) = self._latest, self._times()
        facts = {"time left": _clock(total - elapsed) if total < math.inf else "unknown"}
        if "iteration" in row:
            facts["iteration"] = f"{row['iteration']:,}"
            facts["games"] = f"{row['games']:,}"
            facts["simulations/s"] = f"{row['simulations_per_second']:,.0f}"
            facts["policy loss"] = f"{row['policy_loss']:.3f}"
            facts["value loss"] = f"{row['value_loss']:.3f}"
        if "score" in row:
            facts[f"score against {self._config.monitor.baseline}"] = f"{row['score']:.0%}"
            facts["errors"] = f"{row['error_rate']:.1%}"
        return facts

    def _panel(self) -> RenderableType:
        elapsed, total = self._times()
        table = Table.grid(padding=(0, 2))
        table.add_column(style="dim")
        table.add_column(style="bold", justify="right")
        for name, value in self._facts().items():
            table.add_row(Text(name), value)
        return Group(ProgressBar(1, elapsed / total, width=48), Text(), table)
