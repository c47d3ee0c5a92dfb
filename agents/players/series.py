"""The rule sheet's tournament: the first to a set number of wins is champion."""

from dataclasses import dataclass, field
from typing import Self

from stackers_env.errors import InputError


@dataclass
class Series:
    """Between sides 0 and 1. A tie counts for nobody, so the game is played again."""

    wins_needed: int
    wins: list[int] = field(default_factory=lambda: [0, 0])
    ties: int = 0

    @classmethod
    def best_of(cls, games: int) -> Self:
        if games % 2 == 0:
            raise InputError(f"--best-of takes an odd number, not {games}")
        return cls(games // 2 + 1)

    def record(self, winning_side: int | None) -> None:
        if winning_side is None:
            self.ties += 1
        else:
            self.wins[winning_side] += 1

    @property
    def games(self) -> int:
        return sum(self.wins) + self.ties

    @property
    def champion(self) -> int | None:
        return next((side for side in (0, 1) if self.wins[side] >= self.wins_needed), None)
