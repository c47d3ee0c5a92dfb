"""A user's own function as an agent."""

import os
import threading
from collections.abc import Sequence

from agents.players.base import Agent, ForfeitError
from stackers_env.games.interface import State
from stackers_env.io.imports import import_callable

# Users' functions need not be safe to call from two threads at once.
_lock = threading.RLock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: globals().update(_lock=threading.RLock()))


class PythonAgent(Agent):
    is_thread_safe = True

    def __init__(self, reference: str) -> None:
        super().__init__()
        self._reference = reference
        self._function = import_callable(reference)

    def _choose_all(self, boards: Sequence[State], seeds: Sequence[int]) -> list[int]:
        with _lock:
            try:
                return [b.action_of(self._function(b.for_user())) for b in boards]
            except (Exception, SystemExit) as error:  # the user's code may raise anything
                reason = f"{self._reference} failed: {type(error).__name__}: {error}"
                raise ForfeitError(reason) from error

    def __getstate__(self) -> dict[str, object]:
        """The name is enough, and a function such as a module's lambda cannot be pickled."""
        return vars(self) | {"_function": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._function = import_callable(self._reference)
