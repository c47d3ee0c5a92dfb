"""Callbacks that need to know when a sitting begins and ends."""

from collections.abc import Iterator
from contextlib import contextmanager

from training.runs.run import Run


class Callback:
    """Any function of the `Run` is a callback. Subclass this to hear of the start and end too."""

    def on_start(self, run: Run) -> None:
        """Called once the run is set up or resumed, before its clock starts."""

    def __call__(self, run: Run) -> None:
        """Called after each iteration, whose figures are `run.metrics[-1]`."""

    def on_end(self, run: Run, error: BaseException | None) -> None:
        """Called when training is over, however it ended."""


@contextmanager
def watching(callback: Callback, run: Run) -> Iterator[None]:
    callback.on_start(run)
    try:
        yield
    except BaseException as error:
        callback.on_end(run, error)
        raise
    callback.on_end(run, None)
