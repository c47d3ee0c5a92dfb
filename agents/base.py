"""What every agent can do."""

import random
from collections.abc import Sequence
from typing import Self

from stackers_env.board import Board


class ForfeitError(ValueError):
    """An agent gave no legal move."""


class Agent:
    """Call it with a `Board` to get a peg. An agent serves one thread at a time."""

    batch_size = 1
    """How many games are worth handing to `choose_pegs` together."""

    def __init__(self) -> None:
        self._random = random.Random()

    def seed(self, seed: int | None) -> None:
        self._random.seed(seed)

    def __call__(self, board: Board) -> int:
        return self.choose_pegs([board])[0]

    def choose_pegs(self, boards: Sequence[Board], seeds: Sequence[int] | None = None) -> list[int]:
        """A peg for each board. With `seeds`, a board's peg depends only on it and its seed."""
        if any(board.is_over for board in boards):
            raise ValueError("the game is already over")
        if seeds is None:
            seeds = [self._random.getrandbits(64) for _ in boards]
        return self._choose_all(boards, seeds)

    def _choose_all(self, boards: Sequence[Board], seeds: Sequence[int]) -> list[int]:
        return [self._choose(board, seed) for board, seed in zip(boards, seeds, strict=True)]

    def _choose(self, board: Board, seed: int) -> int:
        raise NotImplementedError

    def warm_up(self) -> None:
        """Compile or start whatever the first move would otherwise wait for."""

    def close(self) -> None:
        """End any process that the agent started. Any thread may call this."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
