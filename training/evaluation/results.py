"""What matches, ratings and grading return."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from stackers_env.records import GameRecord
from training.evaluation.statistics import interval_text

FORMAT_VERSION = 2  # version 1 had a number for an end that is not bounded


@dataclass(frozen=True, repr=False, kw_only=True)
class MatchResult:
    """A match, from the side of `a`. Intervals are 95%, and an unbounded end is infinite."""

    a: str
    b: str
    wins: int
    ties: int
    losses: int
    score: float | None = None
    """From 0 to 1. The score, the Elo and their ends are `None` until a pair of games is whole."""
    score_low: float | None = None
    score_high: float | None = None
    elo: float | None = None
    elo_low: float | None = None
    elo_high: float | None = None
    as_first: dict[str, int]
    """`wins`, `ties` and `losses` when moving first."""
    as_second: dict[str, int]
    pairs: list[int]
    """`[5]`: how many openings scored 0, 1/2, 1, 3/2 and 2 points."""
    distinct_games: int
    ms_per_move: list[float]
    """`[2]`: of `a` and of `b`."""
    forfeits: dict[str, int]
    """How many games were forfeited, by reason."""
    records: list[GameRecord]
    decision: dict[str, Any] = field(default_factory=dict)
    """With `until`: the `verdict` in words, and `sprt` or `champion`."""
    interrupted: bool = False
    resumed_games: int = 0
    """How many of the games were played by an earlier call that was stopped."""

    def to_json(self) -> dict[str, Any]:
        """The match as `evaluate --json` writes it."""
        left_out = ("records", "decision", "interrupted")
        values = ((f.name, getattr(self, f.name)) for f in fields(self) if f.name not in left_out)
        return _for_json({name: value for name, value in values if value is not None})

    def __repr__(self) -> str:
        text = (
            f"{self.a} against {self.b}: {self.wins} wins, {self.ties} ties, {self.losses} losses"
        )
        if self.score is not None:
            interval = interval_text(self.elo_low, self.elo_high, "{:+z.0f}")
            text += f", score {self.score:.1%}, Elo {self.elo:+z.0f} ({interval})"
        if self.resumed_games:
            text += f", resumed after {self.resumed_games} games"
        return f"<MatchResult {text}{_remarks(self.forfeits, self.interrupted)}>"


@dataclass(frozen=True, repr=False)
class RoundRobinResult:
    """A match between every two players."""

    matches: list[MatchResult]
    ratings: list[dict[str, Any]]
    """In the players' order: `agent`, and `elo`, `elo_low` and `elo_high`. They average 0."""
    seed: int
    interrupted: bool

    def to_json(self) -> dict[str, Any]:
        """What `evaluate --json` writes."""
        return {
            "format_version": FORMAT_VERSION,
            "seed": self.seed,
            "interrupted": self.interrupted,
            "matches": [match.to_json() for match in self.matches],
            "ratings": [_for_json(rating) for rating in self.ratings],
        } | self.matches[0].decision

    def __repr__(self) -> str:
        best_first = sorted(self.ratings, key=lambda rating: -rating["elo"])
        text = "; ".join(f"{rating['agent']} {rating['elo']:+z.0f}" for rating in best_first)
        return f"<RoundRobinResult {text}{_remarks({}, self.interrupted)}>"


@dataclass(frozen=True, repr=False)
class Rating:
    """An agent's Elo, with a 95% interval. `random` is 0, or else the first of the `anchors`."""

    agent: str
    elo: float
    elo_low: float
    elo_high: float
    scale: int | None
    """The ladder's version, if that was the scale. Ratings compare only within one."""
    anchors: list[str]
    """Those that defined the scale, if it was not the ladder."""
    games: int
    rungs: list[dict[str, Any]]
    """For each that it played: `rung`, `agent`, `elo`, `wins`, `ties`, `losses`, `is_counted`."""
    forfeits: dict[str, int]
    """How many games it forfeited, by reason."""
    seed: int
    interrupted: bool

    def to_json(self) -> dict[str, Any]:
        """What `rate --json` writes."""
        return {"format_version": FORMAT_VERSION} | _for_json(vars(self))

    def __repr__(self) -> str:
        text = f"{self.agent}: {self.elo:.0f} ({interval_text(self.elo_low, self.elo_high)})"
        return f"<Rating {text}{_remarks(self.forfeits, self.interrupted)}>"


@dataclass(frozen=True, repr=False)
class Grade:
    """An agent's errors against perfect play, with a 95% interval for their rate."""

    agent: str
    positions: int
    errors: int
    error_rate: float
    error_low: float
    error_high: float
    stages: list[dict[str, Any]]
    """The same figures for each range of `discs`."""
    calibration: dict[str, Any] | None
    """For a network: its value head beside the exact values."""
    forfeits: dict[str, int]
    """The positions in which it gave no move, by reason. Each counts as an error."""
    interrupted: bool
    graded: Literal["moves", "values"] = "moves"
    """With `values`, an error is a searched value of the wrong result, and no move was judged."""

    def to_json(self) -> dict[str, Any]:
        """What `grade --json` writes."""
        return {"format_version": FORMAT_VERSION} | vars(self)

    def __repr__(self) -> str:
        rate = f"{self.error_rate:.1%} ({self.error_low:.1%} to {self.error_high:.1%})"
        errors = "errors" if self.graded == "moves" else "wrong values"
        text = f"{self.agent}: {self.errors} {errors} in {self.positions} positions, {rate}"
        return f"<Grade {text}{_remarks(self.forfeits, self.interrupted)}>"


def _for_json(figures: dict[str, Any]) -> dict[str, Any]:
    """JSON has no infinity, so an unbounded end is null."""
    return {key: None if x in (math.inf, -math.inf) else x for key, x in figures.items()}


def _remarks(forfeits: dict[str, int], interrupted: bool) -> str:
    return f", {sum(forfeits.values())} forfeited" * bool(forfeits) + ", interrupted" * interrupted


@contextmanager
def result_attached(result_so_far: Callable[[bool], object]) -> Iterator[None]:
    """A `KeyboardInterrupt` leaves with the result so far, if there is one, as its `result`."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        if result := result_so_far(True):
            vars(interrupt)["result"] = result
        raise
