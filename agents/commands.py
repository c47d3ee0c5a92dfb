"""What all commands share: argument parsing, and errors without a traceback."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

import typer

_USERS_ERRORS = (ValueError, OSError, FloatingPointError, MemoryError)


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory. {error}"
    return str(error)


def missing_extra(purpose: str, extra: str) -> ValueError:
    return ValueError(f"{purpose} needs an extra: pip install 'stackers[{extra}]'")


def _exit_on_signal(number: int, _frame: object) -> NoReturn:
    sys.exit(128 + number)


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
    signal.signal(signal.SIGTERM, _exit_on_signal)  # so that clean-up code runs
    try:
        app(args=arguments, prog_name=name)
    except _USERS_ERRORS as error:
        if os.environ.get("STACKERS_TRACEBACK"):
            raise
        sys.exit(f"error: {describe(error)}")
