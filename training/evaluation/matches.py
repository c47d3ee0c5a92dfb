"""Plays a match between two agents, and keeps its score."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from agents import ForfeitError
from stackers_env.games.lookup import AnyBoard
from stackers_env.records import GameRecord
from training.evaluation.entrants import Entrant, games_together, in_parallel
from training.evaluation.statistics import Z_FIXED, elo_interval, score_interval


@dataclass
class Game:
    """Side 0 is the match's first agent, `a`, whichever seat it has."""

    number: int
    """Games 0 and 1 share the first opening, and so on."""
    board: AnyBoard
    opening: int
    forfeit: str | None = None
    seconds: list[float] = field(default_factory=lambda: [0.0, 0.0])  # by side
    moves: list[int] = field(default_factory=lambda: [0, 0])

    @property
    def seat_of_a(self) -> int:
        return self.number % 2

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

    def record(self, a: str, b: str) -> GameRecord:
        players = (b, a) if self.seat_of_a else (a, b)
        return GameRecord(self.board, players, self.opening, self.forfeit)


def move_seed(seed: int, game_number: int, board: AnyBoard) -> int:
    return (((seed << 24) + game_number) * board.game.most_moves + len(board.moves)) % 2**64


def _take_turn(entrant: Entrant, side: int, games: list[Game], seed: int) -> None:
    seeds = [move_seed(seed, game.number, game.board) for game in games]
    start = time.perf_counter()
    answers = entrant.answer([game.board for game in games], seeds)
    share = (time.perf_counter() - start) / len(games)
    for game, answer in zip(games, answers, strict=True):
        if isinstance(answer, ForfeitError):
            game.forfeit = str(answer)
        else:
            game.board = answer
            game.seconds[side] += share
            game.moves[side] += 1


def play_games(
    a: Entrant,
    b: Entrant,
    openings: Sequence[AnyBoard],
    seed: int,
    threads: int,
    played: Mapping[int, Game] | None = None,
    on_finish: Callable[[Game], None] = lambda _: None,
) -> Generator[Game, None, None]:
    """Each opening from both seats. Games come out in order, however many threads play them.

    Those in `played` are not played again. `on_finish` gets each new one as soon as it ends.
    """
    known = dict(played or {})

    def play(numbers: Sequence[int], abandoned: threading.Event) -> list[Game]:
        starts = ((number, openings[number // 2]) for number in numbers)
        games = [known.get(n) or Game(n, start, len(start.moves)) for n, start in starts]
        while any(game.side_to_move is not None for game in games):
            for side, entrant in enumerate((a, b)):
                if waiting := [game for game in games if game.side_to_move == side]:
                    _take_turn(entrant, side, waiting, seed)
                if abandoned.is_set():  # an engine may have been closed in mid-move
                    return []
                for game in waiting:
                    if game.side_to_move is None:
                        on_finish(game)
        return games

    return in_parallel(play, range(2 * len(openings)), games_together(a, b), threads)


class Match:
    """The score so far. Games are added in the order of their numbers."""

    def __init__(self, a: str, b: str) -> None:
        self.names = a, b
        self.games: list[Game] = []
        self._pair_counts = [0] * 5
        self._distinct_pairs: set[tuple[tuple[int, ...], ...]] = set()

    def add(self, game: Game) -> None:
        if self.games and self.games[-1].number == game.number ^ 1:
            pair = self.games[-1], game
            self._pair_counts[sum(game.half_points for game in pair)] += 1
            self._distinct_pairs.add(tuple(game.board.moves for game in pair))
        self.games.append(game)

    @property
    def pairs(self) -> list[float]:
        """A pair that repeats another move for move is no new evidence, so counts are scaled."""
        weight = len(self._distinct_pairs) / max(1, sum(self._pair_counts))
        return [count * weight for count in self._pair_counts]

    def records(self) -> list[GameRecord]:
        return [game.record(*self.names) for game in self.games]

    def summary(self, z: float = Z_FIXED) -> dict[str, Any]:
        """From the side of `a`. Elo needs at least one whole pair."""
        games = self.games
        summary: dict[str, Any] = {"a": self.names[0], "b": self.names[1], **_tally(games)}
        if self._distinct_pairs:
            for name, interval in (("score", score_interval), ("elo", elo_interval)):
                value, low, high = interval(self.pairs, z)
                summary |= {name: value, f"{name}_low": low, f"{name}_high": high}
        return summary | {
            "as_first": _tally([game for game in games if game.seat_of_a == 0]),
            "as_second": _tally([game for game in games if game.seat_of_a == 1]),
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
