"""A rating scale: a list of anchors, each rated by a match against the one before it."""

import random
import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from statistics import fmean

from agents.ladder.rungs import RUNGS, SCALE_VERSION
from stackers_env.games.interface import AnyGame
from training.evaluation.entrants import Entrant, Player, name_of
from training.evaluation.matches import Match, Playthrough, play_games
from training.evaluation.openings import choose_openings
from training.evaluation.statistics import elo_interval

_PAIRS_A_STEP = 50
_LADDERS_FIRST_GUESS = 1200
_SIMULATIONS = 4, 16, 64, 256, 1024, 4096
# The moves that the top anchor may simulate in one game, so that a game takes under a second.
_MOVES_ON_A_BOARD, _MOVES_COMPILED, _MOVES_IN_PYTHON = 5_000_000, 300_000, 40_000


class Scale:
    """The anchors' matches have fixed openings and seeds, so every run finds the same ratings."""

    def __init__(
        self, game: AnyGame, anchors: Sequence[Player], enter: Callable[[Player], Entrant]
    ) -> None:
        self.game, self._enter = game, enter
        self.is_ladder = game.has_ladder and not anchors
        self.version = SCALE_VERSION if self.is_ladder else None
        self.first_guess = _LADDERS_FIRST_GUESS if self.is_ladder else 0
        self._anchors = anchors or _default_anchors(game)
        self.names = [] if self.is_ladder else [*map(name_of, self._anchors)]
        self.elos = [rung.elo for rung in RUNGS] if self.is_ladder else [0]
        """Of the first anchors. The rest are measured only when an agent gets so far."""
        self._played: dict[int, dict[int, Playthrough]] = {}  # so that a stopped match goes on

    def enter(self, number: int) -> Entrant:
        return self._enter(self._anchors[number])

    def measure_up_to(
        self, elo: float, anchor: Callable[[int], Entrant], threads: int
    ) -> Generator[None, None, None]:
        """Rate anchors until one is above `elo`. It yields after each game, to be stopped there."""
        while self.elos[-1] < elo and (number := len(self.elos)) < len(self._anchors):
            above, below = anchor(number), anchor(number - 1)
            match, played = Match(above.name, below.name), self._played.setdefault(number, {})
            openings = choose_openings(_PAIRS_A_STEP, 0, game=self.game)
            with closing(play_games(above, below, openings, 0, threads, played)) as games:
                for game in games:
                    match.add(played.setdefault(game.number, game))
                    yield
            self.elos.append(self.elos[-1] + _step(match))


def _step(match: Match) -> int:
    (above, below), result = match.names, match.result()
    if result.forfeits:
        reason = next(iter(result.forfeits))
        warnings.warn(f"an anchor forfeited, which distorts the scale: {reason}", stacklevel=1)
    elif result.score in (0, 1):
        warnings.warn(
            f"the anchors {below} and {above} are too far apart to measure, so ratings understate "
            "the gap. Put another between them",
            stacklevel=1,
        )
    return round(elo_interval(match.pairs).value)


def _default_anchors(game: AnyGame) -> list[str]:
    """They stop where `mcts` gets slow. Where that is changes no rating of those below."""
    if game.has_ladder:
        return [f"ladder,rung={number}" for number in range(len(RUNGS))]
    budget = _MOVES_COMPILED if game.is_compiled else _MOVES_IN_PYTHON
    budget = _MOVES_ON_A_BOARD if game.has_tactics else budget
    # It makes half of a game's moves, and a simulation plays half a game on average.
    moves = (fmean(_random_length(game, random.Random(seed)) for seed in range(10)) / 2) ** 2
    sizes = [size for size in _SIMULATIONS if size * moves <= budget]
    return ["random", *(f"mcts,sims={size}" for size in sizes)]


def _random_length(game: AnyGame, rng: random.Random) -> int:
    state = game.start()
    while not state.is_over:
        state = state.after(state.baseline_action(False, rng))
    return state.ply
