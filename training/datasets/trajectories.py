"""Plays games, and turns each into one row for every move."""

import threading
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents import ForfeitError, Labels
from stackers_env.baselines import baseline_peg
from stackers_env.board import Board
from stackers_env.geometry import Game
from stackers_env.observations import views_of
from training.evaluation.entrants import Entrant, games_together, in_parallel
from training.evaluation.matches import move_seed

Steps = NDArray[np.void]

_BATCHES_AHEAD = 32  # for each thread; this bounds memory where writing is slower than playing


class Trajectory(NamedTuple):
    steps: Steps
    end: Board


def step_dtype(game: Game, has_labels: bool) -> np.dtype[Any]:
    """`docs/datasets.md` explains each field."""
    fields: list[Any] = [
        ("observations", "i1", (2 * game.cells,)),
        ("action_masks", "i1", (game.pegs,)),
        ("actions", "i8"),
        ("rewards", "f4"),
        ("terminations", "?"),
        ("outcomes", "i1"),
        ("game_ids", "i8"),
        ("seats", "i1"),
        ("agent_ids", "i1"),
        ("is_opening", "?"),
    ]
    labels = [("policies", "f4", (game.pegs,)), ("values", "f4"), ("is_labelled", "?")]
    return np.dtype(fields + labels * has_labels)


@dataclass(frozen=True)
class Generation:
    """The first entrant starts the even games. A game depends on the seed and its number alone."""

    entrants: tuple[Entrant, Entrant]
    game: Game
    openings: int | Sequence[Board]
    """How many random moves a game starts with, or the positions to start from."""
    seed: int

    @property
    def dtype(self) -> np.dtype[Any]:
        return step_dtype(self.game, any(entrant.network for entrant in self.entrants))

    def play(self, games: int, threads: int) -> Generator[Trajectory, None, None]:
        batch = games_together(*self.entrants)
        for start in range(0, games, size := _BATCHES_AHEAD * batch * threads):
            yield from in_parallel(self._play, range(games)[start : start + size], batch, threads)

    def _opening_peg(self, number: int, board: Board) -> int | None:
        ply = len(board.moves)
        if isinstance(self.openings, int):
            seed = move_seed(self.seed, number, board)
            return baseline_peg(board, True, seed) if ply < self.openings else None
        moves = self.openings[number // 2 % len(self.openings)].moves
        return moves[ply] if ply < len(moves) else None

    def _play(self, numbers: Sequence[int], abandoned: threading.Event) -> list[Trajectory]:
        histories = {number: [Board(self.game)] for number in numbers}
        steps = np.zeros((len(numbers), self.game.cells), self.dtype)
        for ply in range(self.game.cells):
            for side, entrant in enumerate(self.entrants):
                boards = {n: past[-1] for n, past in histories.items() if (n + ply) % 2 == side}
                boards = {n: board for n, board in boards.items() if not board.is_over}
                if abandoned.is_set():
                    return []
                given = {n: self._opening_peg(n, board) for n, board in boards.items()}
                for number, after in self._advance(entrant, boards, given).items():
                    histories[number].append(after)
                    steps["is_opening"][number - numbers[0], ply] = given[number] is not None
                if boards and entrant.network:
                    # At once, while the network still remembers what it saw for the move.
                    seen = views_of(boards.values(), [ply % 2] * len(boards), self.game)
                    _label(
                        steps[:, ply], np.array([*boards]) - numbers[0], entrant.agent.label(seen)
                    )
        return [_finished(n, histories[n], rows) for n, rows in zip(numbers, steps, strict=True)]

    def _advance(
        self, entrant: Entrant, boards: dict[int, Board], given: dict[int, int | None]
    ) -> dict[int, Board]:
        after = {n: boards[n].play(peg) for n, peg in given.items() if peg is not None}
        if free := {n: board for n, board in boards.items() if n not in after}:
            seeds = [move_seed(self.seed, number, board) for number, board in free.items()]
            for number, answer in zip(free, entrant.answer([*free.values()], seeds), strict=True):
                if isinstance(answer, ForfeitError):
                    raise answer
                after[number] = answer
        return after


def _label(steps: Steps, rows: NDArray[np.int64], labels: Labels) -> None:
    steps["policies"][rows], steps["values"][rows] = labels.policies, labels.values
    steps["is_labelled"][rows] = True


def _finished(number: int, history: list[Board], rows: Steps) -> Trajectory:
    *boards, end = history
    game, steps, seats = end.game, rows[: len(boards)], np.arange(len(boards)) % 2
    seen = steps["observations"] = views_of(boards, seats.tolist(), game)
    tops = seen.reshape(len(boards), 2, game.levels, game.pegs)[:, :, -1]
    steps["action_masks"], steps["actions"] = ~tops.any(axis=1), end.moves
    steps["game_ids"], steps["seats"], steps["agent_ids"] = number, seats, (number + seats) % 2
    if end.winner is not None:
        steps["outcomes"] = np.where(seats == end.winner, 1, -1)
    steps["rewards"][-1], steps["terminations"][-1] = steps["outcomes"][-1], True
    return Trajectory(steps, end)
