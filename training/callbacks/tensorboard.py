"""TensorBoard events, when the `tensorboard` extra is installed."""

import math
import warnings
from importlib.util import find_spec
from typing import Any

from training.callbacks.base import Callback
from training.runs.run import Run


class TensorBoard(Callback):
    _writer: Any = None

    def on_start(self, run: Run) -> None:
        if find_spec("tensorboard"):
            from torch.utils.tensorboard import SummaryWriter

            done = max((row["iteration"] for row in run.metrics), default=0)
            try:
                self._writer = SummaryWriter(str(run.path / "tensorboard"), purge_step=done + 1)
            except UnicodeError:
                warnings.warn(
                    f"TensorBoard cannot write to {run}: its name is not UTF-8", stacklevel=1
                )

    def __call__(self, run: Run) -> None:
        row = run.metrics[-1] if self._writer else {}
        for name, value in row.items():
            if name != "iteration" and isinstance(value, int | float) and math.isfinite(value):
                self._writer.add_scalar(name, value, row["iteration"])

    def on_end(self, run: Run, error: BaseException | None = None) -> None:
        if self._writer:
            self._writer.close()
