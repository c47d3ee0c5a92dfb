"""The forms that an evaluation takes: a round robin, an SPRT and a "best of" series."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Protocol

from agents.series import Series
from stackers_env.board import Board
from training.judging.entrants import Entrant
from training.judging.matches import Match, play_games
from training.judging.statistics import SPRT_BOUND, joint_ratings, log_likelihood_ratio

Summary = dict[str, Any]


class StoppingRule(Protocol):
    def is_settled(self, match: Match) -> bool:
        """Asked after every game."""

    def summary(self, match: Match) -> Summary: ...


@dataclass
class Sprt:
    elo0: float
    elo1: float

    def _ratio(self, match: Match) -> float:
        return log_likelihood_ratio(match.pairs, self.elo0, self.elo1)

    def is_settled(self, match: Match) -> bool:
        return len(match.games) % 2 == 0 and abs(self._ratio(match)) >= SPRT_BOUND

    def summary(self, match: Match) -> Summary:
        ratio = self._ratio(match)
        accepted = None if abs(ratio) < SPRT_BOUND else "H1" if ratio > 0 else "H0"
        verdict = {
            "H1": f"{match.names[0]} is stronger: {self.elo1:+g} Elo fits, not {self.elo0:+g}",
            "H0": f"no gain for {match.names[0]}: {self.elo0:+g} Elo fits, not {self.elo1:+g}",
            None: "undecided",
        }[accepted]
        return {
            "sprt": {"elo0": self.elo0, "elo1": self.elo1, "llr": ratio, "accepted": accepted},
            "verdict": f"SPRT: {verdict} (LLR {ratio:+.2f}, bounds ±{SPRT_BOUND:.2f}).",
        }


@dataclass
class Championship:
    series: Series
    max_ties: int

    @property
    def most_games(self) -> int:
        return 2 * self.series.wins_needed - 1 + self.max_ties

    def is_settled(self, match: Match) -> bool:
        self.series.record(match.games[-1].winning_side)
        return self.series.champion is not None or self.series.ties > self.max_ties

    def summary(self, match: Match) -> Summary:
        side, wins = self.series.champion, self.series.wins
        if side is None:
            reason = f"{self.series.ties} ties, and at most {self.max_ties} are played again"
            return {"champion": None, "verdict": f"No champion: {wins[0]} to {wins[1]}; {reason}."}
        verdict = f"Champion: {match.names[side]}, by {wins[side]} wins to {wins[1 - side]}."
        return {"champion": match.names[side], "verdict": verdict}


class Tournament:
    """Everyone plays everyone. The results so far can be read at any time."""

    def __init__(self, entrants: Sequence[Entrant], rule: StoppingRule | None = None) -> None:
        self._entrants = entrants
        self._rule = rule
        self.matches = {
            (a, b): Match(entrants[a].name, entrants[b].name)
            for a, b in combinations(range(len(entrants)), 2)
        }

    def play(
        self, openings: Sequence[Board], seed: int, threads: int, on_game: Callable[[], None]
    ) -> None:
        for pairing, match in self.matches.items():
            a, b = (self._entrants[index] for index in pairing)
            with (
                closing(a),
                closing(b),
                closing(play_games(a, b, openings, seed, threads)) as games,
            ):
                for game in games:
                    match.add(game)
                    on_game()
                    if self._rule and self._rule.is_settled(match):
                        break

    def summary(self) -> Summary:
        results = {pairing: match.pairs for pairing, match in self.matches.items()}
        ratings = zip(self._entrants, joint_ratings(len(self._entrants), results), strict=True)
        return {
            "matches": [match.summary() for match in self.matches.values()],
            "ratings": [
                {"agent": entrant.name, "elo": elo, "elo_low": low, "elo_high": high}
                for entrant, (elo, low, high) in ratings
            ],
        } | (self._rule.summary(self.matches[0, 1]) if self._rule else {})
