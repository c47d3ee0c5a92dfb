"""Plays games, and turns each into one row for every move."""

import random
import threading
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents import ForfeitError
from stackers_env.games.interface import AnyGame, State
from training.evaluation.entrants import Entrant, games_together, in_parallel
from training.evaluation.matches import Playthrough, move_seed, take_turns

Steps = NDArray[np.void]

_BATCHES_AHEAD = 32  # for each thread; this bounds memory where writing is slower than playing


class Trajectory(NamedTuple):
    steps: Steps
    end: State


class _History(NamedTuple):
    """One game's boards so far, and a network's policy and value for some of them, by ply."""

    boards: list[State]
    labels: dict[int, tuple[NDArray[np.float32], float]]


_Row = tuple[_History, int]
"""A game and one of its plies."""


def step_dtype(variant: AnyGame, has_labels: bool) -> np.dtype[Any]:
    """`docs/datasets.md` explains each field."""
    game = variant
    fields: list[Any] = [
        ("observations", game.observation_dtype, game.shape),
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
    game: AnyGame
    openings: int | Sequence[State]
    """How many random moves a game starts with, or the positions to start from."""
    seed: int

    @property
    def dtype(self) -> np.dtype[Any]:
        return step_dtype(self.game, any(entrant.network for entrant in self.entrants))

    def play(self, games: int, threads: int) -> Generator[Trajectory, None, None]:
        batch = games_together(*self.entrants)
        for start in range(0, games, size := _BATCHES_AHEAD * batch * threads):
            yield from in_parallel(self._play, range(games)[start : start + size], batch, threads)

    def _opening(self, number: int) -> list[State]:
        """The boards of a game, from the start to the end of its opening."""
        boards = [board := self.game.start()]
        if isinstance(self.openings, int):
            while len(board.moves) < self.openings and not board.is_over:
                action = board.baseline_action(
                    True, random.Random(move_seed(self.seed, number, board))
                )
                boards.append(board := board.play(action))
        else:
            for action in self.openings[number // 2 % len(self.openings)].moves:
                boards.append(board := board.play(action))
        return boards

    def _play(self, numbers: Sequence[int], abandoned: threading.Event) -> list[Trajectory]:
        histories = {number: _History(self._opening(number), {}) for number in numbers}
        games = [Playthrough(n, h.boards[-1], len(h.boards) - 1) for n, h in histories.items()]
        self._label_openings(games, histories)
        for entrant, moved in take_turns(self.entrants, games, self.seed, abandoned):
            for game in moved:
                if game.forfeit:
                    raise ForfeitError(game.forfeit)
                histories[game.number].boards.append(game.board)
            # Label now, while the network's cache still holds the searches for these moves.
            _label(entrant, [(histories[game.number], len(game.board.moves) - 1) for game in moved])
        if abandoned.is_set():
            return []
        return [_trajectory(game, histories[game.number], self.dtype) for game in games]

    def _label_openings(self, games: list[Playthrough], histories: dict[int, _History]) -> None:
        """One ply at a time, so that no batch is larger than those of the games' moves."""
        for ply in range(max(game.opening for game in games)):
            by_side: tuple[list[_Row], ...] = [], []
            for game in games:
                if ply < game.opening:
                    history = histories[game.number]
                    by_side[history.boards[ply].to_move ^ game.seat_of_a].append((history, ply))
            for entrant, rows in zip(self.entrants, by_side, strict=True):
                _label(entrant, rows)


def _label(entrant: Entrant, rows: Sequence[_Row]) -> None:
    if rows and entrant.network:
        policies, values, _ = entrant.agent.label([history.boards[ply] for history, ply in rows])
        for (history, ply), policy, value in zip(rows, policies, values, strict=True):
            history.labels[ply] = policy, value


def _trajectory(played: Playthrough, history: _History, dtype: np.dtype[Any]) -> Trajectory:
    *boards, end = history.boards
    game, steps = end.game, np.zeros(len(boards), dtype)
    positions, seats = game.positions(boards), np.array([board.to_move for board in boards])
    steps["observations"] = game.observations(game.packed(positions), dtype["observations"].base)
    steps["action_masks"], steps["actions"] = game.masks(positions), end.moves
    steps["game_ids"], steps["seats"] = played.number, seats
    steps["agent_ids"] = seats ^ played.seat_of_a
    steps["is_opening"][: played.opening] = True
    for ply, (policy, value) in history.labels.items():
        steps["policies"][ply], steps["values"][ply] = policy, value
        steps["is_labelled"][ply] = True
    if end.winner is not None:
        steps["outcomes"] = np.where(seats == end.winner, 1, -1)
    steps["rewards"][-1], steps["terminations"][-1] = steps["outcomes"][-1], True
    return Trajectory(steps, end)
