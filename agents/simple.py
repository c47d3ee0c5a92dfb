"""Agents that do not search: the two baselines, and a user's own function."""

import threading
from collections.abc import Sequence

from agents.base import Agent, ForfeitError
from agents.imports import import_callable
from stackers_env.baselines import baseline_peg
from stackers_env.board import Board, legal_peg

# Users' functions need not be safe to call from two threads at once.
_USERS_CODE_LOCK = threading.Lock()


class Baseline(Agent):
    batch_size = 64

    def __init__(self, tactical: bool) -> None:
        super().__init__()
        self._tactical = tactical

    def _choose(self, board: Board, seed: int) -> int:
        return baseline_peg(board, self._tactical, seed)


class PythonAgent(Agent):
    def __init__(self, reference: str) -> None:
        super().__init__()
        self._reference = reference
        self._function = import_callable(reference)

    def _choose_all(self, boards: Sequence[Board], seeds: Sequence[int]) -> list[int]:
        with _USERS_CODE_LOCK:
            try:
                return [legal_peg(board, self._function(board)) for board in boards]
            except Exception as error:  # the user's code may raise anything
                reason = f"{self._reference} failed: {type(error).__name__}: {error}"
                raise ForfeitError(reason) from error
