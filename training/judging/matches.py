"""Plays a match between two agents, and keeps its score."""

import threading
import time
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Any

from agents.base import ForfeitError
from stackers_env.board import Board
from stackers_env.geometry import CELLS
from stackers_env.records import GameRecord
from training.judging.entrants import Entrant, in_parallel
from training.judging.statistics import elo_interval, score_interval


@dataclass
class Game:
    """Side 0 is the match's first agent, `a`, whichever seat it has."""

    board: Board
    opening: int
    seat_of_a: int
    seed: int
    forfeit: str | None = None
    seconds: list[float] = field(default_factory=lambda: [0.0, 0.0])  # by side
    moves: list[int] = field(default_factory=lambda: [0, 0])

    @property
    def side_to_move(self) -> int | None:
        is_over = self.forfeit or self.board.is_over
        return None if is_over else self.board.to_move ^ self.seat_of_a

    @property
    def winning_side(self) -> int | None:
        seat = GameRecord(self.board, forfeit=self.forfeit).winner
        return None if seat is None else seat ^ self.seat_of_a

    @property
    def half_points(self) -> int:
        """Those of `a`."""
        return {0: 2, None: 1, 1: 0}[self.winning_side]


def _take_turn(entrant: Entrant, side: int, games: list[Game]) -> None:
    agent, start = entrant.agent, time.perf_counter()
    seeds = [(game.seed * CELLS + len(game.board.moves)) % 2**64 for game in games]
    try:
        pegs = agent.choose_pegs([game.board for game in games], seeds)
    except ForfeitError as error:
        [game] = games  # agents that can fail take one game at a time
        game.forfeit = str(error)
        return
    share = (time.perf_counter() - start) / len(games)
    for game, peg in zip(games, pegs, strict=True):
        game.board = game.board.play(peg)
        game.seconds[side] += share
        game.moves[side] += 1


def play_games(
    a: Entrant, b: Entrant, openings: Sequence[Board], seed: int, threads: int
) -> Generator[Game, None, None]:
    """Each opening from both seats. Games come out in order, however many threads play them."""

    def play(numbers: Sequence[int], abandoned: threading.Event) -> list[Game]:
        games = [
            Game(openings[n // 2], len(openings[n // 2].moves), n % 2, (seed << 24) + n)
            for n in numbers
        ]
        while not abandoned.is_set() and any(game.side_to_move is not None for game in games):
            for side, entrant in enumerate((a, b)):
                waiting = [game for game in games if game.side_to_move == side]
                if waiting and not abandoned.is_set():
                    _take_turn(entrant, side, waiting)
        return games

    batch_size = min(a.agent.batch_size, b.agent.batch_size)
    return in_parallel(play, range(2 * len(openings)), batch_size, threads)


class Match:
    """The score so far."""

    def __init__(self, a: str, b: str) -> None:
        self.names = a, b
        self.games: list[Game] = []
        self._pair_counts = [0] * 5
        self._distinct_pairs: set[tuple[tuple[int, ...], ...]] = set()

    def add(self, game: Game) -> None:
        self.games.append(game)
        if len(self.games) % 2 == 0:
            pair = self.games[-2:]
            self._pair_counts[sum(game.half_points for game in pair)] += 1
            self._distinct_pairs.add(tuple(game.board.moves for game in pair))

    @property
    def pairs(self) -> list[float]:
        """A pair that repeats another move for move is no new evidence, so counts are scaled."""
        weight = len(self._distinct_pairs) / max(1, sum(self._pair_counts))
        return [count * weight for count in self._pair_counts]

    def records(self) -> list[GameRecord]:
        a, b = self.names
        return [
            GameRecord(game.board, (b, a) if game.seat_of_a else (a, b), game.opening, game.forfeit)
            for game in self.games
        ]

    def summary(self) -> dict[str, Any]:
        """From the side of `a`. Elo needs at least one whole pair."""
        games = self.games
        summary: dict[str, Any] = {"a": self.names[0], "b": self.names[1], **_tally(games)}
        if self._distinct_pairs:
            for name, interval in (("score", score_interval), ("elo", elo_interval)):
                value, low, high = interval(self.pairs)
                summary |= {name: value, f"{name}_low": low, f"{name}_high": high}
        return summary | {
            "as_first": _tally(games[0::2]),
            "as_second": _tally(games[1::2]),
            "pairs": self._pair_counts,
            "distinct_games": len({game.board.moves for game in games}),
            "ms_per_move": [
                1000
                * sum(g.seconds[side] for g in games)
                / (sum(g.moves[side] for g in games) or 1)
                for side in (0, 1)
            ],
            "forfeits": dict(Counter(game.forfeit for game in games if game.forfeit)),
        }


def _tally(games: Sequence[Game]) -> dict[str, int]:
    counts = Counter(game.half_points for game in games)
    return {"wins": counts[2], "ties": counts[1], "losses": counts[0]}
