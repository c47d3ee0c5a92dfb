"""One match, for the benchmarks of strength."""

from contextlib import closing
from typing import Any

from agents.spec import factory
from training.judging.entrants import Entrant
from training.judging.matches import Match, play_games
from training.judging.openings import choose_openings


def play_match(spec: str, opponent: str, games: int, workers: int) -> dict[str, Any]:
    match = Match(spec, opponent)
    with (
        closing(Entrant(spec, factory(spec))) as a,
        closing(Entrant(opponent, factory(opponent))) as b,
    ):
        for game in play_games(a, b, choose_openings(games // 2, seed=0), 0, workers):
            match.add(game)
    return match.summary()
