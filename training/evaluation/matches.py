"""Plays games between two agents, and keeps a match's score."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from agents import ForfeitError
from stackers_env.games.interface import State
from stackers_env.records import GameRecord
from training.evaluation.entrants import Entrant, games_together, in_parallel
from training.evaluation.results import MatchResult
from training.evaluation.statistics import Z_FIXED, elo_interval, score_interval


@dataclass
class Playthrough:
    """One game between `a` and `b`, finished or not. Side 0 is `a`, whichever seat it has."""

    number: int
    """`a` has the first seat in the even games."""
    board: State
    opening: int
    """How many of the moves were given."""
    forfeit: str | None = None
    seconds: list[float] = field(default_factory=lambda: [0.0, 0.0])  # by side
    moves: list[int] = field(default_factory=lambda: [0, 0])

    @property
    def seat_of_a(self) -> int:
        return self.number % 2

    @property
    def is_over(self) -> bool:
        return bool(self.forfeit) or self.board.is_over

    @property
    def side_to_move(self) -> int | None:
        return None if self.is_over else self.board.to_move ^ self.seat_of_a

    @property
    def winning_side(self) -> int | None:
        seat = GameRecord(self.board, forfeit=self.forfeit).winner
        return None if seat is None else seat ^ self.seat_of_a

    @property
    def half_points(self) -> int:
        """What `a` scored: 2 for a win and 1 for a tie."""
        return {0: 2, None: 1, 1: 0}[self.winning_side]

    def record(self, a: str, b: str) -> GameRecord:
        players = (b, a) if self.seat_of_a else (a, b)
        return GameRecord(self.board, players, self.opening, self.forfeit)


def move_seed(seed: int, game_number: int, board: State) -> int:
    return (((seed << 24) + game_number) * board.game.most_moves + board.ply) % 2**64


def _take_turn(entrant: Entrant, side: int, games: list[Playthrough], seed: int) -> None:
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


def take_turns(
    entrants: tuple[Entrant, Entrant],
    games: Sequence[Playthrough],
    seed: int,
    abandoned: threading.Event,
) -> Iterator[tuple[Entrant, list[Playthrough]]]:
    """Play these games to their ends. After each turn, yield who moved and in which games."""
    while not all(game.is_over for game in games):
        for side, entrant in enumerate(entrants):
            if waiting := [game for game in games if game.side_to_move == side]:
                _take_turn(entrant, side, waiting, seed)
                if abandoned.is_set():  # an engine that was closed in mid-move did not forfeit
                    return
                yield entrant, waiting


def play_games(
    a: Entrant,
    b: Entrant,
    openings: Sequence[State],
    seed: int,
    threads: int,
    played: Mapping[int, Playthrough] | None = None,
    on_finish: Callable[[Playthrough], None] = lambda _: None,
) -> Generator[Playthrough, None, None]:
    """Each opening from both seats. Games come out in order, however many threads play them.

    Those in `played` are not played again. `on_finish` gets each new one as soon as it ends.
    """
    known = dict(played or {})

    def play(numbers: Sequence[int], abandoned: threading.Event) -> list[Playthrough]:
        starts = ((number, openings[number // 2]) for number in numbers)
        games = [known.get(n) or Playthrough(n, start, len(start.moves)) for n, start in starts]
        for _, moved in take_turns((a, b), games, seed, abandoned):
            for game in moved:
                if game.is_over:
                    on_finish(game)
        return games

    return in_parallel(play, range(2 * len(openings)), games_together(a, b), threads)


class Match:
    """The score so far. Games are added in the order of their numbers."""

    def __init__(self, a: str, b: str) -> None:
        self.names = a, b
        self.games: list[Playthrough] = []
        self._pair_counts = [0] * 5
        self._distinct_pairs: set[tuple[tuple[int, ...], ...]] = set()

    def add(self, game: Playthrough) -> None:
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

    def result(self, z: float = Z_FIXED) -> MatchResult:
        """Its intervals are `z` standard errors wide on each side."""
        games, total = self.games, _tally(self.games)
        score: Sequence[float | None] = [None] * 3
        elo = score
        if self._distinct_pairs:
            score, elo = score_interval(self.pairs, z), elo_interval(self.pairs, z)
        return MatchResult(
            a=self.names[0],
            b=self.names[1],
            wins=total["wins"],
            ties=total["ties"],
            losses=total["losses"],
            score=score[0],
            score_low=score[1],
            score_high=score[2],
            elo=elo[0],
            elo_low=elo[1],
            elo_high=elo[2],
            as_first=_tally([game for game in games if game.seat_of_a == 0]),
            as_second=_tally([game for game in games if game.seat_of_a == 1]),
            pairs=list(self._pair_counts),
            distinct_games=len({game.board.moves for game in games}),
            ms_per_move=[self._ms_per_move(side) for side in (0, 1)],
            forfeits=dict(Counter(game.forfeit for game in games if game.forfeit)),
            records=self.records(),
        )

    def _ms_per_move(self, side: int) -> float:
        seconds = sum(game.seconds[side] for game in self.games)
        return 1000 * seconds / (sum(game.moves[side] for game in self.games) or 1)


def _tally(games: Sequence[Playthrough]) -> dict[str, int]:
    counts = Counter(game.half_points for game in games)
    return {"wins": counts[2], "ties": counts[1], "losses": counts[0]}
