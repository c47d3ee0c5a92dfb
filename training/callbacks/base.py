"""Callbacks that need to know when training begins and ends."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager

from training.runs.run import Run


class Callback:
    """Any function of the `Run` is a callback. Subclass this to hear of the start and end too."""

    def on_start(self, run: Run) -> None:
        """Called once the run is set up or resumed, before its clock starts."""

    def __call__(self, run: Run) -> None:
        """Called after each iteration, whose figures are `run.metrics[-1]`.

        If the run's last measurement comes after that, it is called once more to see it.
        """

    def on_end(self, run: Run, error: BaseException | None = None) -> None:
        """Called when training is over, however it ended. A subclass may leave out `error`."""


@contextmanager
def watching(callback: Callback, run: Run) -> Iterator[None]:
    def end(error: BaseException | None) -> None:
        wants_error = len(inspect.signature(callback.on_end).parameters) > 1
        callback.on_end(run, *[error] if wants_error else [])

    callback.on_start(run)
    try:
        yield
    except BaseException as error:
        end(error)
        raise
    end(None)
