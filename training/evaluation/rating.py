"""Rates any agent on one scale, by playing the rungs of the ladder that are near its strength."""

from collections import Counter
from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import replace

from agents.ladder.rungs import RUNGS, SCALE_VERSION
from stackers_env.games.gravity.game import STACKERS, require_stackers
from training.evaluation.display import progress_bar
from training.evaluation.entrants import Entrant, Player, check_seed, enter, thread_count
from training.evaluation.matches import Match, Playthrough, play_games
from training.evaluation.openings import choose_openings
from training.evaluation.results import Rating, result_attached
from training.evaluation.statistics import Interval, performance
from training.evaluation.tournament import MOST_GAMES, pairs_in

_FIRST_GUESS = 1200
_FEWEST_PAIRS, _MOST_PAIRS = 2, 50  # in a round
_LONGEST_LEAP = 400  # so that luck never sends a weak agent to the slow rungs at the top
_NEAR = 300  # Elo; further off, results depend on an agent's style more than Elo's curve allows


class Climb:
    """Rounds of growing length, each against the rung that is nearest to the estimate so far."""

    def __init__(self, entrant: Entrant, games: int, seed: int, guess: float | None = None) -> None:
        self._entrant, self._seed = entrant, seed
        self._openings = choose_openings(pairs_in(games), seed)
        self._guess: float = _FIRST_GUESS if guess is None else guess
        self._matches: dict[int, Match] = {}  # by rung

    def play(self, threads: int) -> Generator[Playthrough, None, None]:
        done, rungs = 0, dict[int, Entrant]()
        with ExitStack() as stack:
            while done < len(self._openings):
                number = min(range(len(RUNGS)), key=lambda n: abs(RUNGS[n].elo - self._guess))
                if number not in rungs:
                    rungs[number] = stack.enter_context(closing(enter(f"ladder,rung={number}")))
                rung, size = rungs[number], min(max(done // 2, _FEWEST_PAIRS), _MOST_PAIRS)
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
        """The rating, and the ratings of the rungs that count towards it."""
        results = {RUNGS[n].elo: m.pairs for n, m in self._matches.items() if any(m.pairs)}
        rough = performance(results).value
        near = {elo: pairs for elo, pairs in results.items() if abs(elo - rough) <= _NEAR}
        if 2 * sum(map(sum, near.values())) < sum(map(sum, results.values())):
            near = results  # it is off the ladder's end, or has only begun to climb
        return performance(near), set(near)

    def result(self, interrupted: bool = False) -> Rating | None:
        """`None` until an opening has had both its games."""
        if not any(any(match.pairs) for match in self._matches.values()):
            return None
        (interval, counted), rungs = self._estimate(), []
        for number, match in sorted(self._matches.items()):
            result, known = match.result(), RUNGS[number].elo
            tally = {"wins": result.wins, "ties": result.ties, "losses": result.losses}
            rungs.append({"rung": number, "elo": known, **tally, "is_counted": known in counted})
        games = [game for match in self._matches.values() for game in match.games]
        elo, low, high = (round(value, 1) for value in interval)
        forfeits = dict(Counter(game.forfeit for game in games if game.forfeit))
        return Rating(
            agent=self._entrant.name,
            elo=elo,
            elo_low=low,
            elo_high=high,
            scale=SCALE_VERSION,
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
    workers: int = 0,
    progress: bool = False,
    trust: bool = False,
) -> Rating:
    """The Elo of a spec, an `Agent` or a function, on the fixed scale where `random` is 0.

    Four times the `games` halves the interval. `workers=0` uses every core. A `KeyboardInterrupt`
    has the rating so far as `result`. `trust` lets a checkpoint run the code that it names.
    """
    seed, threads = check_seed(seed), thread_count(workers)
    with closing(enter(agent, trust)) as entrant:
        require_stackers(entrant.agent.game or STACKERS, "the rating scale")
        climb = Climb(entrant, games, seed)
        with (
            result_attached(climb.result),
            progress_bar(games, "games", progress) as step,
            closing(climb.play(threads)) as played,
        ):
            for _ in played:
                step()
    rating = climb.result()
    assert rating
    return rating
