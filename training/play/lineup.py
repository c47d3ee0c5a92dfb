"""Who the learner plays, and from where. The trainer loads them, so that workers read no files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from agents.players.positional import PositionalAgent
from agents.players.spec import load_setting
from stackers_env.errors import InputError
from stackers_env.games.interface import Array, Positions, State
from stackers_env.io.imports import allowing, import_callable
from training.config.schema import PAST, SELF, Config
from training.evaluation.openings import read_openings


class Lineup:
    def __init__(self, config: Config) -> None:
        self._selfplay, self._game = config.selfplay, config.game.load()
        source = config.selfplay.openings
        self.opponents = config.selfplay.opponents
        specs = [spec for spec in self.opponents if spec not in (SELF, PAST)]
        with allowing(config.users_code):
            self._agents = {spec: load_setting(spec, game=self._game) for spec in specs}
        self._listed: list[tuple[int, ...]] = []
        if source and not source.startswith("python:"):
            self._listed = [b.moves for b in read_openings(Path(source).expanduser(), self._game)]

    def close(self) -> None:
        for agent in self._agents.values():
            agent.close()

    def answers(self, spec: str, positions: Positions, games: Sequence[Array], seeds: Array) -> Any:
        """An opponent's actions. `games` holds the moves that led to each position."""
        agent = self._agents[spec]
        if isinstance(agent, PositionalAgent):
            return agent.choose_from_positions(self._game, positions, seeds.tolist())
        states = self._game.states(positions, [moves.tolist() for moves in games])
        return agent.choose_pegs(states, seeds.tolist())

    def openings(self, size: int, rng: np.random.Generator) -> list[Array]:
        """Moves `[size, longest]` and lengths `[size]`, for so many new games."""
        if self._selfplay.openings:
            return _padded([self._given_opening(rng) for _ in range(size)])
        game, share = self._game, self._selfplay.midgame_share
        most = min(self._selfplay.random_opening_moves, game.most_moves - 1)
        moves, lengths = game.random_openings(size, most, rng)
        if share:
            rows = np.flatnonzero(rng.random(size) < share)
            midgames, lengths[rows] = game.random_midgames(len(rows), rng)
            moves = np.pad(moves, ((0, 0), (0, max(0, midgames.shape[1] - most))))
            moves[rows, : midgames.shape[1]] = midgames
        return [moves, lengths]

    def _given_opening(self, rng: np.random.Generator) -> tuple[int, ...]:
        if self._listed:
            return self._listed[rng.integers(len(self._listed))]
        given = import_callable(self._selfplay.openings)(rng)
        try:
            moves = given.moves if isinstance(given, State) else given
            return self._game.read(moves).unfinished().moves
        except InputError as error:
            raise InputError(f"{self._selfplay.openings} gave a bad opening: {error}") from None


def _padded(openings: list[tuple[int, ...]]) -> list[Array]:
    lengths = np.array([len(opening) for opening in openings], np.int64)
    moves = np.zeros((len(openings), lengths.max(initial=0)), np.int64)
    for row, opening in zip(moves, openings, strict=True):
        row[: len(opening)] = opening
    return [moves, lengths]
