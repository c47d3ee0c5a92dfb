"""Rules that end a match as soon as it is decided."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from stackers_env.errors import InputError
from training.evaluation.entrants import whole_number
from training.evaluation.matches import Match
from training.evaluation.statistics import SPRT_BOUND, log_likelihood_ratio


@dataclass(frozen=True)
class Sprt:
    """A sequential test of whether `a` leads by `elo0` (H0) or by `elo1` (H1), in logistic Elo."""

    elo0: float = 0
    elo1: float = 20

    def __post_init__(self) -> None:
        if not -1000 <= self.elo0 < self.elo1 <= 1000:
            raise InputError("elo0 must be below elo1, and both from -1000 to 1000")

    def is_settled(self, match: Match) -> bool:
        """Asked after every game."""
        return len(match.games) % 2 == 0 and abs(self._ratio(match)) >= SPRT_BOUND

    def decision(self, match: Match) -> dict[str, Any]:
        """The `verdict` in words, and the `sprt` figures."""
        ratio = self._ratio(match)
        accepted = None if abs(ratio) < SPRT_BOUND else "H1" if ratio > 0 else "H0"
        finding = {
            "H1": f"H1 accepted: {self.elo1:+g} fits better than {self.elo0:+g}",
            "H0": f"H0 accepted: {self.elo0:+g} fits better than {self.elo1:+g}",
            None: "undecided",
        }[accepted]
        return {
            "sprt": {"elo0": self.elo0, "elo1": self.elo1, "llr": ratio, "accepted": accepted},
            "verdict": f"SPRT of {match.names[0]} minus {match.names[1]}, in logistic Elo, with "
            f"H0 {self.elo0:+g} and H1 {self.elo1:+g}: {finding} "
            f"(LLR {ratio:+.2f}, bounds ±{SPRT_BOUND:.2f}).",
        }

    def _ratio(self, match: Match) -> float:
        return log_likelihood_ratio(match.pairs, self.elo0, self.elo1)


@dataclass(frozen=True)
class Championship:
    """The first to `wins` is champion. Up to `max_ties` ties are played again."""

    wins: int
    max_ties: int = 20

    def __post_init__(self) -> None:
        whole_number("wins", self.wins, 1, 9999)
        whole_number("max_ties", self.max_ties, 0, 9999)

    @property
    def most_games(self) -> int:
        """The longest that the series can be."""
        return 2 * self.wins - 1 + self.max_ties

    def is_settled(self, match: Match) -> bool:
        """Asked after every game."""
        won = _wins_by_side(match)
        return max(won[0], won[1]) >= self.wins or won[None] > self.max_ties

    def decision(self, match: Match) -> dict[str, Any]:
        """The `verdict` in words, and the `champion` or `None`."""
        won = _wins_by_side(match)
        side = int(won[1] > won[0])
        if won[side] >= self.wins:
            verdict = f"Champion: {match.names[side]}, by {won[side]} wins to {won[1 - side]}."
            return {"champion": match.names[side], "verdict": verdict}
        reason = f"{won[None]} ties, and at most {self.max_ties} are played again"
        reason = reason if self.is_settled(match) else "the series was cut short"
        return {"champion": None, "verdict": f"No champion: {won[0]} to {won[1]}; {reason}."}


StoppingRule = Sprt | Championship


def _wins_by_side(match: Match) -> Counter[int | None]:
    return Counter(game.winning_side for game in match.games)
