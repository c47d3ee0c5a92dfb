"""The figures of an analysis, and the order that they put the pegs in."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Length(NamedTuple):
    """How long a proved win or loss takes."""

    moves: int
    """Of the winner, against the longest defence."""
    exact: bool
    """If not, a quicker win may exist."""


@dataclass(frozen=True)
class PegOpinion:
    """What the analysis makes of one move."""

    peg: int
    prior: float
    visits: int
    value: float
    """For the player who makes the move: 1 is a win, 0 a tie and -1 a loss."""
    proved: bool
    rough: bool = False
    """Whether the value is an estimate from a short search."""
    length: Length | None = None

    def to_json(self) -> dict[str, object]:
        """All its fields, by name."""
        length = self.length._asdict() if self.length else None
        return vars(self) | {"length": length}


class Analysis(NamedTuple):
    """One position."""

    value: float
    """For the player to move."""
    proved: bool
    pegs: list[PegOpinion]
    """Every legal peg, the best first."""
    line: list[int]
    effort: int = 1
    """The multiple of the agent's budget that it was made with."""

    def opinion_of(self, peg: int) -> PegOpinion:
        """Of a legal peg."""
        return next(opinion for opinion in self.pegs if opinion.peg == peg)

    @property
    def visits(self) -> int:
        """Of all its pegs."""
        return sum(opinion.visits for opinion in self.pegs)

    @property
    def length(self) -> Length | None:
        """Of a proved win or loss, if it is known."""
        is_shown = self.proved and self.pegs and self.pegs[0].value == self.value
        return self.pegs[0].length if is_shown else None

    def to_json(self) -> dict[str, object]:
        """All its fields, by name."""
        return self._asdict() | {
            "pegs": [opinion.to_json() for opinion in self.pegs],
            "length": self.length._asdict() if self.length else None,
        }


def ranked(opinions: Iterable[PegOpinion]) -> list[PegOpinion]:
    """By value; then the shortest win, or the longest defence. An unknown length counts as long."""

    def merit(opinion: PegOpinion) -> tuple[float, ...]:
        is_decisive = opinion.proved and opinion.value != 0
        moves, exact = opinion.length or (math.inf, False)
        speed = -moves * opinion.value if is_decisive else 0
        certainty = opinion.value if is_decisive else 0  # an estimate can reach 1 or -1 too
        return opinion.value, certainty, speed, exact, opinion.proved, not opinion.rough

    by_prior = sorted(opinions, key=lambda opinion: -opinion.prior)
    return sorted(by_prior, key=merit, reverse=True)
