"""Finds the object that `python:package.module:name` stands for."""

import os
import pkgutil
import sys
from collections.abc import Callable
from typing import Any


def import_callable(reference: str) -> Callable[..., Any]:
    name = reference.removeprefix("python:")
    if name.count(":") != 1:
        raise ValueError(f"{reference!r} should look like python:package.module:name")
    if os.getcwd() not in sys.path:
        # `python -m` looks in the current folder; an installed command does not.
        sys.path.append(os.getcwd())
    try:
        found: Callable[..., Any] = pkgutil.resolve_name(name)
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise ValueError(f"cannot load {reference}: {type(error).__name__}: {error}") from error
    if not callable(found):
        raise ValueError(f"{reference} is not callable")
    return found
