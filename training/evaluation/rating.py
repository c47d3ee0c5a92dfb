"""Rates any agent on a scale, by playing the anchors that are near its strength."""

import os
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache, partial

import numpy as np

from stackers_env.games.lookup import GameName, find_game
from training.evaluation.display import progress_bar
from training.evaluation.entrants import (
    Entrant,
    Player,
    check_seed,
    common_game,
    enter,
    thread_count,
)
from training.evaluation.matches import Match, Playthrough, play_games
from training.evaluation.openings import choose_openings
from training.evaluation.results import Rating, result_attached
from training.evaluation.scales import Scale
from training.evaluation.statistics import Interval, performance
from training.evaluation.tournament import MOST_GAMES, pairs_in

_FEWEST_PAIRS, _MOST_PAIRS = 2, 50  # in a round
_LONGEST_LEAP = 400  # so that luck never sends a weak agent to the slow anchors at the top
_NEAR = 300  # Elo; further off, results depend on an agent's style more than Elo's curve allows


class Climb:
    """Rounds of growing length, each against the anchor that is nearest to the estimate so far."""

    def __init__(
        self, entrant: Entrant, scale: Scale, games: int, seed: int, guess: float | None = None
    ) -> None:
        self._entrant, self._scale, self._seed = entrant, scale, seed
        self._openings = choose_openings(pairs_in(games), seed, game=scale.game)
        self._guess: float = scale.first_guess if guess is None else guess
        self._matches: dict[int, Match] = {}  # by anchor

    def play(self, threads: int) -> Generator[Playthrough | None, None, None]:
        """Yields each of its games, and `None` for each that the anchors play among themselves."""
        done, scale = 0, self._scale
        with ExitStack() as stack:
            anchor = cache(lambda number: stack.enter_context(closing(scale.enter(number))))
            while done < len(self._openings):
                yield from scale.measure_up_to(self._guess, anchor, threads)
                number = int(np.abs(np.subtract(scale.elos, self._guess)).argmin())
                rung, size = anchor(number), min(max(done // 2, _FEWEST_PAIRS), _MOST_PAIRS)
                match = self._matches.setdefault(number, Match(self._entrant.name, rung.name))
                openings, seed = self._openings[done : done + size], self._seed * MOST_GAMES + done
                with closing(play_games(self._entrant, rung, openings, seed, threads)) as games:
                    for game in games:
                        match.add(replace(game, number=2 * done + game.number))
                        yield game
                done += size
                leap = self._estimate()[0].value - self._guess
                self._guess += min(max(leap, -_LONGEST_LEAP), _LONGEST_LEAP)

    def _estimate(self) -> tuple[Interval, set[int]]:
        """The rating, and the ratings of the anchors that count towards it."""
        results: dict[int, list[float]] = {}
        for number, match in self._matches.items():
            if any(match.pairs):  # two anchors may have one rating, as when both play perfectly
                elo = self._scale.elos[number]
                results[elo] = np.add(results.get(elo, 0), match.pairs).tolist()
        rough = performance(results).value
        near = {elo: pairs for elo, pairs in results.items() if abs(elo - rough) <= _NEAR}
        if 2 * sum(map(sum, near.values())) < sum(map(sum, results.values())):
            near = results  # it is off the scale's end, or has only begun to climb
        return performance(near), set(near)

    def result(self, interrupted: bool = False) -> Rating | None:
        """`None` until an opening has had both its games."""
        if not any(any(match.pairs) for match in self._matches.values()):
            return None
        (interval, counted), rungs = self._estimate(), []
        for number, match in sorted(self._matches.items()):
            result, known = match.result(), self._scale.elos[number]
            tally = {"wins": result.wins, "ties": result.ties, "losses": result.losses}
            anchor = {"rung": number, "agent": result.b, "elo": known}
            rungs.append({**anchor, **tally, "is_counted": known in counted})
        games = [game for match in self._matches.values() for game in match.games]
        elo, low, high = (round(value, 1) for value in interval)
        forfeits = dict(Counter(game.forfeit for game in games if game.forfeit))
        return Rating(
            agent=self._entrant.name,
            elo=elo,
            elo_low=low,
            elo_high=high,
            scale=self._scale.version,
            anchors=self._scale.names,
            games=len(games),
            rungs=rungs,
            forfeits=forfeits,
            seed=self._seed,
            interrupted=interrupted,
        )


def rate_agent(
    agent: Player,
    games: int = 400,
    seed: int = 0,
    *,
    anchors: Iterable[Player] = (),
    game: GameName | None = None,
    workers: int = 0,
    progress: bool = False,
    trust: bool = False,
) -> Rating:
    """The Elo of a spec, an `Agent` or a function, on a fixed scale.

    `anchors`, weakest first, define the scale, and the first is 0. By default Stackers has its
    ladder, and other games go from `random` up through `mcts`. `game` is for agents that play any.
    Four times the `games` halves the interval. `workers=0` uses every core. A `KeyboardInterrupt`
    has the rating so far as `result`. `trust` lets a checkpoint run the code that it names.
    """
    seed, threads = check_seed(seed), thread_count(workers)
    listed = [anchors] if isinstance(anchors, str | os.PathLike) else list(anchors)
    wanted = None if game is None else find_game(game)
    with closing(enter(agent, trust, wanted)) as entrant:
        with ExitStack() as trial:  # a bad anchor is refused before any game is played
            others = [trial.enter_context(closing(enter(each, trust, wanted))) for each in listed]
            played_game = common_game([entrant, *others], wanted)
        scale = Scale(played_game, listed, partial(enter, trust=trust, game=played_game))
        climb = Climb(entrant, scale, games, seed)
        with (
            result_attached(climb.result),
            progress_bar(games, "games", progress) as step,
            closing(climb.play(threads)) as played,
        ):
            for _ in filter(None, played):
                step()
    rating = climb.result()
    assert rating
    return rating
