"""What seeded random games of some rules look like."""

from __future__ import annotations

from collections import Counter
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from stackers_env.errors import InputError
from stackers_env.games.interface import Floats

if TYPE_CHECKING:
    from stackers_env.games.own.game import RulesGame

_MOVES = 4000
_MOVES_IN_DOUBT = 40_000  # before a game is taken to have only one kind of end


class Survey(NamedTuple):
    """What `check_game` saw in its random games."""

    games: int
    wins: tuple[int, int]
    """Of the first player, and of the second."""
    ties: int
    """By the rules, and so without those that were cut off."""
    cut_off: int
    """The games that `most_moves` ended."""
    lengths: tuple[int, float, int]
    """The fewest moves in a game, their mean, and the most."""
    lowest: Floats
    """Of each input, in the shape of an observation."""
    highest: Floats

    def __str__(self) -> str:
        (first, second), (shortest, mean, longest) = self.wins, self.lengths
        return (
            f"In {self.games:,} random games, the first player won {first:,} and the second "
            f"{second:,}. {self.ties:,} were ties, and {self.cut_off:,} hit most_moves.\n"
            f"They took from {shortest:,} to {longest:,} moves, and {mean:,.1f} on average.\n"
            f"The inputs, of shape {list(self.lowest.shape)}, ran from {self.lowest.min():g} to "
            f"{self.highest.max():g}."
        )


def survey_of(game: RulesGame) -> Survey:
    """It refuses a `result` that is plainly from one player's side, whoever is to move."""
    winners, results, lengths, cut_off = Counter[int | None](), set[int](), list[int](), 0
    lowest = highest = game.seen_in([game.start()])[0]

    def is_one_sided() -> bool:
        return results >= {1, -1} and not (winners[0] and winners[1])

    moves = 0
    for states in game.random_games(_MOVES_IN_DOUBT):
        seen, end = game.seen_in(states), states[-1]
        lowest, highest = np.minimum(lowest, seen.min(0)), np.maximum(highest, seen.max(0))
        winners[end.winner] += 1
        results.add(end.value_for(end.to_move))
        lengths.append(end.ply)
        cut_off, moves = cut_off + end.is_cut_off, moves + len(states)
        if moves >= _MOVES and cut_off < len(lengths) and not is_one_sided():
            break
    if is_one_sided():
        raise InputError(
            f"{game} breaks the contract of agents.Rules. result() seems to be from one player's "
            f"side: the {'first' if winners[0] else 'second'} player won all "
            f"{winners[0] + winners[1]:,} random games that had a winner. Give the result of the "
            "player who would move next"
        )
    wins, spread = (winners[0], winners[1]), (min(lengths), fmean(lengths), max(lengths))
    return Survey(len(lengths), wins, winners[None] - cut_off, cut_off, spread, lowest, highest)
