"""Scratch memory that lets one object serve many threads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

Workspace = TypeVar("Workspace")


class Workspaces(Generic[Workspace]):
    """Each caller borrows a workspace of its own, which is kept for the next.

    There is no lock, so a fork cannot inherit one that is held. A copy or a pickle starts empty.
    """

    def __init__(self, make: Callable[[], Workspace]) -> None:
        self._make = make
        self._idle: list[Workspace] = []

    @contextmanager
    def borrow(self) -> Iterator[Workspace]:
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = self._make()
        try:
            yield workspace
        finally:
            self._idle.append(workspace)

    def clear(self) -> None:
        self._idle = []

    def __reduce__(self) -> tuple[object, ...]:
        return Workspaces, (self._make,)
