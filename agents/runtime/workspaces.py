"""Scratch memory that lets one object serve many threads."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

Workspace = TypeVar("Workspace")


class Workspaces(Generic[Workspace]):
    """Each caller borrows a workspace of its own, which is kept for the next.

    A thread gets back the one that it had last if that is idle, as its tree may be of use again.
    There is no lock, so a fork cannot inherit one that is held. A copy or a pickle starts empty.
    """

    def __init__(self, make: Callable[[], Workspace]) -> None:
        self._make = make
        self._idle: dict[int, Workspace] = {}

    @contextmanager
    def borrow(self) -> Iterator[Workspace]:
        thread = threading.get_ident()
        workspace = self._idle.pop(thread, None)
        if workspace is None:
            try:
                workspace = self._idle.popitem()[1]
            except KeyError:
                workspace = self._make()
        try:
            yield workspace
        finally:
            self._idle[thread] = workspace

    def clear(self) -> None:
        self._idle = {}

    def __reduce__(self) -> tuple[object, ...]:
        return Workspaces, (self._make,)
