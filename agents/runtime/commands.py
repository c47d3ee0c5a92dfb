"""What all commands share: argument parsing, a clean stop, and errors without a traceback."""

import errno
import io
import os
import select
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TextIO

import typer

from stackers_env.errors import InputError, printable

STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]

GameOption = Annotated[
    str | None,
    typer.Option(
        help="Such as 7x1x6, openspiel:othello or python:MODULE:NAME. A network knows its own."
    ),
]

TrustOption = Annotated[
    bool, typer.Option("--trust", help="Run the code that a saved run, sweep or checkpoint names.")
]

_USERS_ERRORS = (InputError, OSError, FloatingPointError, MemoryError)
_EXHAUSTED = ("can't start new thread", "can't allocate memory", "out of memory")  # RuntimeErrors
_NOBODY_READS = (errno.EPIPE, errno.EIO, errno.EINVAL)  # a pipe, a terminal, a pipe on Windows


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError | RuntimeError):
        return f"out of memory; try fewer workers or smaller sizes. {error}"
    return str(error)


def _is_the_users(error: Exception) -> bool:
    if isinstance(error, RuntimeError):
        return any(words in str(error) for words in _EXHAUSTED)
    return isinstance(error, _USERS_ERRORS)


class _Output:
    """A stream that, once nobody reads it, discards its text and acts as SIGTERM."""

    def __init__(self, stream: TextIO) -> None:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # for names in another encoding
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._guarded(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._guarded(self._stream.flush)

    def _guarded(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            if error.errno not in _NOBODY_READS:
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            signal.raise_signal(signal.SIGTERM)


def _watch_for_hang_up(descriptor: int) -> None:
    """A command may write nothing for hours, so it cannot wait for a write to fail."""
    poller = select.poll()
    poller.register(descriptor, 0)
    if any(event & (select.POLLHUP | select.POLLERR) for _, event in poller.poll()):
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _stop_on_signals() -> list[int]:
    """Each stops the command as Ctrl-C does. Returns the list of those that have come."""
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1 or number == signal.SIGINT:  # let the clean-up finish
            raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)
    return received


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {printable(str(message))}", file=sys.stderr)


def run(
    command: Callable[..., None], arguments: Sequence[str] | None = None, name: str | None = None
) -> None:
    """Run a function as the program, with its parameters as the command line."""
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.command()(command)
    received = _stop_on_signals()
    sys.stdout, sys.stderr = _Output(sys.stdout), _Output(sys.stderr)
    warnings.showwarning = _show_warning
    try:
        try:
            if hasattr(select, "poll"):
                threading.Thread(target=_watch_for_hang_up, args=[os.dup(1)], daemon=True).start()
            app(args=arguments, prog_name=name)
        finally:
            signal.signal(signal.SIGTERM, lambda number, _: received.append(number))  # it is over
            sys.stdout.flush()
    except (KeyboardInterrupt, SystemExit):
        if not received:
            raise
        sys.exit(128 + received[0])
    except Exception as error:
        if os.environ.get("STACKERS_TRACEBACK") or not _is_the_users(error):
            raise
        sys.exit(f"error: {printable(describe(error))}")
