"""Matches and round robins."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from stackers_env.errors import InputError
from stackers_env.games.lookup import GameName, find_game
from stackers_env.io.files import StrPath
from stackers_env.io.outputs import claimed
from training.evaluation.bradley_terry import joint_ratings
from training.evaluation.display import progress_bar
from training.evaluation.entrants import (
    Entrant,
    Player,
    check_seed,
    common_game,
    enter,
    thread_count,
    whole_number,
)
from training.evaluation.identity import digest, game_identity, identity
from training.evaluation.journal import Journal
from training.evaluation.matches import Match, Playthrough, play_games
from training.evaluation.openings import Openings, OpeningSource, choose_openings
from training.evaluation.results import MatchResult, RoundRobinResult, result_attached
from training.evaluation.statistics import Z_FIXED, Z_SEQUENTIAL
from training.evaluation.stopping import Championship, StoppingRule

MOST_GAMES = 1_000_000


def match(
    a: Player,
    b: Player,
    games: int | None = None,
    seed: int = 0,
    *,
    openings: OpeningSource | None = None,
    until: StoppingRule | None = None,
    records: StrPath | None = None,
    workers: int = 0,
    progress: bool = False,
    game: GameName | None = None,
    trust: bool = False,
) -> MatchResult:
    """Play each opening from both seats. A player is a spec, an `Agent` or a function.

    `games` is 200 by default, or at most 20,000 where `until` is an `Sprt`. `openings` is a list
    or a file of move lists, or a number of random moves, so 0 is the empty board. `records` is a
    file for the games; a stopped match goes on from them unless a player is the user's own code.
    `workers=0` uses every core. A `KeyboardInterrupt` has the score so far as `result`. `game` is a
    `Game`, rules or a name, and is needed only if neither player is a network and the game is not
    Stackers. `trust` lets a checkpoint run the code that it names.
    """
    try:
        return round_robin(
            [a, b],
            games,
            seed,
            openings=openings,
            until=until,
            records=records,
            workers=workers,
            progress=progress,
            game=game,
            trust=trust,
        ).matches[0]
    except KeyboardInterrupt as interrupt:
        if "result" in vars(interrupt):
            vars(interrupt)["result"] = vars(interrupt)["result"].matches[0]
        raise


def round_robin(
    players: Sequence[Player],
    games: int | None = None,
    seed: int = 0,
    *,
    openings: OpeningSource | None = None,
    until: StoppingRule | None = None,
    records: StrPath | None = None,
    workers: int = 0,
    progress: bool = False,
    game: GameName | None = None,
    trust: bool = False,
) -> RoundRobinResult:
    """A `match` between every two players, and ratings from all the games together."""
    if isinstance(players, str | os.PathLike) or len(players) < 2:
        raise InputError("give at least two agents")
    if until and len(players) > 2:
        raise InputError("a sequential test or a series needs just two agents")
    seed, threads = check_seed(seed), thread_count(workers)
    records = Path(records).expanduser() if records else None
    pairs = _pair_count(games, until)
    with ExitStack() as stack:
        stack.enter_context(claimed(records, spare=[openings]))
        game = None if game is None else find_game(game)
        entrants = [stack.enter_context(closing(enter(each, trust, game))) for each in players]
        starts = choose_openings(pairs, seed, openings, game := common_game(entrants, game))
        tournament = Tournament(entrants, starts, seed, until)
        journal = stack.enter_context(closing(Journal(records, tournament.keys.values(), game)))
        total = 2 * len(starts) * len(tournament.matches)
        with (
            result_attached(lambda cut: tournament.result(journal, cut)),
            progress_bar(total, "games", progress) as step,
        ):
            tournament.play(journal, threads, on_game=step)
        journal.finish(record for each in tournament.matches.values() for record in each.records())
        return tournament.result(journal, interrupted=False)


def _pair_count(games: int | None, until: StoppingRule | None) -> int:
    if isinstance(until, Championship):
        if games:
            raise InputError("a series ends when it is won, so it takes no number of games")
        return (until.most_games + 1) // 2
    return pairs_in((20_000 if until else 200) if games is None else games)


def pairs_in(games: int) -> int:
    if whole_number("games", games, 2, MOST_GAMES) % 2:
        raise InputError(f"games must be even, not {games}: each opening is played twice")
    return games // 2


class Tournament:
    """Everyone plays everyone. The results so far can be read at any time."""

    def __init__(
        self,
        entrants: Sequence[Entrant],
        openings: Openings,
        seed: int,
        rule: StoppingRule | None = None,
    ) -> None:
        self._entrants, self._openings, self._seed, self._rule = entrants, openings, seed, rule
        pairings = list(combinations(range(len(entrants)), 2))
        self.matches = {(a, b): Match(entrants[a].name, entrants[b].name) for a, b in pairings}
        terms = digest(game_identity(openings[0].game), openings.origin, len(openings), seed, rule)
        who = [identity(entrant) for entrant in entrants]
        self.keys = {(a, b): digest(a, b, who[a], who[b], terms) for a, b in pairings}
        """For each match, a hash of all that decides its games."""

    def play(self, journal: Journal, threads: int, on_game: Callable[[], None]) -> None:
        for pairing in self.matches:
            self._play_match(pairing, journal, threads, on_game)

    def _play_match(
        self, pairing: tuple[int, int], journal: Journal, threads: int, on_game: Callable[[], None]
    ) -> None:
        a, b = (self._entrants[index] for index in pairing)
        score, key = self.matches[pairing], self.keys[pairing]

        def write(game: Playthrough) -> None:
            journal.add(key, game, game.record(a.name, b.name))

        games = play_games(a, b, self._openings, self._seed, threads, journal.games[key], write)
        with closing(a), closing(b), closing(games):
            for game in games:
                score.add(game)
                on_game()
                if self._rule and self._rule.is_settled(score):
                    break

    def result(self, journal: Journal, interrupted: bool) -> RoundRobinResult:
        z = Z_SEQUENTIAL if self._rule else Z_FIXED
        matches = [self._match_result(pairing, journal, z, interrupted) for pairing in self.matches]
        pairs = {pairing: score.pairs for pairing, score in self.matches.items()}
        intervals = joint_ratings(len(self._entrants), pairs, z)
        ratings = [
            {"agent": entrant.name, "elo": elo, "elo_low": low, "elo_high": high}
            for entrant, (elo, low, high) in zip(self._entrants, intervals, strict=True)
        ]
        return RoundRobinResult(matches, ratings, self._seed, interrupted)

    def _match_result(
        self, pairing: tuple[int, int], journal: Journal, z: float, interrupted: bool
    ) -> MatchResult:
        score, key = self.matches[pairing], self.keys[pairing]
        if interrupted and not self._rule:
            # Count the games that had ended while an earlier one was still being played.
            finished = journal.games[key]
            for number in sorted(finished)[len(score.games) :]:
                score.add(finished[number])
        return replace(
            score.result(z),
            decision=self._rule.decision(score) if self._rule else {},
            interrupted=interrupted,
            resumed_games=sum(game.number in journal.resumed[key] for game in score.games),
        )
