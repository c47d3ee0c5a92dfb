"""Plays games, and turns each into one row for every move."""

import threading
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents import ForfeitError
from stackers_env.baselines import baseline_action
from stackers_env.games.lookup import AnyBoard, Variant, batched, board_after
from training.evaluation.entrants import Entrant, games_together, in_parallel
from training.evaluation.matches import move_seed

Steps = NDArray[np.void]

_BATCHES_AHEAD = 32  # for each thread; this bounds memory where writing is slower than playing


class Trajectory(NamedTuple):
    steps: Steps
    end: AnyBoard


class _History(NamedTuple):
    boards: list[AnyBoard]
    is_opening: list[bool]
    labels: dict[int, tuple[NDArray[np.float32], float]]
    """A policy and a value, by ply."""


def step_dtype(variant: Variant, has_labels: bool) -> np.dtype[Any]:
    """`docs/datasets.md` explains each field."""
    game = batched(variant)
    fields: list[Any] = [
        ("observations", "i1" if game.board else "f4", game.shape),
        ("action_masks", "i1", (game.actions,)),
        ("actions", "i8"),
        ("rewards", "f4"),
        ("terminations", "?"),
        ("outcomes", "i1"),
        ("game_ids", "i8"),
        ("seats", "i1"),
        ("agent_ids", "i1"),
        ("is_opening", "?"),
    ]
    labels = [("policies", "f4", (game.actions,)), ("values", "f4"), ("is_labelled", "?")]
    return np.dtype(fields + labels * has_labels)


@dataclass(frozen=True)
class Generation:
    """The first entrant starts the even games. A game depends on the seed and its number alone."""

    entrants: tuple[Entrant, Entrant]
    game: Variant
    openings: int | Sequence[AnyBoard]
    """How many random moves a game starts with, or the positions to start from."""
    seed: int

    @property
    def dtype(self) -> np.dtype[Any]:
        return step_dtype(self.game, any(entrant.network for entrant in self.entrants))

    def play(self, games: int, threads: int) -> Generator[Trajectory, None, None]:
        batch = games_together(*self.entrants)
        for start in range(0, games, size := _BATCHES_AHEAD * batch * threads):
            yield from in_parallel(self._play, range(games)[start : start + size], batch, threads)

    def _opening_action(self, number: int, board: AnyBoard) -> int | None:
        ply = len(board.moves)
        if isinstance(self.openings, int):
            seed = move_seed(self.seed, number, board)
            return baseline_action(board, True, seed) if ply < self.openings else None
        moves = self.openings[number // 2 % len(self.openings)].moves
        return moves[ply] if ply < len(moves) else None

    def _play(self, numbers: Sequence[int], abandoned: threading.Event) -> list[Trajectory]:
        histories = {number: _History([board_after((), self.game)], [], {}) for number in numbers}
        while not all(history.boards[-1].is_over for history in histories.values()):
            for side, entrant in enumerate(self.entrants):
                boards = {n: history.boards[-1] for n, history in histories.items()}
                boards = {
                    n: b for n, b in boards.items() if not b.is_over and b.to_move ^ n % 2 == side
                }
                if abandoned.is_set():
                    return []
                given = {n: self._opening_action(n, board) for n, board in boards.items()}
                for number, after in self._advance(entrant, boards, given).items():
                    histories[number].boards.append(after)
                    histories[number].is_opening.append(given[number] is not None)
                if boards and entrant.network:
                    # At once, while the network still remembers what it saw for the move.
                    policies, values, _ = entrant.agent.label([*boards.values()])
                    for row, (number, board) in enumerate(boards.items()):
                        histories[number].labels[len(board.moves)] = policies[row], values[row]
        return [_finished(number, history, self.dtype) for number, history in histories.items()]

    def _advance(
        self, entrant: Entrant, boards: dict[int, AnyBoard], given: dict[int, int | None]
    ) -> dict[int, AnyBoard]:
        after = {n: boards[n].play(peg) for n, peg in given.items() if peg is not None}
        if free := {n: board for n, board in boards.items() if n not in after}:
            seeds = [move_seed(self.seed, number, board) for number, board in free.items()]
            for number, answer in zip(free, entrant.answer([*free.values()], seeds), strict=True):
                if isinstance(answer, ForfeitError):
                    raise answer
                after[number] = answer
        return after


def _finished(number: int, history: _History, dtype: np.dtype[Any]) -> Trajectory:
    *boards, end = history.boards
    game, steps = batched(end.game), np.zeros(len(boards), dtype)
    positions, seats = game.positions(boards), np.array([board.to_move for board in boards])
    steps["observations"] = game.observations(game.packed(positions), dtype["observations"].base)
    steps["action_masks"], steps["actions"] = game.masks(positions), end.moves
    steps["game_ids"], steps["seats"], steps["agent_ids"] = number, seats, (number + seats) % 2
    steps["is_opening"] = history.is_opening
    if plies := list(history.labels):
        steps["policies"][plies], steps["values"][plies] = zip(
            *history.labels.values(), strict=True
        )
        steps["is_labelled"][plies] = True
    if end.winner is not None:
        steps["outcomes"] = np.where(seats == end.winner, 1, -1)
    steps["rewards"][-1], steps["terminations"][-1] = steps["outcomes"][-1], True
    return Trajectory(steps, end)
