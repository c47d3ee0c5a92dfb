"""Self-play of any game: a few hundred games that advance together, one move at a time."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.search.backends import new_search
from agents.search.evaluator import Evaluator
from agents.search.result import SearchResult, result_dtype
from stackers_env.games.interface import AnyGame, Flags, Floats, Integers, Positions
from training.config.schema import PAST, SELF, Config
from training.learning.games import BOTH_SEATS, HEADER, Games, Records, move_dtype, policy_dtype
from training.play.lineup import Lineup

_ROOM = 16  # plies that are added at a time, when a game outgrows the table of moves


class Played(NamedTuple):
    """What some self-play produced."""

    games: Games
    """Those that ended."""
    moves: int = 0
    simulations: int = 0
    evaluations: int = 0
    """How many positions the searches asked a network about."""


def combine(game: AnyGame, parts: Iterable[Played] = ()) -> Played:
    games, *counts = list(zip(*parts, strict=True)) or [()]
    return Played(Games.joined(game, games), *map(sum, counts))


class Worker:
    """Between moves, its whole state is `games`, and the state of its `generator`."""

    def __init__(
        self, config: Config, rng: np.random.Generator, lineup: Lineup | None = None
    ) -> None:
        self.config, self.rng, self._game = config, rng, config.game.load()
        self._lineup = lineup or Lineup(config)
        select = config.search.select if config.is_plain else None
        self.search = new_search(config.search_settings(), self._game, select)
        size = config.selfplay.parallel_games
        self._headers = np.zeros(size, HEADER)
        self._moves = np.zeros((size, 0), move_dtype(self._game))  # [games, plies]
        self.positions = self._game.starts(size)
        self._start_games(np.arange(size), *self._new_games(size))
        self.generator: Any = rng.bit_generator.state

    @property
    def games(self) -> Games:
        """Those in progress."""
        return Games.from_grid(self._headers, self._moves)

    def take_over(self, games: Games) -> None:
        self._headers, self._moves = games.headers.copy(), games.grid()
        self._headers["opponent"] %= len(self._lineup.opponents)  # a resumed run may have fewer
        self.positions = self._game.replay(self._moves["action"], games.lengths)[1]

    def play_move(
        self, evaluators: Sequence[Evaluator], should_stop: Callable[[], bool] = bool
    ) -> Played:
        """Make one move in every game. If told to stop, leave everything as it was.

        The first evaluator is the learner's, and a second is its past self's.
        """
        self.rng.bit_generator.state, headers = self.generator, self._headers
        results = np.zeros(len(headers), result_dtype(self._game.actions))
        is_learners = headers["seat"] != 1 - self._game.movers(self.positions)
        turns = [(SELF, is_learners)] + [
            (spec, ~is_learners & (headers["opponent"] == number))
            for number, spec in enumerate(self._lineup.opponents)
        ]
        for spec, is_its_turn in turns:
            if len(slots := np.flatnonzero(is_its_turn)) and spec in (SELF, PAST):
                results[slots] = self._searched(evaluators[spec == PAST], slots, should_stop)
            elif len(slots):
                results["peg"][slots] = self._answered(spec, slots)
        if should_stop():
            return combine(self._game)
        positions, is_over, outcomes = self._game.step(self.positions, results["peg"])
        ended = np.flatnonzero(is_over)
        new_games = self._new_games(len(ended))
        # A user's code may never return, so all of it has run before anything is changed.
        if should_stop():
            return combine(self._game)
        self._record(results, is_learners)
        self.positions, headers["result"] = positions, outcomes
        finished = Games.from_grid(headers[ended], self._moves[ended])
        self._start_games(ended, *new_games)
        self.generator = self.rng.bit_generator.state
        counts = (int(results[name].sum()) for name in ("simulations", "evaluations"))
        return Played(finished, len(headers), *counts)

    def _searched(
        self, evaluator: Evaluator, slots: Integers, should_stop: Callable[[], bool]
    ) -> SearchResult:
        noise = self._noise(len(slots))
        results = self.search.run(evaluator, self.positions[slots], noise, should_stop)
        search = self.config.search
        if search.root == "puct" or not search.simulations:
            # PUCT explores by drawing its early moves from its policy. With no search, all are.
            drawn_moves = search.sampled_moves if search.simulations else self._game.most_moves
            is_drawn = (self._headers["length"][slots] < drawn_moves) & ~results["proved"]
            policy = results["policy"][is_drawn]
            draws = policy / self.rng.exponential(size=policy.shape)
            results["peg"][is_drawn] = draws.argmax(axis=1)
        return results

    def _noise(self, games: int) -> Floats:
        shape = games, self._game.actions
        if self.config.search.root == "gumbel":
            return self.rng.gumbel(size=shape).astype(np.float32)
        return self.rng.standard_gamma(self.config.search.dirichlet_alpha, shape, np.float32)

    def _answered(self, spec: str, slots: Integers) -> Integers:
        actions, lengths = self._moves["action"], self._headers["length"]
        games = [actions[slot, : lengths[slot]] for slot in slots]
        seeds = self.rng.integers(2**63, size=len(slots))
        return np.asarray(self._lineup.answers(spec, self.positions[slots], games, seeds))

    def _record(self, results: SearchResult, is_learners: Flags) -> None:
        headers, parts = self._headers, np.iinfo(policy_dtype(self._game)).max
        self._make_room(int(headers["length"].max()) + 1)
        moves, at = self._moves, (np.arange(len(headers)), headers["length"].astype(np.intp))
        moves["action"][at], moves["proved"][at] = results["peg"], results["proved"] & is_learners
        moves["policy"][at] = results["policy"] * parts * is_learners[:, None] + 0.5
        moves["value"][at] = np.where(is_learners, results["value"], np.nan)
        headers["length"] += 1

    def _make_room(self, plies: int) -> None:
        """The table grows with the games, as `most_moves` may be far more than any takes."""
        if plies > (width := self._moves.shape[1]):
            earlier = self._moves
            self._moves = np.zeros((len(earlier), plies + _ROOM), earlier.dtype)
            self._moves[:, :width] = earlier

    def _new_games(self, size: int) -> tuple[Records, Records, Positions]:
        """Their headers, their opening moves, and the positions after those."""
        actions, lengths = self._lineup.openings(size, self.rng)
        headers, opponents = np.zeros(size, HEADER), self._lineup.opponents
        headers["length"] = headers["opening"] = lengths
        headers["seat"] = BOTH_SEATS
        if opponents != [SELF]:
            headers["opponent"] = self.rng.integers(len(opponents), size=size)
            is_self = np.array([spec == SELF for spec in opponents])[headers["opponent"]]
            headers["seat"] = np.where(is_self, BOTH_SEATS, self.rng.integers(2, size=size))
        moves = np.zeros(actions.shape, self._moves.dtype)
        moves["action"], moves["value"] = actions, np.nan
        return headers, moves, self._game.replay(actions, lengths)[1]

    def _start_games(
        self, slots: Integers, headers: Records, moves: Records, positions: Positions
    ) -> None:
        self._make_room(moves.shape[1])
        self._headers[slots], self._moves[slots, : moves.shape[1]] = headers, moves
        self.positions[slots] = positions
